"""A sample profile applied to one module: find a function's record, place it, and infer.

This matches `SampleProfileLoader::runOnFunction` and `emitAnnotations` in LLVM 22's
SampleProfile.cpp.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Final

from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Op
from blockfreq.ir.module import Function, Module
from blockfreq.profile.cursor import name_hash
from blockfreq.profile.measurement import Binding, Match, Measurement, Salvage, Staleness
from blockfreq.profile.sample.contents import Contents
from blockfreq.profile.sample.inference.classic import infer_classic
from blockfreq.profile.sample.inference.jumps import Inferred
from blockfreq.profile.sample.inference.profi import infer_profi
from blockfreq.profile.sample.module_records import ModuleRecords
from blockfreq.profile.sample.placement import Placement, place_samples
from blockfreq.profile.sample.probes import place_probes, read_checksums
from blockfreq.profile.sample.records import FunctionSamples
from blockfreq.profile.sample.salvage.anchors import ANY_CALLEE, calls_in_records, sites_in_ir
from blockfreq.profile.sample.salvage.matcher import Matcher
from blockfreq.profile.sample.sites import Locator, first_line
from blockfreq.profile.sample.suffixes import find_old_names
from blockfreq.profile.sample.weights import (
    branch_weights,
    call_weights,
    has_weights,
    unlikely_edges,
)
from blockfreq.support.errors import InputError

_OPT_IN: Final = "use-sample-profile"
_MISMATCH: Final = "profile-checksum-mismatch"  # an earlier compilation's verdict, for ThinLTO
_OTHER_GRAPH: Final = "its probes were numbered in another control-flow graph"
_MIN_SITES: Final = 3  # smaller functions all have the same few checksums
_NO_SAMPLES: Final = -1  # as an entry count, it means "unknown" where 0 would mean "cold"
_ADD_LINES: Final = "Compile with -gline-tables-only or -g (rustc: -Cdebuginfo=1)"


class SampleBinding(Binding):
    """Applies a profile to a module's functions. A subclass adds the inference."""

    def __init__(self, path: str, contents: Contents, module: Module, salvages: bool) -> None:
        super().__init__(module)
        self.path = path
        self.contents = contents
        self._checksums = read_checksums(module) if contents.has_probes else {}
        if module.functions:
            self._require_sites()
        # Only -fprofile-sample-use adds the attribute. Where no function has it, nobody has opted
        # out, and whoever names a profile wants it applied.
        self.needs_opt_in = any(_OPT_IN in function.attributes for function in module)
        self._salvages = salvages
        self._salvaged: dict[Function, Salvage] = {}
        self._location_maps: dict[str, dict[int, int]] = {}
        spelling = contents.spelling.with_old_names(find_old_names(contents, module))
        self.locator = Locator(spelling, contents.is_flow_sensitive, contents.has_probes)
        if salvages:
            self._salvage()

    def _require_sites(self) -> None:
        if self.contents.has_probes and not self._checksums:
            raise InputError(
                self.module.path,
                f"has no pseudo-probes, and the samples in {self.path} lie on those. Give its "
                "source in its place, or compile with -fpseudo-probe-for-profiling",
            )
        if not self.contents.has_probes and not any(f.read_subprogram() for f in self.module):
            raise InputError(
                self.module.path,
                f"has no debug locations, and the samples in {self.path} lie on source lines. "
                + _ADD_LINES,
            )

    def _salvage(self) -> None:
        has_changed = self._has_changed if self.contents.has_probes else None
        matcher = Matcher(self.contents, self.module, self.locator, has_changed)
        matcher.run(self._eligible())
        self._salvaged, self._location_maps = matcher.salvaged, matcher.location_maps
        if self.contents.contexts:  # LLVM seeks a function's contexts under its new name only
            return
        spelling = self.locator.spelling
        old_names = {spelling.function_name(f): old for f, old in matcher.old_names.items()}
        self.locator.spelling = spelling.with_old_names(old_names)

    def _has_changed(self, function: Function, record: FunctionSamples) -> bool:
        """Tell whether probes were numbered in another graph, as `profileIsValid` does."""
        checksum = self._checksums.get(name_hash(self.contents.spelling.function_name(function)))
        if checksum is None or function.linkage == "available_externally":
            return _MISMATCH in function.attributes
        return checksum != record.checksum

    def _is_rejected(self, function: Function, record: FunctionSamples) -> bool:
        is_checked = self.contents.has_probes and not self._salvages
        return is_checked and self._has_changed(function, record)

    def _eligible(self) -> list[Function]:
        return [function for function in self.module if self._has_opted_in(function)]

    @cached_property
    def records(self) -> ModuleRecords:
        return ModuleRecords(
            self.contents,
            self.module,
            self._eligible(),
            self.locator,
            self._location_maps,
            self._is_rejected,
        )

    @cached_property
    def _names_by_key(self) -> dict[str, str]:
        spelling = self.locator.spelling
        return {spelling.key(name): name for name in self.module.symbols}

    def readable_name(self, key: str) -> str:
        """Return the module's name for a key that may be an MD5 or an old name, or else the key."""
        return self._names_by_key.get(key, key)

    def measure(self, function: Function, body: Body) -> Measurement:
        if not self._has_opted_in(function):
            return Measurement(Match.MISSING, f'it lacks "{_OPT_IN}", which other functions have')
        if self.records.is_shadowed(function):
            return Measurement(Match.MISSING, "without its suffix, its name is another function's")
        return self._measure(function, body, self.records.of(function))

    def _measure(
        self, function: Function, body: Body, record: FunctionSamples | None
    ) -> Measurement:
        if record is None or not record.total:
            measurement = Measurement(Match.MISSING, "the profile has no samples of it")
        elif self._is_rejected(function, record):
            measurement = Measurement(Match.STALE, _OTHER_GRAPH)
            measurement.max_count = max(record.counts.values(), default=0)
        elif not self.contents.has_probes and not first_line(function):
            measurement = Measurement(Match.MISSING, f"it has no debug locations. {_ADD_LINES}")
        else:
            measurement = self._apply(function, body, record)
        if measurement.match != Match.MATCHED:
            measurement.entry_count = self._entry_count_without_samples(function)
        return measurement

    def explain_no_match(self) -> str:
        spelling = self.locator.spelling
        named = [f for f in self.module if spelling.function_key(f) in self.contents.functions]
        if named:
            first = self.measure(named[0], named[0].read_body())
            if first.match == Match.MATCHED:
                return f"{self.path} has samples only of other functions, such as {named[0].name}"
            return f"{self.path} names {named[0].name}, but {first.detail}"
        return (
            f"{self.path} names none of the functions that {self.module.path} defines. "
            "Check that it was sampled from this program, and that this code ran"
        )

    def resembling(self, name: str, functions: Sequence[Function]) -> list[Function]:
        """Return those with the record's checksum or, for lines, with its calls on its lines."""
        record = self.contents.functions[name]
        if self.contents.has_probes:
            is_telling = len(record.counts) >= _MIN_SITES
            return [f for f in functions if is_telling and not self._has_changed(f, record)]
        calls = {call for call in calls_in_records([record]) if call[1] != ANY_CALLEE}
        if not calls or not all(callee in self._names_by_key for _, callee in calls):
            return []
        return [f for f in functions if calls <= set(sites_in_ir(f.read_body(), self.locator))]

    def _has_opted_in(self, function: Function) -> bool:
        return not self.needs_opt_in or _OPT_IN in function.attributes

    def _apply(self, function: Function, body: Body, record: FunctionSamples) -> Measurement:
        placement = self._place(function, body, record)
        measurement = _SampleMeasurement(self, function, body, record, placement)
        salvage = self._salvage_of(function, record, placement)
        if placement.sampled.count(None) == len(placement.sampled):
            if salvage is not None or measurement.staleness:
                measurement.match = Match.STALE
            site = "probe" if self.contents.has_probes else "line"
            measurement.detail = (
                f"none of its samples lies on a {site} that gives a block its count"
            )
            return measurement

        measurement.salvage = salvage
        inferred = self._infer(body, placement.sampled, record.head)
        measurement.match = Match.MATCHED
        measurement.calls = self._calls(record, inferred)
        measurement.block_counts = inferred.block_counts
        measurement.edge_counts = inferred.edge_counts
        measurement.entry_count = inferred.entry_count
        self._weigh_branches(measurement, body, inferred)
        measurement.instruction_weights = call_weights(body, inferred, placement)
        for call, targets in placement.call_targets.items():
            named = [(self.readable_name(key), count) for key, count in targets.items()]
            measurement.call_targets[call] = sorted(named, key=lambda pair: (-pair[1], pair[0]))
        return measurement

    def _salvage_of(
        self, function: Function, record: FunctionSamples, placement: Placement
    ) -> Salvage | None:
        """Return how a function's counts were recovered, if its own or an inlinee's were stale."""
        salvage = self._salvaged.get(function)
        if salvage is None and any(self._is_stale_inlinee(each) for each in placement.records):
            salvage = Salvage(None, 0, 0)
        if salvage is None and self.contents.has_probes and self._has_changed(function, record):
            salvage = Salvage(None, 0, 0)
        recovered = min(1.0, placement.placed / placement.total) if placement.total else 1.0
        return salvage and salvage._replace(recovered=recovered)

    def _is_stale_inlinee(self, record: FunctionSamples) -> bool:
        if record.location_map or not self._checksums:
            return bool(record.location_map)
        name = self.readable_name(record.name)
        guid = int(name) if name.isdecimal() else name_hash(name)
        return self._checksums.get(guid, record.checksum) != record.checksum

    def _place(self, function: Function, body: Body, record: FunctionSamples) -> Placement:
        if self.contents.has_probes:
            return place_probes(body, record, self.locator)
        cached_misses = self.records.cached_misses.get(function, set())
        return place_samples(body, record, self.locator, cached_misses)

    def _infer(self, body: Body, sampled: list[int | None], head: int) -> Inferred:
        raise NotImplementedError

    def _calls(self, record: FunctionSamples, inferred: Inferred) -> int:
        return inferred.entry_count

    def _weigh_branches(self, measurement: Measurement, body: Body, inferred: Inferred) -> None:
        weights = branch_weights(body, inferred, (Op.BR, Op.SWITCH, Op.INDIRECTBR))
        measurement.branch_weights = weights
        measurement.left_alone = {block for block in weights if has_weights(body, block)}

    def _entry_count_without_samples(self, function: Function) -> int | None:
        """Return 0 for a function that was there to be sampled, and else -1 for "unknown"."""
        if not self.needs_opt_in or function.entry_count is not None:
            return None
        if "profile-sample-accurate" in function.attributes:
            return 0
        if function.name in self.contents.symbols:
            key = self.locator.spelling.function_key(function)
            return _NO_SAMPLES if key in self.contents.callers else 0
        return _NO_SAMPLES


