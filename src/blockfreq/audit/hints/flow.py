"""Following the condition of a test back to the hints that it comes from.

LLVM lowers `llvm.expect` first of all: before it inlines, and before it keeps variables in
registers. So a hint that a function returns, or that passes through a variable, is dropped. We
follow a condition through those too, to count the test that such a hint was meant for.

Only straight chains are followed: casts, comparisons with a constant, `xor`, a variable that is
stored once, and calls of functions that return a hint.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Instruction, Kind, Op, Value
from blockfreq.predict.expect import HINT_PREFIX

CASTS = (Op.ZEXT, Op.SEXT, Op.TRUNC, Op.FREEZE)
MAX_CHAIN = 32


class Belief(NamedTuple):
    """What a hint says of a value."""

    expected: int | None  # None if we cannot tell
    probability: float | None = None  # if it is stated


class Source(NamedTuple):
    """A hint that a value comes from."""

    call: int  # of `llvm.expect`, or of a function that returns a hint
    belief: Belief  # about that value
    is_stored: bool  # it passes through a variable


class ValueFlow:
    """One function's values. `wrappers` has what each function that returns a hint believes."""

    def __init__(self, body: Body, wrappers: Mapping[str, Belief]) -> None:
        self.body = body
        self.wrappers = wrappers
        calls = body.find_opcodes(Op.CALL, Op.INVOKE)
        self.callees = {call: body.callee_name(call) for call in calls}
        self.expects = [c for c, name in self.callees.items() if name.startswith(HINT_PREFIX)]

    def is_expect(self, instruction: int) -> bool:
        return self.callees.get(instruction, "").startswith(HINT_PREFIX)

    def chain(self, value: Value) -> Iterator[tuple[Value, Instruction | None]]:
        """Yield a value and those that it is made from, each with the instruction that gives it."""
        for _ in range(MAX_CHAIN):
            if value.kind != Kind.INSTRUCTION:
                yield value, None
                return
            step = self.body.decode(value.index)
            yield value, step
            if step.opcode == Op.LOAD and len(stored := self.stored(step.operands[0])) == 1:
                value = stored[0]
            elif (
                step.opcode in CASTS
                or (step.opcode in (Op.ICMP, Op.XOR) and step.operands[1].kind == Kind.INTEGER)
                or (step.operands and self.is_expect(value.index))
                or (len(step.operands) == 1 and self.callees.get(value.index) in self.wrappers)
            ):
                value = step.operands[0]
            else:
                return

    def sources(self, user: int) -> Iterator[Source]:
        """Yield the hints behind the first operand of a test or a `ret`, the nearest first."""
        steps: list[Instruction] = []
        for operand in self.body.decode(user).operands[:1]:
            for value, step in self.chain(operand):
                if step is None:
                    return
                is_stored = any(earlier.opcode == Op.LOAD for earlier in steps)
                belief = self.wrappers.get(self.callees.get(value.index, ""))
                if found := belief or (self.is_expect(value.index) and belief_of(step)):
                    expected = _replay(steps, found.expected)
                    yield Source(value.index, found._replace(expected=expected), is_stored)
                if belief is not None:
                    return
                steps.append(step)

    def comes_from_parameter(self, user: int) -> bool:
        """Tell whether a first operand is a parameter's truth, and no comparison of its value."""
        *steps, (last, _) = self.chain(self.body.decode(user).operands[0])
        compares = [step for _, step in steps if step is not None and step.opcode == Op.ICMP]
        return last.kind == Kind.ARGUMENT and all(
            step.predicate == "ne" and not step.operands[1].number for step in compares
        )

    def first_block(self, test: int) -> int:
        """Return the block in which a test's condition starts: `a && b` as a value spans three."""
        body, block = self.body, self.body.block_of(test)
        for value, step in self.chain(body.decode(test).operands[0]):
            if step is not None and step.opcode == Op.LOAD:
                break
            if step is not None and step.opcode == Op.PHI:
                above = body.cfg.dominators().parent[body.block_of(value.index)]
                return block if above == NONE else min(block, above)
        return block

    def stored(self, address: Value) -> list[Value]:
        """Return all that is stored at an address, if that is a local variable."""
        is_variable = (
            address.kind == Kind.INSTRUCTION and self.body.opcode[address.index] == Op.ALLOCA
        )
        return list(self._stores.get(address.index, {}).values()) if is_variable else []

    def reaching_stores(self, load: int) -> Iterator[Value]:
        """Yield the stored values that a load of a local variable may see."""
        body, address = self.body, self.body.decode(load).operands[0]
        stores = self._stores[address.index] if self.stored(address) else {}
        last_in = {body.block_of(store): store for store in stores}
        block = body.block_of(load)
        if earlier := [s for s in stores if body.first_instruction[block] <= s < load]:
            yield stores[earlier[-1]]
            return
        pending = list(body.cfg.predecessors().of(block)) if stores else []
        seen = set(pending)
        for block in pending:
            if block in last_in:
                yield stores[last_in[block]]
            else:
                pending += (before := set(body.cfg.predecessors().of(block)) - seen)
                seen |= before

    @cached_property
    def _stores(self) -> dict[int, dict[int, Value]]:
        """By the instruction that gives an address, the value of each store to it."""
        stores: dict[int, dict[int, Value]] = defaultdict(dict)
        for index in self.body.find_opcodes(Op.STORE):
            value, address = self.body.decode(index).operands[:2]
            if address.kind == Kind.INSTRUCTION:
                stores[address.index][index] = value
        return stores


def belief_of(expect: Instruction) -> Belief:
    """Return the value that a call of `llvm.expect` favours, and the probability that it states.

    A hint with a probability under a half names the value that it does not expect.
    """
    if len(expect.operands) < 2 or expect.operands[1].kind != Kind.INTEGER:
        return Belief(None)
    _, value, *stated = expect.operands
    number = _number(value)
    if not stated:
        return Belief(number)
    if stated[0].real >= 0.5:
        return Belief(number, stated[0].real)
    return Belief(1 - number if number in (0, 1) else None, 1 - stated[0].real)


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
