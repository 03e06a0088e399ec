"""Counting the hints and conditions of one module. verdicts.py adds the modules up.

A module with counters of its own (counters.py) is counted where each hint was written. Any other
is counted at the copies that passes have left (copies.py), which may be uncertain.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple, TypeAlias

from blockfreq.analysis.analyze import analyze_function
from blockfreq.analysis.options import Options
from blockfreq.analysis.selection import matching_patterns
from blockfreq.audit.hints.copies import FOLDED, MERGED, Copies, Copy
from blockfreq.audit.hints.counters import count_site, record_name
from blockfreq.audit.hints.front_end import FrontEnd, is_two_way_branch
from blockfreq.audit.hints.operands import OPERATORS
from blockfreq.audit.hints.placed import PlacedSite
from blockfreq.audit.hints.records import Counts, Guess, HintKind, IrPlace, Written, add_counts
from blockfreq.audit.hints.runs import MeasuredFunction
from blockfreq.audit.hints.screening import Screen, busy_tests
from blockfreq.audit.hints.sites import Form, Site, Sites
from blockfreq.audit.hints.sources import Preprocess, Sources, Tests
from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location, inline_frames
from blockfreq.ir.module import Function, Module
from blockfreq.predict.expect import HINT_PREFIX
from blockfreq.profile.measurement import Binding, Measurement
from blockfreq.program.linkage import ModuleSummary, summarize_module
from blockfreq.source.locations import own_location
from blockfreq.source.ownership import is_library

CHANGED = "the source has changed since the build"
_DROPPED = (
    "LLVM drops its weights when it first simplifies the function, as it does where a `goto`, "
    "`break` or `return` leaves a scope with variables. Test it outside of that scope"
)

Known: TypeAlias = dict[str, tuple[Body, Measurement]]  # by function


class CopyCounts(NamedTuple):
    """The counts of one copy of a test."""

    host: str | None  # the function whose record has them; None for the module's own counters
    use: Location | None
    ir: IrPlace
    workloads: dict[str, Counts] | None  # None if nothing counted it
    uncertainty: str = ""
    merged_with: tuple[Written, ...] = ()
    guess: Guess | None = None
    is_branch: bool = False  # and not a `select`, or gone


class Occurrence(NamedTuple):
    """A hint or a condition in one function of the front end, or in none."""

    key: object  # that all its occurrences share
    kind: HintKind | None
    written: Written
    use: Location | None
    ir: IrPlace
    lost: str
    readings: list[CopyCounts]
    probability: float | None = None
    is_compiled: bool = False  # the front end made code of it
    is_unguarded: bool = False  # it is a cold call that no test decides on
    estimated_runs: float = 1  # if it is lost


class HostFunction(NamedTuple):
    """A function whose record in the profile holds the counts of copies."""

    name: str
    linkage: str
    calls: int | None


class ModuleHints(NamedTuple):
    """The hints and conditions of one module, with their counts."""

    hosts: ModuleSummary[HostFunction]
    occurrences: list[Occurrence]
    max_count: int  # of any block
    changed: Sequence[str] = ()  # source files


def count_hints(
    module: Module,
    options: Options,
    preprocess: Preprocess,
    screen: Screen | None,
    known: Known,
) -> ModuleHints:
    """Return the hints and conditions of a module with their counts. The result pickles.

    What is `known` is not read and measured again.
    """

    def read_body(function: Function) -> Body:
        return known[function.name][0] if function.name in known else function.read_body()

    front_end = _front_end_of(module)
    sites = Sites(module, False, read_body) if front_end is None else Sites(front_end)
    sources = Sources(module, sites)
    workloads = {} if options.profile is None else options.profile.workloads
    bindings = {name: each.bind(module, options.inference) for name, each in workloads.items()}
    counter = _Counter(module, sites, bindings, known)
    chosen = [f for f in sites.fronts.values() if _is_chosen(f.function.name, options)]
    fronts = counter.wanted_tests(chosen, screen) if bindings else {}
    placed = [
        each
        for each in sources.place(preprocess, fronts)
        if _is_chosen(_function_of(each), options)
    ]
    counter.note_written(placed)
    if screen is not None:  # the operands of `&&` and `||` serve only to place new hints
        placed = [each for each in placed if each.written.spelling not in OPERATORS]
    changed = sources.changed if module.origin is not None else []
    occurrences = [counter.occurrence(each, CHANGED if changed else "") for each in placed]
    occurrences = [each for each in occurrences if each.kind or _tells_anything(each)]
    has_counts = occurrences or (chosen and bindings)
    counted = list(counter.counted.values()) if has_counts else []
    hosts = (
        HostFunction(each.function.name, each.function.linkage, each.calls) for each in counted
    )
    max_count = max((each.max_count for each in counted), default=0)
    return ModuleHints(summarize_module(module, hosts), occurrences, max_count, changed)


def may_have_lost_hints(module: Module) -> bool:
    """Return False for IR of the user's own in which passes have lowered every hint."""
    return module.origin is not None or any(name.startswith(HINT_PREFIX) for name in module.symbols)


