"""`blame` with a run: from the true counts of snapshots to a ledger, and to measured findings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from blockfreq.audit.compare.faults import Fault
from blockfreq.audit.compare.versions import Version, read_version
from blockfreq.audit.ledger import ledger
from blockfreq.audit.ledger.ledger import Entry
from blockfreq.audit.ledger.origins import trace_origins
from blockfreq.audit.ledger.planning import Query
from blockfreq.audit.ledger.rows import BUG, GUESS, OTHER, Ledger, WrongBlock
from blockfreq.audit.ledger.states import total_error
from blockfreq.audit.ledger.verdicts import fault_of_entry, is_confirmed, true_runs
from blockfreq.driver.blame.bisect import JudgedModule
from blockfreq.driver.blame.counting import SnapshotCounter, TimeLimits
from blockfreq.driver.blame.history import History
from blockfreq.source.locations import nearest_location, own_location
from blockfreq.support.errors import InvalidValueError
from blockfreq.support.formatting import format_share
from blockfreq.toolchain.relink import Link
from blockfreq.toolchain.replay import Replay

_MAX_BLOCKS = 5  # listed under one pass
_MIN_LISTED_ERROR = 1e-4  # that a run of a pass must add to have its blocks listed
_MIN_REPORTED_ERROR = 0.01  # that it must add to be a finding, where no rule saw a fault
_MIN_TOLD_NOISE = 1e-4
_MAX_START_ERROR = 0.25  # before any pass, a profile of the same work is mostly exact


def measure(
    modules: Sequence[JudgedModule],
    links: Sequence[Link],
    replays: Sequence[Replay],
    limits: TimeLimits,
    folder: Path,
    warn: Callable[[str], None],
) -> Ledger:
    """Return the ledger, and hold each module's faults against the run.

    Those that it refutes move to the verifier's `refuted`, and those that only it shows are added.
    """
    if not modules[0].opt.prints_by_number:
        raise InvalidValueError(f"measuring needs opt 22 or newer, unlike {modules[0].opt.program}")
    histories = [
        History(opt.without_lines(), unit, {fault.run for fault in verifier.faults})
        for unit, (opt, verifier) in enumerate(modules)
    ]
    counter = SnapshotCounter(histories, links, replays, limits, folder, warn)
    queries = [_queries(m.verifier.faults, h) for m, h in zip(modules, histories, strict=True)]
    counter.count([query for of_module in queries for query in of_module.values()])
    start, entries = ledger.replay(counter.timelines)
    if counter.noise > _MIN_TOLD_NOISE:
        warn(
            f"the workload does not repeat itself: two runs of one build differ by "
            f"{format_share(counter.noise)}, so a row that is not well above that says nothing"
        )
    elif start > _MAX_START_ERROR:
        warn(
            "the profile is far off before any pass, so the workload may have done other work than "
            "when it was profiled. It needs the same files and variables, and its input as `< FILE`"
        )

    listed = _worst_of_each_pass(entries)
    causes: list[tuple[Entry, str]] = []
    blocks: dict[str, list[tuple[float, WrongBlock]]] = defaultdict(list)
    for unit, module in enumerate(modules):
        own = [entry for entry in listed if entry.unit == unit]
        for entry, found in _measure_module(module, queries[unit], own, counter):
            blocks[entry.interval.pass_name] += found
        faulty = {(fault.finding.function, fault.run): fault for fault in module.verifier.faults}
        causes += ((e, ledger.cause_of(e, faulty)) for e in entries if e.unit == unit)
    worst = {name: _worst_blocks(pairs) for name, pairs in blocks.items()}
    error = total_error(timeline.states[-1].error for timeline in counter.timelines).ratio
    explained = sum(
        entry.error
        for entry in entries
        if any(
            (entry.name, state.run) in queries[entry.unit] for state in entry.interval.states[1:]
        )
    )
    rows = ledger.make_rows(start, causes, worst, trace_origins(causes))
    return Ledger(error, rows, counter.noise, counter.builds, explained)


def _worst_blocks(weighted: list[tuple[float, WrongBlock]]) -> list[WrongBlock]:
    """Return the blocks to list under a pass, each once though several runs left it wrong."""
    worst: dict[tuple[str, str], WrongBlock] = {}
    for _, block in sorted(weighted, key=lambda pair: -pair[0]):
        worst.setdefault((block.function, block.block), block)
    return list(worst.values())[:_MAX_BLOCKS]


def _queries(faults: Iterable[Fault], history: History) -> dict[tuple[str, int], Query]:
    """Return the state that each fault is about, by its function and its run."""
    return {
        (name, fault.run): Query(timeline, timeline.at(fault.run), fault.finding.cost)
        for fault in sorted(faults, key=lambda fault: fault.finding.cost)
        for name in [fault.finding.function]
        if (timeline := history.timelines.get(name)) and timeline.at(fault.run).code.sizes
    }


def _worst_of_each_pass(entries: Iterable[Entry]) -> list[Entry]:
    by_pass = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: -entry.error):
        is_named = entry.interval.pass_name != OTHER and entry.new.code.sizes
        if is_named and entry.error >= _MIN_LISTED_ERROR:
            by_pass[entry.interval.pass_name].append(entry)
    return [entry for own in by_pass.values() for entry in own[:_MAX_BLOCKS]]


def _measure_module(
    module: JudgedModule,
    queries: dict[tuple[str, int], Query],
    entries: list[Entry],
    counter: SnapshotCounter,
) -> list[tuple[Entry, list[tuple[float, WrongBlock]]]]:
    """Measure a module's faults, and return the worst blocks of each entry with their weight.

    Snapshots have no source lines, so this reads the same moments again from the module that has.
    """
    opt, verifier = module
    faults_at, entries_at = defaultdict(list), defaultdict(list)
    for fault in verifier.faults:
        faults_at[fault.run].append(fault)
    for entry in entries:
        entries_at[entry.new.run].append(entry)
    standing: dict[tuple[str, int], Fault] = {}
    verifier.faults, listed = [], []
    for run, text in opt.modules_after({*faults_at, *entries_at}):
        version = read_version(text, opt.name)
        for fault in faults_at[run]:
            fault = _measured(fault, queries.get((fault.finding.function, run)), version, counter)
            if fault.finding.measured is None or is_confirmed(fault, verifier.tolerance):
                verifier.faults.append(fault)
                standing[fault.finding.function, run] = fault
            else:
                verifier.refuted.append(fault)
        for entry in entries_at[run]:
            cause = ledger.cause_of(entry, standing)
            blocks = _wrong_blocks(entry, cause, version)
            listed.append((entry, blocks))
            is_large = entry.error >= max(_MIN_REPORTED_ERROR, counter.noise) and blocks
            is_new = (entry.name, run) not in standing and entry.name in verifier.skip_reasons
            if is_large and is_new and cause in (BUG, GUESS):
                verifier.record([fault_of_entry(entry, blocks[0][1])], run, opt.name)
    return listed


def _measured(
    fault: Fault, query: Query | None, version: Version, counter: SnapshotCounter
) -> Fault:
    if query is None or query.state not in counter.conditions or query.state.counts is None:
        return fault
    analysis = version.analysis(fault.finding.function)
    runs = true_runs(fault, analysis, query.state.counts, counter.conditions[query.state])
    return fault._replace(finding=fault.finding._replace(measured=runs))


def _wrong_blocks(entry: Entry, cause: str, version: Version) -> list[tuple[float, WrongBlock]]:
    if entry.name not in version.module:  # it has a name only in the snapshots
        return []
    function, body = version.module[entry.name], version.body(entry.name)
    believed, counts = entry.new.believed, entry.new.counts or []
    found = []
    for weight, block in ledger.worst_blocks(entry)[:_MAX_BLOCKS]:
        if len(counts) == body.cfg.block_count:
            location = body.block_location(block)
            location = own_location(
                location or nearest_location(function, body, body.terminator(block))
            )
            label = body.label(block)
            wrong = WrongBlock(entry.name, label, location, believed[block], counts[block], cause)
            found.append((weight, wrong))
    return found
