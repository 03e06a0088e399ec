"""Following each function that runs through a pipeline, from opt's dumps."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from blockfreq.analysis.analyze import analyze_function
from blockfreq.analysis.options import Options
from blockfreq.audit.compare.passes import INLINERS
from blockfreq.audit.ledger.rows import OTHER
from blockfreq.audit.ledger.states import FunctionVersion, State, Timeline
from blockfreq.ir.instructions import Op
from blockfreq.ir.module import Module
from blockfreq.support.sweeper import Sweeper
from blockfreq.toolchain.opt import WHOLE_MODULE, Opt, PassRun, functions_in
from blockfreq.toolchain.printed import Printout

# Of the passes on the call graph, these leave every function callable as it was.
_KEEP_INTERFACES = frozenset({"InlinerPass", "PostOrderFunctionAttrsPass"})
# These can change how many trips a loop takes, and yet leave its graph as it is.
_CHANGE_TRIPS = ("Unroll", "IndVarSimplify", "LoopFlatten", "LoopInterchange", "LoopPredication")
# Loops that are believed to do less of the module's work have no dump after each loop pass.
_MIN_SHARE_OF_LOOP = 1e-5
_SAME_CALLS = 0.01

_sweeper = Sweeper(1 << 26)


class Epoch(NamedTuple):
    """A span of the pipeline in which any version of a function fits any version of the others."""

    preamble: dict[bytes, bytes]
    definitions: dict[str, bytes]  # by function, as at its start


class History:
    """The states of one module's functions. Those that never ran are left out."""

    def __init__(self, opt: Opt, unit: int, required: Collection[int]) -> None:
        """There is a dump after each run in `required`, whether or not it seems to matter."""
        self._required = required
        self.opt = opt
        self.timelines: dict[str, Timeline] = {}
        self.epochs: dict[int, Epoch] = {}  # by the run that starts each
        self._unit = unit
        self._last = Printout(opt.start, opt.name)
        self._idle = {f.name for f in self._last.module if not f.entry_count}
        self.replaceable = {
            f.name for f in self._last.module if not (f.is_local or f.linkage == "external")
        }
        self._texts: dict[bytes, bytes] = {}  # so that equal definitions are kept once
        self._less_called: set[State] = set()
        self._start_epoch(0)
        for function in self._last.module:
            self._update(function.name, PassRun(0, OTHER, WHOLE_MODULE))
        runs = [run for run in opt.runs if self._needs_dump(run)]
        for run, printout in self._printouts(runs):
            self._follow(run, printout)
        self._end_epoch()
        self._split_loop_passes()
        for timeline in self.timelines.values():
            self._link(timeline)

    def _needs_dump(self, run: PassRun) -> bool:
        if run.unit == WHOLE_MODULE or run.name in INLINERS or run is self.opt.runs[-1]:
            return True
        if run.number in self._required and run.loop_header is None:
            return True
        # Loop passes keep the function's analyses, so the log need not show what they change.
        following = self.opt.runs[run.number]
        ends_loop_passes = run.loop_header is not None and following.loop_header is None
        names = functions_in(run.unit)
        is_running = names is None or self._idle.isdisjoint(names[-1:])
        return is_running and (run.shows_change or ends_loop_passes)

    def _printouts(self, runs: list[PassRun]) -> Iterator[tuple[PassRun, Printout]]:
        for number, text in self.opt.modules_after(run.number for run in runs):
            _sweeper.note(len(text))
            yield self.opt.runs[number - 1], Printout(text, self.opt.name)

    def _follow(self, run: PassRun, printout: Printout) -> None:
        old, module = self._last, printout.module
        names = functions_in(run.unit) or [function.name for function in module]
        own = [name for name in names if name in module]
        changes_interfaces = any(function.name not in old.module for function in module) or (
            run.is_interprocedural
            and run.name not in _KEEP_INTERFACES
            and (
                run.unit == WHOLE_MODULE
                or any(old.definition(name) != printout.definition(name) for name in own)
            )
        )
        if changes_interfaces:
            self._end_epoch()
            own = [function.name for function in module]
        self._last = printout
        if changes_interfaces:
            self._start_epoch(run.number)
        before = {name: timeline.states[-1] for name, timeline in self.timelines.items()}
        for name in own:
            self._update(name, run)
        self._follow_lost_calls(run, own, before)
        for name, state in before.items():
            if state.code.sizes and name not in module:
                self._add(name, run, FunctionVersion(), 0)

    def _follow_lost_calls(self, run: PassRun, names: list[str], before: dict[str, State]) -> None:
        """Give a new state to each callee that may now run less, though its code is the same."""
        module = self._last.module
        changed = [(before[n], self.timelines[n].states[-1]) for n in names if n in before]
        callees: set[str] = set()
        if run.name in INLINERS:
            callees.update(
                name
                for name, state in before.items()
                if state.code.sizes
                and (name not in module or (module[name].entry_count or 0) != state.entry_count)
            )
            for old, new in changed:
                callees.update(_count_calls(old.code) - _count_calls(new.code))
        else:
            for old, new in changed:
                callees.update(n for n in _less_called(old.code, new.code) if _is_pure(module, n))
        callees &= before.keys()
        absorbed = frozenset(callees).union(*(s for n in callees for s in before[n].absorbed))
        for old, new in changed:
            if absorbed and new is not old:
                new.absorbed += (absorbed,)
        cause = run if run.loop_header is None else run._replace(name=OTHER)
        for name in sorted(callees):
            if name in module and self.timelines[name].states[-1].run != run.number:
                self._add(name, cause, self._read(name, self._last), module[name].entry_count or 0)
                self._less_called.add(self.timelines[name].states[-1])

    def _update(self, name: str, run: PassRun) -> None:
        """Give a function a new state if it has changed."""
        entry_count = self._last.module[name].entry_count or 0
        if name in self._idle and not entry_count:
            return
        code = self._read(name, self._last)
        last = self.timelines[name].states[-1] if name in self.timelines else None
        if last is None or (last.code, last.entry_count) != (code, entry_count):
            self._add(name, run, code, entry_count)

    def _add(self, name: str, run: PassRun, code: FunctionVersion, entry_count: int) -> None:
        states = self.timelines.setdefault(name, Timeline(name, self._unit)).states
        if not states and run.number:
            states.append(State(0, OTHER, FunctionVersion(), 0))
        absorbed = states[-1].absorbed if states else ()
        states.append(State(run.number, run.name, code, entry_count, absorbed))

    def _read(self, name: str, printout: Printout) -> FunctionVersion:
        function = printout.module[name]
        analysis = analyze_function(function, Options(solver="exact"))
        if not all(map(math.isfinite, analysis.frequencies.freq)):
            analysis = analyze_function(function, Options())  # LLVM's trips are always finite
        body = analysis.body
        if body.opcode[0] == Op.UNREACHABLE:  # the inliner empties what it is about to delete
            return FunctionVersion()
        blocks = range(body.cfg.block_count)
        calls = (
            (body.callee_name(instruction), body.block_of(instruction))
            for instruction, opcode in enumerate(body.opcode)
            if opcode in (Op.CALL, Op.INVOKE)
        )
        return FunctionVersion(
            self._intern(printout.definition(name)),
            tuple(map(body.label, blocks)),
            tuple(len(body.instructions(block)) for block in blocks),
            tuple(analysis.frequencies.freq),
            tuple(tuple(sorted(body.cfg.successors.of(block))) for block in blocks),
            tuple(call for call in calls if call[0] in printout.module),
        )

    def _intern(self, definition: bytes) -> bytes:
        return self._texts.setdefault(definition, definition)

    def _start_epoch(self, run: int) -> None:
        printout = self._last
        definitions = {f.name: self._intern(printout.definition(f.name)) for f in printout.module}
        self.epochs[run] = Epoch(printout.preamble(), definitions)

    def _end_epoch(self) -> None:
        """Passes on functions add declarations and tables, and raise the alignment of globals."""
        self.epochs[max(self.epochs)].preamble.update(self._last.preamble())

    def _split_loop_passes(self) -> None:
        """Dump between loop passes, which opt's log shows only together, where loops matter."""
        work = sum(timeline.states[0].believed_work for timeline in self.timelines.values())
        wanted: dict[PassRun, Timeline] = {}
        for is_loop, group in groupby(self.opt.runs, lambda run: run.loop_header is not None):
            *runs, last = group
            timeline = self.timelines.get((functions_in(last.unit) or [""])[-1])
            if not is_loop or timeline is None or timeline.at(last.number).run != last.number:
                continue
            before = timeline.at(last.number - 1)
            counts = dict(zip(before.code.labels, before.believed, strict=True))
            for run in runs:
                is_hot = counts.get(run.loop_header or "", math.inf) > _MIN_SHARE_OF_LOOP * work
                if is_hot or run.number in self._required:
                    wanted[run] = timeline
            if runs:  # what is left for the last run may be the work of passes with no dump
                is_alone = runs[-1] in wanted and runs[-1].unit == last.unit
                timeline.at(last.number).pass_name = last.name if is_alone else OTHER
        for run, printout in self._printouts(list(wanted)):
            timeline = wanted[run]
            before, code = timeline.at(run.number), self._read(timeline.name, printout)
            if code != before.code:
                state = State(run.number, run.name, code, before.entry_count, before.absorbed)
                timeline.states.insert(timeline.states.index(before) + 1, state)

    def _link(self, timeline: Timeline) -> None:
        for old, new in pairwise(timeline.states):
            may_change_trips = new.pass_name == OTHER or any(
                part in new.pass_name for part in _CHANGE_TRIPS
            )
            new.keeps_counts = (
                (old.code.graph, old.entry_count) == (new.code.graph, new.entry_count)
                and not may_change_trips
                and new not in self._less_called
            )


def _count_calls(code: FunctionVersion) -> Counter[str]:
    return Counter(callee for callee, _ in code.calls)


def _less_called(old: FunctionVersion, new: FunctionVersion) -> Iterator[str]:
    lost: dict[str, float] = defaultdict(float)
    for code, factor in ((old, 1 - _SAME_CALLS), (new, -1)):
        for callee, block in code.calls:
            lost[callee] += factor * code.freq[block]
    return (callee for callee, calls in lost.items() if calls > 0)


def _is_pure(module: Module, name: str) -> bool:
    """Tell whether a pass may hoist, merge or delete calls to a function."""
    return name in module and {"memory", "willreturn"} <= module[name].attributes.keys()
