"""A sample profile applied to one module: find a function's record, place it, and infer."""

from __future__ import annotations

from functools import cached_property
from typing import Final

from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Op
from blockfreq.ir.module import Function, Module
from blockfreq.profile.measurement import Binding, Match, Measurement, Staleness
from blockfreq.profile.sample.contents import Contents
from blockfreq.profile.sample.inference.classic import infer_classic
from blockfreq.profile.sample.inference.jumps import Inferred
from blockfreq.profile.sample.inference.profi import infer_profi
from blockfreq.profile.sample.outlining import ModuleRecords
from blockfreq.profile.sample.placement import Placement, place_samples
from blockfreq.profile.sample.records import FunctionSamples
from blockfreq.profile.sample.sites import Locator, first_line
from blockfreq.profile.sample.weights import (
    branch_weights,
    call_weights,
    has_weights,
    unlikely_edges,
)
from blockfreq.support.errors import InputError

_OPT_IN: Final = "use-sample-profile"
_NO_SAMPLES: Final = -1  # as an entry count, it means "unknown" where 0 would mean "cold"
_ADD_LINES: Final = "Compile with -gline-tables-only or -g (rustc: -Cdebuginfo=1)"


class SampleBinding(Binding):
    """What LLVM 22's `SampleProfileLoader::runOnFunction` does, but for the inference."""

    def __init__(self, path: str, contents: Contents, module: Module) -> None:
        super().__init__(module)
        if module.functions and not any(function.read_subprogram() for function in module):
            raise InputError(
                module.path,
                f"has no debug locations, and the samples in {path} lie on source lines. "
                + _ADD_LINES,
            )
        self.path = path
        self.contents = contents
        self.locator = Locator(contents.spelling, contents.is_flow_sensitive)
        # Only -fprofile-sample-use adds the attribute. Where no function has it, nobody has opted
        # out, and whoever names a profile wants it applied.
        self.needs_opt_in = any(_OPT_IN in function.attributes for function in module)

    @cached_property
    def records(self) -> ModuleRecords:
        eligible = [function for function in self.module if self._has_opted_in(function)]
        return ModuleRecords(self.contents, self.module, eligible, self.locator)

    @cached_property
    def _names_by_key(self) -> dict[str, str]:
        """Undoes MD5 hashes, as far as the module can."""
        return {self.contents.spelling.key(name): name for name in self.module.symbols}

    def readable_name(self, key: str) -> str:
        return self._names_by_key.get(key, key) if self.contents.spelling.is_hashed else key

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
        elif not first_line(function):
            measurement = Measurement(Match.MISSING, f"it has no debug locations. {_ADD_LINES}")
        else:
            measurement = self._apply(function, body, record)
        if measurement.match != Match.MATCHED:
            measurement.entry_count = self._entry_count_without_samples(function)
        return measurement

    def explain_no_match(self) -> str:
        spelling = self.contents.spelling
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

    def _has_opted_in(self, function: Function) -> bool:
        return not self.needs_opt_in or _OPT_IN in function.attributes

    def _apply(self, function: Function, body: Body, record: FunctionSamples) -> Measurement:
        placement = self._place(function, body, record)
        measurement = _SampleMeasurement(self, function, body, record, placement)
        if placement.sampled.count(None) == len(placement.sampled):
            if measurement.staleness:
                measurement.match = Match.STALE
            measurement.detail = "none of its samples lies on a line that weighs a block"
            return measurement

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

    def _place(self, function: Function, body: Body, record: FunctionSamples) -> Placement:
        overlooked = self.records.overlooked.get(function, set())
        return place_samples(body, record, self.locator, overlooked)

    def _infer(self, body: Body, sampled: list[int | None], head: int) -> Inferred:
        raise NotImplementedError

    def _calls(self, record: FunctionSamples, inferred: Inferred) -> int:
        return inferred.entry_count

    def _weigh_branches(self, measurement: Measurement, body: Body, inferred: Inferred) -> None:
        weights = branch_weights(body, inferred, (Op.BR, Op.SWITCH, Op.INDIRECTBR))
        measurement.branch_weights = weights
        measurement.left_alone = {block for block in weights if has_weights(body, block)}

    def _entry_count_without_samples(self, function: Function) -> int | None:
        """A function is cold, and not just unknown, if it was there to be sampled."""
        if not self.needs_opt_in or function.entry_count is not None:
            return None
        if "profile-sample-accurate" in function.attributes:
            return 0
        if function.name in self.contents.symbols:
            key = self.contents.spelling.function_key(function)
            return _NO_SAMPLES if self.records.is_mentioned(key) else 0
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
    """Of a function that has a record. It holds on to what the search for staleness needs."""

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
        self.samples_placed = placement.placed
        self.samples_total = placement.total
        self._subject = binding, function, body, record

    @cached_property
    def staleness(self) -> list[Staleness]:
        from blockfreq.profile.sample.staleness import find_staleness

        binding, function, body, record = self._subject
        return find_staleness(function, body, record, binding.locator, binding.readable_name)
