"""Measuring a patch, and dropping the edits that do not pay.

Each edit is left out in turn, the least valuable first, and stays out unless the program is the
worse for it. That takes a build for each edit, and a run under callgrind if the code has changed.
Counts decide, because one hint seldom moves the time by more than its noise.
"""

from __future__ import annotations

import math
import statistics
import time
from collections.abc import Callable, Mapping, Sequence

from blockfreq.audit.patch.records import Action, Change, Edit, Patch, Trial, WorkloadTrial
from blockfreq.driver.trial.measure import NOT_REPEATED, Bench, Cost, Timing, Version
from blockfreq.support.errors import ToolError

_INSTRUCTIONS_PER_JUMP = 4  # that a core could have fetched in the cycle that a taken jump ends
_MIN_GAIN = 0.0005  # of a workload's taken jumps, for a hint to be worth reading
_MIN_RUNS, _MAX_RUNS = 5, 40
_TIMING_SECONDS = 10  # for one workload, once it has had `_MIN_RUNS`

Costs = Mapping[str, Cost]  # by workload


def run_trial(patch: Patch, bench: Bench, say: Callable[[str], None]) -> Trial:
    """Measure a patch, and drop the edits that do not pay. `say` hears of each step."""
    say("building and counting without the patch")
    plain = bench.build({})
    for workload in bench.workloads:  # a workload that cannot be repeated fails here, and soon
        bench.time(plain, workload)
    before, again = bench.count(plain), bench.count(plain)
    if sum(cost.own_instructions for cost in before.values()) < _least_instructions(patch):
        raise ToolError(f"the replayed workload did far less than the counted one. {NOT_REPEATED}")
    counted = {frozenset(plain.items()): before}

    def measure(edits: Sequence[Edit]) -> tuple[Version, Costs]:
        version = bench.build(patch.contents(edits)) if edits else plain
        if (key := frozenset(version.items())) not in counted:
            counted[key] = bench.count(version)
        return version, counted[key]

    say("building and counting with the patch")
    margins = {name: _margin(before[name], again[name]) for name in before}
    kept, jumps, instructions = list(patch.edits), {}, {}
    patched, after = measure(kept)
    for number, edit in enumerate(reversed(patch.edits), 1):
        say(f"trying without {edit.location} ({number} of {len(patch.edits)})")
        others = [other for other in kept if other != edit]
        version, costs = measure(others)
        jumps[edit] = sum(costs[name].taken_jumps - after[name].taken_jumps for name in costs)
        instructions[edit] = sum(costs[n].instructions - after[n].instructions for n in costs)
        if not _pays(costs, after, margins, is_needed=edit.action is Action.ADD):
            kept, patched, after = others, version, costs
    if not _pays(before, after, margins, is_needed=False):  # each may be needed by the others
        kept, patched, after = [], plain, before

    say("timing both")
    workloads = [
        _compare(
            name, before[name], after[name], again[name], *_in_turns(bench, name, plain, patched)
        )
        for name in bench.workloads
    ]
    dropped = [edit for edit in patch.edits if edit not in kept]
    return Trial(patch._replace(edits=kept), workloads, jumps, instructions, dropped)


def _least_instructions(patch: Patch) -> float:
    """Return the fewest instructions in which the counted workloads can have run.

    Each run of a test takes an instruction or more, unless vectors do many at once.
    """
    return max((edit.counts.runs for edit in patch.edits), default=0) / 8


def _margin(first: Cost, second: Cost) -> float:
    """Return the change in taken jumps that is too small to believe, or to matter."""
    return max(2 * abs(_price(first) - _price(second)), _MIN_GAIN * first.taken_jumps)


def _price(cost: Cost) -> float:
    return cost.taken_jumps + cost.instructions / _INSTRUCTIONS_PER_JUMP


def _pays(without: Costs, having: Costs, margins: Mapping[str, float], is_needed: bool) -> bool:
    """Tell whether a change harms no workload and, if a gain `is_needed`, saves jumps in one.

    To mend a wrong hint needs none, since the hint also misleads its readers.
    """
    saved = {name: without[name].taken_jumps - having[name].taken_jumps for name in margins}
    is_harmful = any(
        min(saved[name], _price(without[name]) - _price(having[name])) < -margin
        for name, margin in margins.items()
    )
    return not is_harmful and (not is_needed or any(saved[n] > margins[n] for n in margins))


def _in_turns(
    bench: Bench, workload: str, plain: Version, patched: Version
) -> tuple[list[Timing], list[Timing]]:
    """Return the timed runs of the plain version and of the patched one.

    Each goes first in every other round, so that drift and warm caches favour neither.
    """
    old: list[Timing] = []
    new: list[Timing] = []
    turns = [(old, plain), (new, patched)]
    deadline = time.monotonic() + _TIMING_SECONDS
    while len(old) < _MIN_RUNS or (len(old) < _MAX_RUNS and time.monotonic() < deadline):
        for timings, version in turns:
            timings.append(bench.time(version, workload))
        turns.reverse()
    return old, new


def _compare(
    workload: str, before: Cost, after: Cost, again: Cost, old: list[Timing], new: list[Timing]
) -> WorkloadTrial:
    """Return what the patch does to one workload.

    `again` is a second count without the patch. `old` and `new` are the timed runs.
    """
    jumps, instructions = (
        Change(first, patched, abs(first - second) / (first or 1))
        for first, patched, second in zip(before[:2], after[:2], again[:2], strict=True)
    )
    outputs = _compare_outputs(old, new)
    return WorkloadTrial(workload, jumps, instructions, _time(old, new), len(old), *outputs)


def _time(old: Sequence[Timing], new: Sequence[Timing]) -> Change:
    """Return the mean CPU time without the patch and with it.

    The noise is the 95% confidence interval of the mean difference between a round's runs.
    """
    before, after = (statistics.fmean(each.seconds for each in side) for side in (old, new))
    differences = [second.seconds - first.seconds for first, second in zip(old, new, strict=True)]
    student = 1.96 + 3.3 / (len(differences) - 1)  # at or just above Student's t, from 5 rounds on
    error = student * statistics.stdev(differences) / math.sqrt(len(differences))
    return Change(before, after, error / before if before else 0.0)


def _compare_outputs(old: Sequence[Timing], new: Sequence[Timing]) -> tuple[list[str], list[str]]:
    """Return the outputs that the patch changes, and those that vary even without it."""
    changed, varying = [], []
    for name in dict.fromkeys(name for timing in (*old, *new) for name in timing.outputs):
        before, after = ({timing.outputs.get(name) for timing in side} for side in (old, new))
        if len(before) > 1 or len(after) > 1:
            varying.append(name)
        elif before != after:
            changed.append(name)
    return changed, varying
