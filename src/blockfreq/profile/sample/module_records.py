"""Which record serves which function of a module.

The sampled binary may have inlined a call that this IR still makes. Those samples belong to the
callee, so they are merged into its own record, as by `opt -disable-sample-loader-inlining`. They
may hold further such calls, so functions go top-down. What comes after a function's turn is lost.

This matches `runOnModule` and `promoteMergeNotInlinedContextSamples` in LLVM 22's
SampleProfile.cpp.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from mypy_extensions import i64

from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location
from blockfreq.ir.module import Function, Module
from blockfreq.profile.sample.call_order import top_down_order
from blockfreq.profile.sample.contents import Contents
from blockfreq.profile.sample.records import FunctionSamples
from blockfreq.profile.sample.sites import Locator, first_line, is_call

# The bits of a flow-sensitive discriminator that exist before the back end adds its own.
_BASE_BITS: Final = 0xFF


@final
class ModuleRecords:
    """A profile's records for one module. The profile itself is never changed.

    `location_maps` are those of stale records, by key. LLVM passes over a function whose record
    `is_rejected`, with all that was inlined into it.
    """

    def __init__(
        self,
        contents: Contents,
        module: Module,
        eligible: list[Function],
        locator: Locator,
        location_maps: dict[str, dict[int, int]],
        is_rejected: Callable[[Function, FunctionSamples], bool],
    ) -> None:
        self._contents = contents
        self._module = module
        self._locator = locator
        self._spelling = locator.spelling
        self._location_maps = location_maps
        self._is_rejected = is_rejected
        self._symbol_map = self._map_symbols()
        self._copies: dict[str, FunctionSamples] = {}  # by key: the records that we may change
        self._finished: set[Function] = set()
        # LLVM remembers which calls lay in inlined code that had no record. It holds to that even
        # if a recursive function then gains the record from a copy of itself.
        self.cached_misses: dict[Function, set[Location]] = {}
        self._callee_keys = {self._spelling.callee_key(function.name) for function in module}
        if contents.contexts:
            self._resolve_contexts(eligible)
        elif any(self._inlines_our_functions(self.of(function)) for function in eligible):
            self._merge_inlinees(eligible)

    def of(self, function: Function) -> FunctionSamples | None:
        """Return a function's record, with all that its callers have given it."""
        key = self._spelling.function_key(function)
        if key in self._copies:
            return self._copies[key]
        record = self._contents.functions.get(key)
        needs_copy = self._contents.is_flow_sensitive or bool(self._location_maps)
        return self._private_record(function) if record is not None and needs_copy else record

    def is_shadowed(self, function: Function) -> bool:
        """Tell whether it has lost its suffix to a name that another function claims too."""
        if self._symbol_map.get(self._spelling.function_key(function)) is function:
            return False
        return self._spelling.key(function.name) not in self._contents.callers

    def _map_symbols(self) -> dict[str, Function | None]:
        """Return the function behind each key, or None where several have an equal claim.

        Between `f` and `f.1`, LLVM goes by the order of a hash table: `f` wins, or neither does.
        """
        functions: dict[str, Function | None] = {}
        for function in self._module.symbols.values():
            if "." in function.name:
                key = self._spelling.function_key(function)
                functions[key] = None if key in functions else function
        for function in self._module.symbols.values():
            functions[self._spelling.key(function.name)] = function
        return functions

    def _private_record(self, function: Function) -> FunctionSamples:
        key = self._spelling.function_key(function)
        if key not in self._copies:
            copy = FunctionSamples(key)
            if key in self._contents.functions:
                mask = _BASE_BITS if self._contents.is_flow_sensitive else None
                copy.merge(self._contents.functions[key], None, mask)
                if self._location_maps:
                    for record in copy.with_inlined():
                        record.location_map = self._location_maps.get(record.name)
            self._copies.setdefault(key, copy)  # only once it is whole, and only one thread's
        return self._copies[key]

    def _resolve_contexts(self, eligible: list[Function]) -> None:
        from blockfreq.profile.sample.contexts import resolve_contexts

        functions = {self._spelling.function_key(function): function for function in eligible}
        self._copies = resolve_contexts(
            self._contents, self._locator, functions, self._location_maps
        )

    def _inlines_our_functions(self, function: FunctionSamples | None) -> bool:
        if function is None or not function.callees or not function.total:
            return False
        return any(copy.name in self._callee_keys for copy in function.with_inlined()[1:])

    def _merge_inlinees(self, eligible: list[Function]) -> None:
        records = self._contents.functions
        if self._contents.is_indexed:
            wanted = map(self._spelling.function_key, self._module.symbols.values())
            records = {key: records[key] for key in wanted if key in records}
        keys = map(self._spelling.function_key, eligible)
        waiting = set(eligible)
        for key in top_down_order(records.values(), keys, self._spelling.is_hashed):
            caller = self._symbol_map.get(key)
            if caller is not None and caller in waiting:
                waiting.remove(caller)
                record = self.of(caller)
                if record and self._inlines_our_functions(record) and self._applies(caller, record):
                    for callee, copy in self._calls_not_inlined(caller):
                        self._merge_inlinee(copy, callee)
                self._finished.add(caller)

    def _applies(self, function: Function, record: FunctionSamples) -> bool:
        if self._locator.has_probes:
            return not self._is_rejected(function, record)
        return first_line(function) != 0

    def _merge_inlinee(self, copy: FunctionSamples, callee: Function) -> None:
        """Add an inlined copy to its callee's record, once: passes can duplicate a call.

        A head count marks a copy that has been merged.
        """
        if not copy.head and not copy.is_duplicate:
            copy.head = copy.estimate_head()
            if copy.head and callee not in self._finished:
                self._private_record(callee).merge(copy)

    def _calls_not_inlined(self, caller: Function) -> list[tuple[Function, FunctionSamples]]:
        function = self._private_record(caller)
        body = caller.read_body()
        calls = []
        for call in range(len(body.opcode)):
            if not is_call(i64(body.opcode[call])):
                continue
            callee = self._module.symbols.get(body.callee_name(call))
            if callee is None or callee.is_declaration:
                continue
            # With probes, `inlineHotFunctionsWithPriority` runs, which passes over such calls.
            if self._locator.has_probes and (callee is caller or not callee.read_subprogram()):
                continue
            location = body.location(call)
            record = None if location is None else self._locator.record(function, location)
            if location is not None and record is not None:
                copy = self._locator.inlined_copy(record, self._locator.site(location), callee.name)
                if copy is not None and body.is_direct(call):
                    calls.append((callee, copy))
        if any(callee is caller for callee, _ in calls):
            self.cached_misses[caller] = self._calls_without_record(body, function)
        return calls

    def _calls_without_record(self, body: Body, function: FunctionSamples) -> set[Location]:
        locations = [
            body.location(call)
            for call in range(len(body.opcode))
            if is_call(i64(body.opcode[call])) and not body.callee_name(call).startswith("llvm.")
        ]
        return {at for at in locations if at and self._locator.record(function, at) is None}
