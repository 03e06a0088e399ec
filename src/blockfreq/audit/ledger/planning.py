"""Choosing what to count next, so that few builds tell the passes apart.

Building a snapshot after every pass would take hours. Three things cut that to some dozens:

- A pass that leaves a function's graph as it is leaves its true counts too.
- A function's states are bisected, and the intervals in which the error moves most go first.
- One build counts a state of each of many functions. How often a function's blocks run depends
  only on its own code, and on which callers have inlined it. So a build is exact for a state if
  those callers are as they were at that moment, whatever the other functions look like.

Known flaw: two changes in one interval that cancel are found only if they move believed counts.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import accumulate, pairwise
from typing import NamedTuple

from blockfreq.audit.ledger.rows import OTHER
from blockfreq.audit.ledger.states import CountError, Interval, State, Timeline

# How much a move of believed counts, and a function's mere size, say of the error that it hides.
_WEIGHT_OF_BELIEF = 0.1
_WEIGHT_OF_WORK = 0.002


class Query(NamedTuple):
    """A state to count."""

    timeline: Timeline
    state: State
    uncertainty: float = 0.0  # about how many executed instructions' error that can explain


def open_queries(timelines: Iterable[Timeline], final: CountError) -> list[Query]:
    """Return a state to count in each interval that is not settled, the least certain first."""
    intervals = (i for timeline in timelines for i in timeline.intervals() if len(i.states) > 2)
    queries = [_bisect(interval, final.ratio) for interval in intervals]
    return sorted((query for query in queries if query.uncertainty), key=lambda r: -r.uncertainty)


def _bisect(interval: Interval, ratio: float) -> Query:
    states, change = interval.states, interval.change
    moves = [abs(new.believed_work - old.believed_work) for old, new in pairwise(states)]
    work = max(states[0].error.work, states[-1].error.work)
    # Steps of one pass are told apart only so that the passes between them see the right total.
    uncertainty = _WEIGHT_OF_WORK * work + (_WEIGHT_OF_BELIEF * abs(change.work) * ratio)
    if interval.pass_name == OTHER:
        uncertainty += abs(change.wrong) + _WEIGHT_OF_BELIEF * sum(moves)
    # Half of the suspicion goes by the moves, and half evenly to the steps that change the graph.
    steps = [0.0 if state.keeps_counts else 1.0 for state in states[1:]]
    weights = [
        move / (sum(moves) or 1) + step / (sum(steps) or 1)
        for move, step in zip(moves, steps, strict=True)
    ]
    before = list(accumulate(weights))
    middle = min(range(len(weights) - 1), key=lambda step: abs(2 * before[step] - before[-1]))
    return Query(interval.timeline, states[middle + 1], uncertainty)


class Plan(NamedTuple):
    """One build. A function that is not in `states` is as it was at the start of the epoch."""

    epochs: dict[int, int]  # by unit: the run that starts it
    states: dict[Timeline, State]
    queries: list[Query]


class Planner:
    """Puts queries together into builds."""

    def __init__(self, timelines: Iterable[Timeline], epochs: Mapping[int, Iterable[int]]) -> None:
        """`epochs` has, by unit, the runs after which its functions no longer fit older ones.

        An interprocedural pass can change a function's arguments, or the layout of a global.
        """
        self._epochs = epochs
        self._absorbers: dict[tuple[int, str], list[Timeline]] = defaultdict(list)
        for timeline in timelines:
            for callee in frozenset().union(*timeline.states[-1].absorbed):
                self._absorbers[timeline.unit, callee].append(timeline)

    def epoch(self, unit: int, run: int) -> int:
        return max(start for start in self._epochs[unit] if start <= run)

    def pack(self, queries: Iterable[Query]) -> Plan:
        """Return a build for the first query, and for as many of the others as fit."""
        plan = Plan({}, {}, [])
        taken: set[Timeline] = set()
        for query in queries:
            timeline, state, _ = query
            epoch = self.epoch(timeline.unit, state.run)
            callers = self._absorbers[timeline.unit, timeline.name]
            needs = {caller: caller.at(state.run) for caller in callers} | {timeline: state}
            if (
                timeline not in taken
                and plan.epochs.get(timeline.unit, epoch) == epoch
                and all(plan.states.get(t, s).absorbed == s.absorbed for t, s in needs.items())
            ):
                taken.add(timeline)
                plan.epochs[timeline.unit] = epoch
                plan.states.update(needs | plan.states | {timeline: state})
                plan.queries.append(query)
        return plan
