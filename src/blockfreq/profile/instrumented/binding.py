"""Finding each function's record in an instrumented profile, and saying why there is none."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from blockfreq.ir.body import Body
from blockfreq.ir.module import Function, Module
from blockfreq.profile.instrumented.baseline import Baselines
from blockfreq.profile.instrumented.before_18 import is_from_old_compiler
from blockfreq.profile.instrumented.flow_violations import FlowViolations
from blockfreq.profile.instrumented.lookup import find_records, profile_symbol, unusable_record
from blockfreq.profile.instrumented.measure import Instrumentation, Mode
from blockfreq.profile.instrumented.newer_compiler import PlacementCheck
from blockfreq.profile.instrumented.recorded import Key, RecordedPlacements, checksum_of, key_of
from blockfreq.profile.instrumented.records import CALL_TARGETS, Record, Records, Site, Variant
from blockfreq.profile.instrumented.spelling import namesakes, profiled_spelling
from blockfreq.profile.instrumented.values import hottest_first
from blockfreq.profile.measurement import Binding, Match, Measurement
from blockfreq.profile.names import split_name, without_build_suffixes


class InstrumentedBinding(Binding):
    def __init__(
        self,
        module: Module,
        records: Records,
        variant: Variant,
        path: str,
        recorded: RecordedPlacements,
    ) -> None:
        super().__init__(module)
        self._records = records
        self._recorded = recorded
        self._path = path
        self._mode = Mode(
            Variant.ENTRY_FIRST in variant,
            Variant.LOOP_ENTRIES in variant,
            Variant.BEFORE_LLVM_18 in variant and is_from_old_compiler(module),
        )
        self._is_context_sensitive = Variant.CONTEXT_SENSITIVE in variant
        self._file = profiled_spelling(module, records)
        self._baselines = Baselines(module)
        self._hazards = FlowViolations(module)
        self._placements = PlacementCheck(module)

    def measure(self, function: Function, body: Body) -> Measurement:
        records = self._find(function)
        if not records:
            return Measurement(Match.MISSING, self._explain_missing(function))
        plan, record = self._plan(function, body, records)
        if record is None:
            stale = Measurement(
                Match.STALE,
                f"it was profiled with another control-flow graph (hash {records[0].hash:#x}, "
                f"and here {plan.hashes()[0]:#x})",
            )
            stale.max_count = max(max(each.counters, default=0) for each in records)
            return stale
        if (unusable := unusable_record(record)) is not None:
            return unusable
        doubt = partial(self._placements.doubt, function)
        result = plan.measure(record.counters, self._mode, self._hazards, doubt)
        result.is_exact = True
        if result.match is Match.MATCHED and plan.placement is not None:
            result.has_moved_counters = self._recorded.differ_from(record, plan.placement)
        calls, sites = plan.sites.indirect_calls, record.value_sites.get(CALL_TARGETS, [])
        if result.match is Match.MATCHED and len(calls) == len(sites):
            for call, site in zip(calls, sites, strict=True):
                if site and (targets := self._name_targets(site)):
                    result.call_targets[call] = targets
        return result

    def placements(self) -> Iterator[tuple[Key, int]]:
        """Yield where this module has the counters of each function that ran."""
        for function in self.module:
            if records := [record for record in self._find(function) if any(record.counters)]:
                plan, record = self._plan(function, function.read_body(), records)
                if record is not None:
                    yield key_of(record), checksum_of(plan.place(self._mode))

    def counters(self, name: str) -> list[int] | None:
        return next((record.counters for record in self._records.find(name)), None)

    def explain_no_match(self) -> str:
        remedy = "Give blockfreq the source file and the build's flags, in place of this IR"
        if any(
            name.startswith(("llvm.instrprof.", "__llvm_profile")) for name in self.module.symbols
        ):
            return f"This IR is already instrumented, so its graphs have changed. {remedy}"
        if self._placements.refusal is not None:
            return f"The profile has these functions, but {self._placements.refusal}"
        if any(self._find(function) for function in self.module):
            if self.module.origin is not None:
                return (
                    "The profile has these functions, with other graphs. Give the build's compiler "
                    "and flags (without any, sources compile at -O2), or run `blockfreq record` "
                    "again if the source has changed"
                )
            return (
                "The profile has these functions, with other graphs. Counters fit only the IR at "
                "the pass that placed them, from the same source, compiler and flags; plain "
                f"`-emit-llvm` gives IR from another stage. {remedy}, or run `blockfreq record` "
                "again if the source or the flags have changed"
            )
        if self._is_context_sensitive:
            return (
                "Counters from -fcs-profile-generate belong to the IR after inlining, and are not "
                "read. Build with -fprofile-generate, or use `blockfreq record`"
            )
        for function in self.module:
            if self._other_file(function) is not None:
                return f"For {function.name}, {self._explain_missing(function)}"
        return (
            f"{self._path} has none of these functions, so it seems to come from another program. "
            "Make one for this program with `blockfreq record SOURCE -o PROFILE -- ARGS`"
        )

    def resembling(self, name: str, functions: Sequence[Function]) -> list[Function]:
        """Return those with the record's hash, if it has branches."""
        hashes = {record.hash for record in self._records.find(name) if len(record.counters) > 1}
        plans = ((f, Instrumentation(f.read_body(), False)) for f in functions if hashes)
        return [function for function, plan in plans if not hashes.isdisjoint(plan.hashes())]

    def _plan(
        self, function: Function, body: Body, records: Sequence[Record]
    ) -> tuple[Instrumentation, Record | None]:
        """Return how a function is instrumented, and the record that has its hash."""
        plan = Instrumentation(
            self._baselines.view(function, body), "presplitcoroutine" in function.attributes
        )
        by_hash = {record.hash: record for record in reversed(records)}
        return plan, next((by_hash[each] for each in plan.hashes() if each in by_hash), None)

    def _find(self, function: Function) -> list[Record]:
        records = find_records(self._records, self._file, function)
        return [record for record in records if not record.is_context_sensitive]

    def _explain_missing(self, function: Function) -> str:
        other = self._other_file(function)
        if other is None:
            return "the profile has no record of it"
        return (
            f"the profile has it as a static function of {other!r}, and this IR was compiled as "
            f"{self._file!r}. Spell the source's path as the instrumented build did"
        )

    def _other_file(self, function: Function) -> str | None:
        """Return the path of a file of our name, in which the profile has this static function."""
        if not function.is_local:
            return None
        files = namesakes(self._records, self._file)
        symbol = without_build_suffixes(profile_symbol(function))
        return next((path for path in files if path != self._file and symbol in files[path]), None)

    def _name_targets(self, site: Site) -> list[tuple[str, int]]:
        """Targets that were not instrumented have no name, and are left out."""
        named = [(self._records.name_of(hashed), count) for hashed, count in hottest_first(site)]
        return [(self._local_name(name), count) for name, count in named if name and count]

    def _local_name(self, name: str) -> str:
        """Return the bare symbol for a static function of this module, and other names whole."""
        file, symbol = split_name(name)
        return symbol if file == self._file else name
