"""Hints that never weigh a branch, and the branches that they were meant for.

LLVM lowers `llvm.expect` first of all: before it inlines, and before it keeps variables in
registers. So a hint that a wrapper returns, or that passes through a variable, is dropped. We
follow each branch's condition back through those, to tell the user which test lost its hint and
which way that hint pointed.

Only straight chains are followed: casts, comparisons with a constant, `xor`, a variable that is
stored once, and calls of wrappers. A hint that is lost in another way is reported where it stands.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from blockfreq.audit.finding import Finding, finding_at
from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location
from blockfreq.ir.demangle import demangle
from blockfreq.ir.instructions import Instruction, Kind, Op, Value
from blockfreq.ir.module import Function, Module
from blockfreq.predict.expect import HINT_PREFIX, lower_hints
from blockfreq.source.locations import nearest_location
from blockfreq.source.ownership import is_library
from blockfreq.support.formatting import format_share

CODES = {"hint-lost": "a hint reaches no branch, so it has no effect"}

_CASTS = (Op.ZEXT, Op.SEXT, Op.TRUNC, Op.FREEZE)
_LONGEST_CHAIN = 32
_CONFIDENCE = 2000 / 2001  # of a hint that states no probability


class LostHint(NamedTuple):
    function: Function
    body: Body
    instruction: int  # the test that it was meant for, or else the hint itself
    wrapper: str | None  # the function that returned it
    expected_slot: int | None  # of a two-way branch, where the hint's direction is known
    confidence: float = _CONFIDENCE  # the probability that it gives to that slot

    @property
    def location(self) -> Location | None:
        return nearest_location(self.function, self.body, self.instruction)

    @property
    def remedy(self) -> str:
        if self.wrapper is None:
            return "Write the hint around the whole condition, in the test itself"
        return f"Make {demangle(self.wrapper, parameters=False)} a macro"

    def weights(self, expected_slot: int) -> list[float]:
        weights = [self.confidence, 1 - self.confidence]
        return weights[::-1] if expected_slot else weights

    def finding(self, cost: float, guessed: float | None) -> Finding:
        """`guessed` is the probability that LLVM gives instead to the way that the hint expects."""
        if self.wrapper is None:
            cause = "This hint reaches no branch: LLVM drops one that is not tested on the spot"
        else:
            cause = (
                f"The hint in {demangle(self.wrapper, parameters=False)} reaches no branch: LLVM "
                "lowers hints before it inlines, so the callers' tests are left to its guess"
            )
        if guessed is not None:
            rare, instead = format_share(1 - self.confidence), format_share(1 - guessed)
            cause += f". The unlikely way gets {instead}, where the hint says {rare}"
        message = f"{cause}. {self.remedy}."
        return finding_at(self.function, self.body, "hint-lost", self.instruction, message, cost)


class _Source(NamedTuple):
    """The lost hint that a value comes from."""

    call: int  # of `llvm.expect` or of a wrapper
    wrapper: str | None
    expected: int | None  # what the value is if the hint holds
    confidence: float


def find_lost_hints(module: Module) -> list[LostHint]:
    """Return those of the module itself, or those of its source if we compiled it."""
    if module.origin is not None:
        if module.origin.front_end is None:
            return []
        from blockfreq.ir.text.reader import TextModule

        origin = module.origin
        module = TextModule(module.origin.front_end, module.path)
        module.origin = origin
    if not any(name.startswith(HINT_PREFIX) for name in module.symbols):
        return []
    wrappers: dict[str, _Source] = {}  # what each returns
    tracers = _find_wrappers(module, wrappers)
    lost = [hint for tracer in tracers.values() for hint in tracer.lost_hints()]
    called = {tracer.body.callee_name(c) for tracer in tracers.values() for c in tracer.wrapped()}
    lost += [tracers[name].own_hint() for name in wrappers if name not in called]
    return [hint for hint in lost if hint.location is None or not is_library(hint.location)]


def _find_wrappers(module: Module, wrappers: dict[str, _Source]) -> dict[str, _Tracer]:
    """Fill `wrappers`, and return a tracer for each function that has hints or calls a wrapper."""
    callers: dict[str, list[Function]] = defaultdict(list)
    for function in module:
        for callee in dict.fromkeys(_callees(function.read_body()).values()):
            callers[HINT_PREFIX if callee.startswith(HINT_PREFIX) else callee].append(function)
    tracers: dict[str, _Tracer] = {}
    pending = list(callers[HINT_PREFIX])
    for function in pending:  # which grows by the callers of each wrapper
        if function.name not in tracers:
            tracers[function.name] = _Tracer(function, wrappers)
        returned = tracers[function.name].returned()
        if returned is not None and function.name not in wrappers:
            wrappers[function.name] = returned
            pending += callers[function.name]
    return tracers


def _callees(body: Body) -> dict[int, str]:
    calls = (i for i in range(len(body.opcode)) if body.opcode[i] in (Op.CALL, Op.INVOKE))
    return {call: body.callee_name(call) for call in calls}


class _Tracer:
    """Follows the values of one function back to its lost hints and its calls of wrappers."""

    def __init__(self, function: Function, wrappers: dict[str, _Source]) -> None:
        self.function = function
        self.body = function.read_body()
        self._wrappers = wrappers
        self._callees = _callees(self.body)
        self._lost = {
            hint: None
            for hint, reached in lower_hints(self.body).reached.items()
            if not reached and not self.body.decode(hint).operands[0].is_constant()
        }

    def wrapped(self) -> list[int]:
        return [call for call, callee in self._callees.items() if callee in self._wrappers]

    def returned(self) -> _Source | None:
        return next((source for _, source in self._uses(Op.RET)), None)

    def own_hint(self) -> LostHint:
        """Return the hint of a wrapper that nothing here calls."""
        source = self.returned()
        assert source is not None
        return LostHint(self.function, self.body, source.call, self.function.name, None)

    def lost_hints(self) -> Iterator[LostHint]:
        body = self.body
        explained = set()
        for user, source in self._uses(Op.BR, Op.SWITCH, Op.SELECT, Op.RET):
            explained.add(source.call)
            if body.opcode[user] != Op.RET:
                is_known = body.opcode[user] == Op.BR and source.expected is not None
                slot = (0 if source.expected else 1) if is_known else None
                yield LostHint(self.function, body, user, source.wrapper, slot, source.confidence)
        for call in [*self._lost, *self.wrapped()]:
            if call not in explained:
                wrapper = None if call in self._lost else self._callees[call]
                yield LostHint(self.function, body, call, wrapper, None)

    def _uses(self, *opcodes: int) -> Iterator[tuple[int, _Source]]:
        """Yield each such instruction whose first operand comes from a lost hint."""
        if not self._lost and not self.wrapped():
            return
        for user in range(len(self.body.opcode)):
            if self.body.opcode[user] in opcodes:
                operands = self.body.decode(user).operands
                source = self._trace(operands[0]) if operands else None
                if source is not None:
                    yield user, source

    def _trace(self, value: Value) -> _Source | None:
        steps: list[Instruction] = []
        while value.kind == Kind.INSTRUCTION and len(steps) < _LONGEST_CHAIN:
            index = value.index
            step = self.body.decode(index)
            if index in self._lost:
                return _Source(index, None, _replay(steps, _expected(step)), _confidence(step))
            if (callee := self._callees.get(index)) in self._wrappers:
                inner = self._wrappers[callee]
                return _Source(index, callee, _replay(steps, inner.expected), inner.confidence)
            steps.append(step)
            if step.opcode == Op.LOAD and len(stored := self._stored(step.operands[0])) == 1:
                value = stored[0]
            elif step.opcode in _CASTS or (
                step.opcode in (Op.ICMP, Op.XOR) and step.operands[1].kind == Kind.INTEGER
            ):
                value = step.operands[0]
            else:
                break
        return None

    def _stored(self, address: Value) -> list[Value]:
        is_variable = (
            address.kind == Kind.INSTRUCTION and self.body.opcode[address.index] == Op.ALLOCA
        )
        return self._stores.get(address.index, []) if is_variable else []

    @cached_property
    def _stores(self) -> dict[int, list[Value]]:
        """By the instruction that gives an address, the values that are stored there."""
        stores = defaultdict(list)
        for index in range(len(self.body.opcode)):
            if self.body.opcode[index] == Op.STORE:
                value, address = self.body.decode(index).operands[:2]
                if address.kind == Kind.INSTRUCTION:
                    stores[address.index].append(value)
        return stores


def _expected(hint: Instruction) -> int | None:
    """A hint with a probability of a half or less names the value that it does not expect."""
    _, value, *probability = hint.operands
    if value.kind != Kind.INTEGER or (probability and probability[0].real == 0.5):
        return None
    number = _number(value)
    if probability and probability[0].real < 0.5:
        return 1 - number if number in (0, 1) else None
    return number


def _confidence(hint: Instruction) -> float:
    stated = hint.operands[2:]
    return max(stated[0].real, 1 - stated[0].real) if stated else _CONFIDENCE


def _number(constant: Value) -> int:
    return constant.number & 1 if constant.bits == 1 else constant.number


def _replay(steps: list[Instruction], number: int | None) -> int | None:
    """Return what the steps, last first, make of a small number, or None if we cannot tell."""
    for step in reversed(steps):
        if number is None or (step.opcode == Op.ICMP and step.predicate not in ("eq", "ne")):
            return None
        if step.opcode == Op.ICMP:
            number = int((number == _number(step.operands[1])) == (step.predicate == "eq"))
        elif step.opcode == Op.XOR:
            number ^= _number(step.operands[1])
        elif step.opcode == Op.SEXT and step.operands[0].bits == 1:
            number = -number
    return number