def _front_end_of(module: Module) -> Module | None:
    """Return the module as it was before any pass, if we compiled it."""
    if module.origin is None or module.origin.front_end is None:
        return None
    from blockfreq.ir.text.reader import TextModule

    return TextModule(module.origin.front_end, module.path)


def _function_of(placed: PlacedSite) -> str:
    return placed.function if placed.site is None else placed.site.front.function.name


def _is_chosen(function: str, options: Options) -> bool:
    return not options.patterns or bool(function and matching_patterns(function, options.patterns))


def _tells_anything(condition: Occurrence) -> bool:
    """Tell whether it ran, or casts doubt on the runs of its other occurrences."""
    return any(reading.uncertainty or _runs(reading) for reading in condition.readings)


class _Counter:
    def __init__(
        self,
        module: Module,
        sites: Sites,
        bindings: Mapping[str, Binding],
        known: Known,
    ) -> None:
        self._module, self._sites, self._bindings, self._known = module, sites, bindings, known
        self._has_profile = bool(bindings)
        record = record_name((module.origin and module.origin.front_end) or b"")
        self._counters = {
            name: binding.counters(record) for name, binding in bindings.items() if record
        }
        self._real_path = cache(_real_path)
        self._written: dict[tuple[FrontEnd, int], Written] = {}

    @cached_property
    def counted(self) -> dict[str, MeasuredFunction]:
        counted = {}
        for function in self._module:
            front = None if self._sites.is_front_end else self._sites.fronts.get(function.name)
            body, run = self._known.get(function.name, (None, None))
            body = body or (function.read_body() if front is None else front.body)
            counted[function.name] = MeasuredFunction(function, body, self._bindings, run)
        return counted

    @cached_property
    def _copies(self) -> Copies:
        return Copies(self._sites, self.counted)

    def wanted_tests(self, fronts: list[FrontEnd], screen: Screen | None) -> Tests:
        """Return the tests of those functions that may have run, less any that a screen stops."""
        fronts = list(filter(self._fronts_that_may_have_run().__contains__, fronts))
        if screen is None or self._sites.is_front_end:
            return {front: front.tests for front in fronts}
        return busy_tests(
            self._module, [(f, self.counted[f.function.name]) for f in fronts], screen
        )

    def _fronts_that_may_have_run(self) -> set[FrontEnd]:
        fronts = self._copies.fronts_that_may_have_run()
        for site in self._sites.all if self._counters else ():
            if site.front not in fronts:
                exact = self._count_exactly(site) or {}
                if any(counts.runs for counts in exact.values()):
                    fronts.add(site.front)
        return fronts

    def note_written(self, placed: Sequence[PlacedSite]) -> None:
        """Keep how each test is written, to name it where LLVM has merged it with another."""
        for each in sorted(placed, key=lambda each: each.kind is not None):
            for test in () if each.site is None else each.site.tests:
                assert each.site is not None
                self._written[each.site.front, test] = each.written

    def occurrence(self, placed: PlacedSite, uncertainty: str) -> Occurrence:
        site, lost, at = placed.site, placed.lost, placed.written.location
        place = None if at is None else self._real_path(at.directory, at.file)
        key = placed.kind is None, place, at and at.line, at and at.column, placed.ordinal
        uncertainty = uncertainty or placed.uncertainty
        if site is None:
            ir = IrPlace(placed.function, None, self._module.path, None)
            readings = [CopyCounts(None, placed.use, ir, None, uncertainty)] if uncertainty else []
            return Occurrence(key, placed.kind, placed.written, placed.use, ir, lost, readings)
        copies = self._copies.of(site)
        if not lost and placed.kind and _is_dropped(site, copies):
            lost = _DROPPED
        ir = self._ir_place(site)
        readings = list(self._readings(placed, site, copies, ir))
        if uncertainty:
            readings = [reading._replace(uncertainty=uncertainty) for reading in readings]
        return Occurrence(
            key,
            placed.kind,
            placed.written,
            placed.use,
            ir,
            "" if uncertainty == CHANGED else lost,
            readings,
            probability=site.probability,
            is_compiled=True,
            is_unguarded=site.form is Form.COLD_CALL and not site.tests,
            estimated_runs=self._estimate_runs(site) if lost else 0.0,
        )

    def _readings(
        self, placed: PlacedSite, site: Site, copies: list[Copy], ir: IrPlace
    ) -> Iterator[CopyCounts]:
        readings = [self._reading(placed, site, copy, ir) for copy in copies]
        exact = self._count_exactly(site)
        if exact is None:
            vanished = self._copies.vanished(site, copies) if self._has_profile else ()
            yield from readings
            yield from (self._reading(placed, site, copy, ir) for copy in vanished)
        elif any(copy.inlined_at for copy in copies) and _add_up_to(readings, exact):
            yield from (reading._replace(host=None, uncertainty="") for reading in readings)
        else:
            guessed = max(readings, key=_runs, default=None)
            guess, is_branch = guessed and guessed.guess, any(e.is_branch for e in readings)
            yield CopyCounts(None, placed.use, ir, exact, guess=guess, is_branch=is_branch)

    def _count_exactly(self, site: Site) -> dict[str, Counts] | None:
        counts = {name: count_site(site, counters) for name, counters in self._counters.items()}
        found = {name: each for name, each in counts.items() if each is not None}
        return found if found and len(found) == len(counts) else None

    def _reading(self, placed: PlacedSite, site: Site, copy: Copy, ir: IrPlace) -> CopyCounts:
        host = copy.host
        name = host.function.name
        if copy.tests:
            ir = ir._replace(function=name, block=host.body.label(copy.block))
        elif copy.inlined_at is not None:
            ir = ir._replace(function=name, block=None)
        frames = inline_frames(copy.inlined_at)
        calls = [at for at in frames if own_location(at) == at and not is_library(at)]
        use = placed.use or (calls[0]._replace(inlined_at=None) if calls else None)
        guess = None
        if copy.slots and len(site.hinted) == 1 and copy.uncertainty != MERGED:
            is_wanted = placed.lost if placed.kind else host.measurements
            guess = host.guess(copy.tests, copy.slots[min(site.hinted)]) if is_wanted else None
        if host.why_unmeasured or not self._has_profile:
            return CopyCounts(name, use, ir, None, host.why_unmeasured, guess=guess)
        by_test = (host.block_counts(host.body.block_of(test)) for test in copy.tests)
        if copy.tests and not any(any(counts.values()) for counts in by_test):
            if copy.uncertainty == FOLDED and host.measurements:  # all its runs may have gone past
                return CopyCounts(name, use, ir, None, FOLDED, guess=guess)
            return CopyCounts(name, use, ir, {}, guess=guess)
        counts = (
            None if copy.counts is None else {w: site.counts(s) for w, s in copy.counts.items()}
        )
        others = (self._written.get((site.front, test)) for test in sorted(copy.partners))
        merged_with = tuple(dict.fromkeys(each for each in others if each is not None))
        is_branch = bool(copy.tests) and is_two_way_branch(host.body, copy.tests[-1])
        return CopyCounts(name, use, ir, counts, copy.uncertainty, merged_with, guess, is_branch)

    def _estimate_runs(self, site: Site) -> float:
        """Return the runs of a site's line, or else those per call that LLVM would guess."""
        function, body, at = site.front.function, site.front.body, site.location
        hosts = () if site.tests or self._counters else self.counted.values()
        if at is not None and (runs := sum(host.line_runs(at) for host in hosts)):
            return runs
        freq = analyze_function(function, Options()).frequencies.freq
        return freq[body.block_of(site.instruction)] * (function.entry_count or 1)

    def _ir_place(self, site: Site) -> IrPlace:
        body, test = site.front.body, site.tests[-1] if site.tests else site.instruction
        line = body.line(test) if self._module.origin is None else None
        function, block = site.front.function, body.label(body.block_of(test))
        return IrPlace(function.name, block, self._module.path, line, function.read_subprogram())


def _is_dropped(site: Site, copies: Sequence[Copy]) -> bool:
    """Tell whether a test had a hint's weights, and is still a branch, but nowhere with them."""
    is_weighed = (
        site.tests and site.form is not Form.COLD_CALL and site.front.weights(site.tests[-1])
    )
    return bool(is_weighed and copies) and all(copy.is_weighed is False for copy in copies)


def _add_up_to(readings: Sequence[CopyCounts], exact: Mapping[str, Counts]) -> bool:
    """Tell whether the copies account for every run, so that each can stand for one use."""
    for name, counts in exact.items():
        total = add_counts((reading.workloads or {}).get(name, Counts()) for reading in readings)
        if (total.runs, total.hits) != (counts.runs, counts.hits):
            return False
    return all(reading.workloads is not None for reading in readings)


def _runs(reading: CopyCounts) -> int:
    return add_counts((reading.workloads or {}).values()).runs


def _real_path(directory: str, file: str) -> str:
    return os.path.realpath(os.path.join(directory, file))