class ProfiBinding(SampleBinding):
    """The loader with `-sample-profile-use-profi`, as clang runs it."""

    def _infer(self, body: Body, sampled: list[int | None], head: int) -> Inferred:
        return infer_profi(body.cfg, sampled, head, unlikely_edges(body))


class ClassicBinding(SampleBinding):
    """The loader with its own propagation, as opt runs it."""

    def _infer(self, body: Body, sampled: list[int | None], head: int) -> Inferred:
        return infer_classic(body.cfg, sampled, head)

    def _calls(self, record: FunctionSamples, inferred: Inferred) -> int:
        return record.head  # its entry count is one more


class _SampleMeasurement(Measurement):
    """The measurement of a function that has a record, which seeks staleness when asked."""

    def __init__(
        self,
        binding: SampleBinding,
        function: Function,
        body: Body,
        record: FunctionSamples,
        placement: Placement,
    ) -> None:
        super().__init__(Match.MISSING)
        self.sampled = placement.sampled
        self.has_probes = binding.contents.has_probes
        self.samples_placed = placement.placed
        self.samples_total = placement.total
        self._subject = binding, function, body, record

    @cached_property
    def staleness(self) -> list[Staleness]:
        from blockfreq.profile.sample.staleness import find_staleness

        binding, function, body, record = self._subject
        if binding.contents.has_probes or self.salvage is not None:
            return []
        return find_staleness(function, body, record, binding.locator, binding.readable_name)
