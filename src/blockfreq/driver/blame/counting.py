"""Building and running snapshots until the true counts tell the passes apart."""

from __future__ import annotations

import time
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from blockfreq.audit.ledger.planning import Plan, Planner, Query, open_queries
from blockfreq.audit.ledger.states import CountError, State, Timeline, total_error
from blockfreq.driver.blame.history import History
from blockfreq.support.errors import ToolError
from blockfreq.toolchain.block_counters import (
    CONCURRENCY,
    DECLARATION,
    CountedFunction,
    CounterFile,
)
from blockfreq.toolchain.printed import join_module
from blockfreq.toolchain.relink import Link, Relinker
from blockfreq.toolchain.replay import Replay, ReplayResult

# Measuring stops once the uncertainty that is left is below this share of the final error.
# Each snapshot tells less than the one before, so after many of them a larger share will do.
_SETTLED, _SETTLED_LATE, _MANY_BUILDS = 0.03, 0.1, 20
# A snapshot is taken to hang if it runs this much longer than the first did.
_SLOWER, _LATER_SECONDS = 20, 5


class TimeLimits(NamedTuple):
    timeout: float  # for one round of the workloads, in seconds
    deadline: float  # by `time.monotonic`, for all measuring


class SnapshotCounter:
    """Gives the states of a program's functions their true counts."""

    def __init__(
        self,
        histories: Sequence[History],
        links: Sequence[Link],
        replays: Sequence[Replay],
        limits: TimeLimits,
        folder: Path,
        warn: Callable[[str], None],
    ) -> None:
        self.timelines = [t for history in histories for t in history.timelines.values()]
        self.conditions: dict[State, list[int]] = {}  # as `CounterFile.instrument` counts them
        self.noise = 0.0
        self.builds = 0
        self._warn = warn
        self._histories = histories
        self._limits = limits
        self._planner = Planner(self.timelines, {u: h.epochs for u, h in enumerate(histories)})
        is_atomic = any(CONCURRENCY.search(history.opt.start) for history in histories)
        self._counters = CounterFile(folder / "counters", is_atomic)
        self._relinker = Relinker(links, replays, self._counters.runtime_source(), folder)
        self._counted: dict[tuple[State, bool], CountedFunction] = {}
        self._detailed: set[State] = set()
        self._seconds = limits.timeout
        self._output: bytes | None = None  # what the workloads print, if that repeats
        # Every moment at which some function changes, in the order of a build on one core.
        self._moments = sorted({(t.unit, s.run) for t in self.timelines for s in t.states if s.run})

    def count(self, wanted: Sequence[Query]) -> None:
        """Count the first and last states, then `wanted` with their conditions, then what helps."""
        self._count_start()
        if self._moments and (trouble := self._build(self._snapshot(self._moments[-1]))):
            raise self._blame_failure(self._moments[-1], trouble)
        self._detailed = {query.state for query in wanted}
        final = total_error(timeline.states[-1].error for timeline in self.timelines)
        while True:
            pending = [query for query in wanted if query.state not in self.conditions]
            queries = open_queries(self.timelines, final)
            share = _SETTLED if self.builds < _MANY_BUILDS else _SETTLED_LATE
            if not pending and sum(query.uncertainty for query in queries) <= share * final.wrong:
                return
            if time.monotonic() > self._limits.deadline:
                self._warn(
                    "measuring was cut short, so `other` holds more than it need; "
                    "raise --time-limit, or give a shorter workload"
                )
                return
            self._count_plan(sorted(pending + queries, key=lambda query: -query.uncertainty))

    def _count_start(self) -> None:
        """Run the program twice as it is before any pass, to see whether it repeats itself."""
        plan = self._snapshot((0, 0))
        rounds = []
        for _ in range(2):
            result = self._run(plan)
            if result.failure:
                raise result.as_error("before any pass")
            self._record(plan)
            rounds.append((result, [t.states[0].counts or [] for t in self.timelines]))
        (first, old), (second, new) = rounds
        self._seconds = min(self._seconds, _LATER_SECONDS + _SLOWER * first.seconds)
        self._output = first.output if first.output == second.output else None
        self.noise = total_error(
            CountError(size * abs(was - now), size * was)
            for timeline, *counts in zip(self.timelines, old, new, strict=True)
            for size, was, now in zip(timeline.states[0].code.sizes, *counts, strict=True)
        ).ratio
        if self._output is None:
            self._warn(
                "the workload prints something else on each run, so a pass that changes its "
                "output cannot be noticed"
            )
        self.timelines = [t for t in self.timelines if not self._is_unused_copy(t)]

    def _is_unused_copy(self, timeline: Timeline) -> bool:
        """Tell whether this is a copy of an inline function that the linker did not choose."""
        start = timeline.states[0]
        never_ran = start.counts is not None and not start.counts[0]
        return never_ran and timeline.name in self._histories[timeline.unit].replaceable

    def _count_plan(self, queries: list[Query]) -> None:
        """Count the first query, and others if they fit into the same build.

        A mixed build may go wrong through no pass's fault, so a true snapshot has the last word.
        """
        try:
            if not self._build(self._planner.pack(queries)):
                return
        except ToolError:
            pass
        moment = queries[0].timeline.unit, queries[0].state.run
        if trouble := self._build(self._snapshot(moment)):
            raise self._blame_failure(moment, trouble)

    def _snapshot(self, moment: tuple[int, int]) -> Plan:
        """Return the build of the whole program as it is at a unit's run."""
        ends = [len(history.opt.runs) for history in self._histories]
        runs = [*ends[: moment[0]], moment[1]] + [0] * len(ends)
        states = {timeline: timeline.at(runs[timeline.unit]) for timeline in self.timelines}
        epochs = {unit: self._planner.epoch(unit, runs[unit]) for unit in range(len(ends))}
        return Plan(epochs, states, [Query(t, s) for t, s in states.items() if s.code.sizes])

    def _build(self, plan: Plan) -> ReplayResult | None:
        """Build, run and record. Return the result instead, if it is not that of the start."""
        result = self._run(plan)
        if not result.failure and self._output not in (None, result.output):
            return result._replace(failure="printed something else")
        if result.failure:
            return result
        self._record(plan)
        return None

    def _run(self, plan: Plan) -> ReplayResult:
        counted = {r.timeline: self._instrument(r.state).definition for r in plan.queries}
        modules = [
            _compose(history, plan.epochs.get(unit, 0), plan.states, counted)
            for unit, history in enumerate(self._histories)
        ]
        self._counters.reset()
        self.builds += 1
        return self._relinker.run(modules, self._seconds)

    def _record(self, plan: Plan) -> None:
        for timeline, state, _ in plan.queries:
            counts, blocks = self._counters.read(self._instrument(state).slots), state.code.sizes
            timeline.record(state, counts[: len(blocks)])
            if state in self._detailed:
                self.conditions[state] = counts[len(blocks) :]

    def _instrument(self, state: State) -> CountedFunction:
        key = state, state in self._detailed
        if key not in self._counted:
            self._counted[key] = self._counters.instrument(state.code.definition, key[1])
        return self._counted[key]

    def _blame_failure(self, moment: tuple[int, int], trouble: ReplayResult) -> ToolError:
        """Return the error that names the first pass after which the workload goes wrong."""
        results = {moment: trouble}

        def goes_wrong(moment: tuple[int, int]) -> bool:
            if result := self._build(self._snapshot(moment)):
                results[moment] = result
            return result is not None

        first = bisect_left(self._moments, True, hi=self._moments.index(moment), key=goes_wrong)
        unit, number = self._moments[first]
        opt, result = self._histories[unit].opt, results[unit, number]
        run = opt.runs[number - 1]
        return result.as_error(
            f"after {run.name} on {run.unit} of {opt.name}",
            ". Either that pass miscompiles the program, or the program's behaviour is undefined",
        )


def _compose(
    history: History, start: int, states: Mapping[Timeline, State], counted: dict[Timeline, bytes]
) -> bytes:
    """Return a unit as it is at the start of an epoch, but with these states of its functions."""
    preamble, definitions = history.epochs[start]
    definitions = definitions.copy()
    for name, timeline in history.timelines.items():
        if name in definitions and timeline in states:
            # One that has been deleted may still be called by a function in an earlier state.
            earlier = (s for s in reversed(timeline.states) if s.run <= states[timeline].run)
            latest = next(filter(None, (s.code.definition for s in earlier)), definitions[name])
            definitions[name] = counted.get(timeline, latest)
    return join_module([*preamble.values(), DECLARATION], definitions.values())
