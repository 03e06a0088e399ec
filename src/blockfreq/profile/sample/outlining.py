"""Which record serves which function, once calls that are no longer inlined have had their due.

The sampled binary may have inlined a call that this IR still makes. Those samples belong to the
callee, so they are added to its own record, as `opt -disable-sample-loader-inlining` does. They
may hold further such calls, so callers go first. What comes after a function's turn is lost.
"""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64

from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location
from blockfreq.ir.module import Function, Module
from blockfreq.profile.sample.call_order import callers_first
from blockfreq.profile.sample.contents import Contents
from blockfreq.profile.sample.records import FunctionSamples
from blockfreq.profile.sample.sites import Locator, first_line, is_call

# The bits of a flow-sensitive discriminator that exist before the back end adds its own.
_BASE_BITS: Final = 0xFF


@final
class ModuleRecords:
    """A profile's records for one module. The profile itself is never changed."""

    def __init__(
        self, contents: Contents, module: Module, eligible: list[Function], locator: Locator
    ) -> None:
        self._contents = contents
        self._module = module
        self._locator = locator
        self._spelling = contents.spelling
        self._owners = self._find_owners()
        self._copies: dict[str, FunctionSamples] = {}  # by key: the records that we may change
        self._finished: set[Function] = set()
        # LLVM remembers which calls lay in inlined code that had no record. It holds to that even
        # if a recursive function then gains the record from a copy of itself.
        self.overlooked: dict[Function, set[Location]] = {}
        self._callee_keys = {self._spelling.callee_key(function.name) for function in module}
        self._mentioned: set[str] | None = None
        if any(self._inlines_our_functions(self.of(function)) for function in eligible):
            self._hand_down(eligible)

    def of(self, function: Function) -> FunctionSamples | None:
        key = self._spelling.function_key(function)
        if key in self._copies:
            return self._copies[key]
        record = self._contents.functions.get(key)
        needs_masking = record is not None and self._contents.is_flow_sensitive
        return self._private_record(function) if needs_masking else record

    def is_shadowed(self, function: Function) -> bool:
        """Tell whether it has lost its suffix to a name that another function claims too."""
        if self._owners.get(self._spelling.function_key(function)) is function:
            return False
        return not self.is_mentioned(self._spelling.key(function.name))

    def is_mentioned(self, key: str) -> bool:
        """Tell whether the profile has this name anywhere, be it only as a call's target."""
        if self._mentioned is None:
            mentioned: set[str] = set()
            for function in self._contents.functions.values():
                for record in function.with_inlined():
                    mentioned.add(record.name)
                    mentioned.update(*record.targets.values())
            self._mentioned = mentioned
        return key in self._mentioned

    def _find_owners(self) -> dict[str, Function | None]:
        """Return the function behind each key, or None where several have an equal claim.

        Between `f` and `f.1`, LLVM goes by the order of a hash table: `f` wins, or neither does.
        """
        owners: dict[str, Function | None] = {}
        for function in self._module.symbols.values():
            if "." in function.name:
                key = self._spelling.function_key(function)
                owners[key] = None if key in owners else function
        for function in self._module.symbols.values():
            owners[self._spelling.key(function.name)] = function
        return owners

    def _private_record(self, function: Function) -> FunctionSamples:
        key = self._spelling.function_key(function)
        if key not in self._copies:
            copy = FunctionSamples(key)
            if key in self._contents.functions:
                mask = _BASE_BITS if self._contents.is_flow_sensitive else None
                copy.absorb(self._contents.functions[key], None, mask)
            self._copies.setdefault(key, copy)  # only once it is whole, and only one thread's
        return self._copies[key]

    def _inlines_our_functions(self, function: FunctionSamples | None) -> bool:
        if function is None or not function.callees or not function.total:
            return False
        return any(copy.name in self._callee_keys for copy in function.with_inlined()[1:])

    def _hand_down(self, eligible: list[Function]) -> None:
        records = self._contents.functions
        if self._contents.is_indexed:
            wanted = map(self._spelling.function_key, self._module.symbols.values())
            records = {key: records[key] for key in wanted if key in records}
        keys = map(self._spelling.function_key, eligible)
        waiting = set(eligible)
        for key in callers_first(records.values(), keys, self._spelling.is_hashed):
            caller = self._owners.get(key)
            if caller is not None and caller in waiting:
                waiting.remove(caller)
                if self._inlines_our_functions(self.of(caller)) and first_line(caller):
                    for callee, copy in self._calls_not_inlined(caller):
                        self._hand_over(copy, callee)
                self._finished.add(caller)

    def _hand_over(self, copy: FunctionSamples, callee: Function) -> None:
        """A head count marks a copy that was handed over, since passes can duplicate a call."""
        if not copy.head and not copy.is_duplicate:
            copy.head = copy.estimate_entries()
            if copy.head and callee not in self._finished:
                self._private_record(callee).absorb(copy)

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
            location = body.location(call)
            record = None if location is None else self._locator.record(function, location)
            if location is not None and record is not None:
                copy = self._locator.inlined_copy(record, self._locator.site(location), callee.name)
                if copy is not None and body.is_direct(call):
                    calls.append((callee, copy))
        if any(callee is caller for callee, _ in calls):
            self.overlooked[caller] = self._calls_without_record(body, function)
        return calls

    def _calls_without_record(self, body: Body, function: FunctionSamples) -> set[Location]:
        locations = [
            body.location(call)
            for call in range(len(body.opcode))
            if is_call(i64(body.opcode[call])) and not body.callee_name(call).startswith("llvm.")
        ]
        return {at for at in locations if at and self._locator.record(function, at) is None}
