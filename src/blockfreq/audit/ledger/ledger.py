"""The ledger: how much of a profile's final error each pass added.

The error of a module is the sum over its blocks of instructions * |believed - true count|, over the
sum of instructions * true count. A pass's row is how much its runs raised that figure. The changes
are replayed in the pipeline's order, so the rows add up to the final error exactly.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from blockfreq.audit.compare.faults import Fault
from blockfreq.audit.compare.passes import INLINERS
from blockfreq.audit.ledger.rows import (
    BUG,
    CONTEXT,
    GUESS,
    INHERITED,
    OTHER,
    START,
    PassError,
    WrongBlock,
)
from blockfreq.audit.ledger.states import Interval, State, Timeline, total_error

_SAME_COUNT = 1e-3
_MAX_MAGNIFICATION = 10  # a function's error that grows by more is not explained by what it was


class Entry(NamedTuple):
    """What the steps of one interval added to the error."""

    interval: Interval
    error: float
    dilution: float  # the part of `error` that comes of the program's doing more work, or less

    @property
    def unit(self) -> int:
        return self.interval.timeline.unit

    @property
    def name(self) -> str:
        return self.interval.timeline.name

    @property
    def old(self) -> State:
        return self.interval.states[0]

    @property
    def new(self) -> State:
        return self.interval.states[-1]


def replay(timelines: Sequence[Timeline]) -> tuple[float, list[Entry]]:
    """Return the error at the start, and each change to it. First and last states are measured.

    Units are taken one after another, as in a build on one core.
    """
    total = total_error(timeline.states[0].error for timeline in timelines)
    start = total.ratio
    by_moment = defaultdict(list)
    for timeline in timelines:
        for interval in timeline.intervals():
            by_moment[timeline.unit, interval.states[-1].run].append(interval)
    entries = []
    for _, intervals in sorted(by_moment.items()):
        changes = [interval.change for interval in intervals]
        ratio, total = total.ratio, total_error([total, *changes])
        work = total.work or math.inf
        for interval, change in zip(intervals, changes, strict=True):
            dilution = -ratio * change.work / work
            entries.append(Entry(interval, change.wrong / work + dilution, dilution))
    return start, entries


def cause_of(entry: Entry, faults: Mapping[tuple[str, int], Fault]) -> str:
    """Return why a step changed the error. `faults` are its module's, by function and run."""
    old, new = entry.old, entry.new
    found = (faults.get((entry.name, state.run)) for state in entry.interval.states[1:])
    if codes := {fault.finding.code for fault in found if fault is not None}:
        return GUESS if codes <= {"weights-guessed", "unknown-marker"} else BUG
    if entry.interval.pass_name in INLINERS:
        return CONTEXT
    newly_wrong = list(_newly_wrong(old, new))
    if not newly_wrong:
        return INHERITED
    if _has_new_branch(old, new):
        return GUESS
    # A block that splits an edge only shows how wrong that edge was.
    splits_edges = set(old.code.labels).isdisjoint(new.code.labels[b] for b in newly_wrong)
    was_wrong = any(True for _ in _wrong_blocks(old))
    is_magnified = was_wrong and new.error.wrong <= _MAX_MAGNIFICATION * old.error.wrong
    return INHERITED if splits_edges or is_magnified else BUG


def worst_blocks(entry: Entry) -> list[tuple[float, int]]:
    """Return the executed instructions that each block of the new state is off by, and the block.

    Blocks that were just as wrong before are left out, unless there are no others.
    """
    new = entry.new
    believed, counts = new.believed, new.counts or []
    blocks = list(_newly_wrong(entry.old, new)) or _wrong_blocks(new)
    return sorted(
        ((new.code.sizes[block] * abs(believed[block] - counts[block]), block) for block in blocks),
        key=lambda found: -found[0],
    )


def make_rows(
    start: float,
    entries: Iterable[tuple[Entry, str]],
    blocks: Mapping[str, list[WrongBlock]],
    origins: Mapping[str, dict[str, float]],
) -> list[PassError]:
    """Add up entries, each with its cause. `blocks` and `origins` are by pass."""
    causes: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    other = 0.0
    for entry, cause in entries:
        if entry.interval.pass_name == OTHER:
            other += entry.error
        elif entry.error:
            causes[entry.interval.pass_name][cause] += entry.error
    rows = [
        PassError(
            name,
            math.fsum(parts.values()),
            dict(parts),
            blocks.get(name, []),
            origins.get(name, {}),
        )
        for name, parts in causes.items()
    ]
    rows += [PassError(START, start, {}, [], {}), PassError(OTHER, other, {}, [], {})]
    return sorted(rows, key=lambda row: -row.error)


def _wrong_blocks(state: State) -> Iterator[int]:
    pairs = enumerate(zip(state.believed, state.counts or (), strict=True))
    return (b for b, pair in pairs if not math.isclose(*pair, rel_tol=_SAME_COUNT, abs_tol=1))


def _newly_wrong(old: State, new: State) -> Iterator[int]:
    known = defaultdict(list)
    for believed, count in zip(old.believed, old.counts or (), strict=True):
        known[count].append(believed)
    beliefs, counts = new.believed, new.counts or []
    for block in _wrong_blocks(new):
        earlier = known.get(counts[block], ())
        if not any(math.isclose(beliefs[block], was, rel_tol=_SAME_COUNT) for was in earlier):
            yield block


def _has_new_branch(old: State, new: State) -> bool:
    was, now = (
        {label for label, to in zip(code.labels, code.successors, strict=True) if len(to) > 1}
        for code in (old.code, new.code)
    )
    return len(now) > len(was) or not now <= set(old.code.labels)
