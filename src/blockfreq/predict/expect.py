"""What LLVM 22's `lower-expect` makes of `llvm.expect` and `llvm.expect.with.probability`.

The pass takes blocks in file order. In each it first weighs the terminator, and then goes through
the instructions from the last to the first, weighing selects and replacing each hint by the value
that it was given. A hint reaches a `br`, `switch` or `select` that tests it directly, or through
one `icmp eq` or `ne` with a constant. A hint on a phi also marks as unlikely the branches that
send an unexpected constant into the phi, which is how `a && b` gets weights on both tests.

So a hint is lost if it is stored, returned, negated or combined, or if its branch is in a later
block. We keep that order of events.

It matches `lowerExpectIntrinsic`, `handleBrSelExpect`, `handleSwitchExpect` and `handlePhiDef` in
Transforms/Scalar/LowerExpectIntrinsic.cpp.
"""

from __future__ import annotations

import math
from typing import Final, NamedTuple, final

from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Instruction, Kind, Op, Value
from blockfreq.ir.view import BodyView

HINT_PREFIX: Final = "llvm.expect."

_LIKELY: Final = 2000
_UNLIKELY: Final = 1
_PROBABILITY_SCALE: Final = 2**31 - 2


class Hints(NamedTuple):
    """The outcome of lowering one function's hints."""

    weights: dict[int, list[int]]  # by block
    select_weights: dict[int, list[int]]  # by `select`
    # By hint call, in file order: the terminators and selects that it weighed. Empty if it is lost.
    reached: dict[int, list[int]]
    body: Body  # with the same ids, and each use of a hint replaced by its argument


def lower_hints(body: Body) -> Hints:
    """Return the weights that a function's hints give. `!prof` is not read."""
    calls: dict[int, Instruction] = {}
    for index in range(len(body.opcode)):
        if body.opcode[index] == Op.CALL and body.callee_name(index).startswith(HINT_PREFIX):
            call = body.decode(index)
            if len(call.operands) >= 2:
                calls[index] = call
    if not calls:
        return Hints({}, {}, {}, body)
    lowering = _Lowering(body, calls)
    for block in range(body.cfg.block_count):
        lowering.visit(block)
    return lowering.hints


@final
class _LoweredBody(BodyView):
    def __init__(self, base: Body) -> None:
        super().__init__(base)
        self.replacement: dict[int, Value] = {}  # by hint that is gone
        self.first_operand: dict[int, Value] = {}  # by instruction that was rewired earlier

    def decode(self, instruction: i64) -> Instruction:
        old = self.base.decode(instruction)
        operands = list(old.operands)
        if instruction in self.first_operand:
            operands[0] = self.first_operand[instruction]
        operands = [self._resolve(operand) for operand in operands]
        return Instruction(old.opcode, operands, old.predicate, old.callee, old.incoming)

    def condition(self, branch: i64) -> i64:
        return _producer(self.decode(branch).operands[0])

    def _resolve(self, value: Value) -> Value:
        passed: set[int] = set()  # dead code may feed a hint to itself
        while _producer(value) in self.replacement and value.index not in passed:
            passed.add(value.index)
            value = self.replacement[value.index]
        for hint in passed:
            self.replacement[hint] = value
        return value


@final
class _Lowering:
    def __init__(self, base: Body, calls: dict[int, Instruction]) -> None:
        self.body = _LoweredBody(base)
        self.calls = calls
        self.hints = Hints({}, {}, {call: [] for call in calls}, self.body)

    def visit(self, block: i64) -> None:
        body = self.body
        last = body.terminator(block)
        if body.opcode[last] == Op.SWITCH:
            self._weigh_switch(block)
        elif self._is_conditional(block):
            self._weigh_test(last, self.hints.weights, block)
        for index in range(last, body.first_instruction[block] - 1, -1):
            if body.opcode[index] == Op.SELECT:
                self._weigh_test(index, self.hints.select_weights, index)
            elif index in self.calls:
                self._weigh_phi_inputs(index)
                body.replacement[index] = body.decode(index).operands[0]

    def _is_conditional(self, block: i64) -> bool:
        body = self.body
        return body.opcode[body.terminator(block)] == Op.BR and body.cfg.out_degree(block) == 2

    def _expected(self, hint: i64) -> int | None:
        """Return the value that a hint expects, unsigned, or None if this is no usable hint."""
        if hint not in self.calls:
            return None
        expected = self.body.decode(hint).operands[1]
        return _unsigned(expected) if expected.kind == Kind.INTEGER else None

    def _probability(self, hint: i64) -> float | None:
        operands = self.calls[hint].operands
        if len(operands) < 3:
            return None
        probability = operands[2].real
        return probability if 0.0 <= probability <= 1.0 else None

    def _weight_pair(self, hint: i64, successors: i64) -> tuple[int, int]:
        """Return the weight of the expected successor, and that of each other one."""
        probability = self._probability(hint)
        if probability is None:
            return _LIKELY, _UNLIKELY
        other = (1.0 - probability) / float(max(1, successors - 1))
        return _weight_of(probability), _weight_of(other)

    def _consume(self, hint: i64, user: i64, weighed: i64) -> None:
        self.body.first_operand[user] = self.body.decode(hint).operands[0]
        self.hints.reached[hint].append(weighed)

    def _weigh_switch(self, block: i64) -> None:
        switch = self.body.terminator(block)
        operands = self.body.decode(switch).operands
        hint = _producer(operands[0])
        expected = self._expected(hint)
        if expected is None:
            return
        likely, unlikely = self._weight_pair(hint, len(operands))
        cases = [_unsigned(case) for case in operands[1:]]
        weights = [unlikely] * len(operands)
        weights[cases.index(expected) + 1 if expected in cases else 0] = likely
        self.hints.weights[block] = weights
        self._consume(hint, switch, switch)

    def _weigh_test(self, test: i64, weights: dict[int, list[int]], key: i64) -> None:
        """Set the weights of a conditional `br` or a `select`, if it tests a hint."""
        body = self.body
        user = test
        hint = body.condition(test)
        compared_to = 0
        tests_equality = False
        if hint != NONE and body.opcode[hint] == Op.ICMP:
            compare = body.decode(hint)
            right = compare.operands[1]
            if compare.predicate not in ("eq", "ne") or right.kind != Kind.INTEGER:
                return
            if right.bits > 64:
                return
            user = hint
            hint = _producer(compare.operands[0])
            compared_to = _unsigned(right)
            tests_equality = compare.predicate == "eq"
        expected = self._expected(hint)
        if expected is not None:
            likely, unlikely = self._weight_pair(hint, 2)
            holds = (expected == compared_to) == tests_equality
            weights[key] = [likely, unlikely] if holds else [unlikely, likely]
            self._consume(hint, user, test)

    def _weigh_phi_inputs(self, hint: i64) -> None:
        expected = self._expected(hint)
        phi, steps = self._trace_to_phi(self.body.decode(hint).operands[0])
        if expected is None or phi == NONE:
            return
        probability = self._probability(hint)
        is_likely = probability is None or probability > 0.5
        likely, unlikely = self._weight_pair(hint, 2)
        if not is_likely:
            likely, unlikely = unlikely, likely
        inputs = self.body.decode(phi)
        for value, source in zip(inputs.operands, inputs.incoming or [], strict=True):
            if value.kind == Kind.INTEGER and (_replay(steps, value) == expected) != is_likely:
                block, slot = self._deciding_edge(source, self.body.block_of(phi))
                if slot != NONE:
                    self.hints.weights[block] = [likely, unlikely] if slot else [unlikely, likely]
                    self.hints.reached[hint].append(self.body.terminator(block))

    def _trace_to_phi(self, value: Value) -> tuple[i64, list[tuple[Instruction, Value]]]:
        """Return the phi behind any extensions and `xor`s, and each of those with its result."""
        steps: dict[int, tuple[Instruction, Value]] = {}
        while value.kind == Kind.INSTRUCTION and value.index not in steps:
            opcode = self.body.opcode[value.index]
            if opcode == Op.PHI:
                return value.index, list(steps.values())[::-1]
            if opcode not in (Op.ZEXT, Op.SEXT, Op.XOR):
                break
            step = self.body.decode(value.index)
            if opcode == Op.XOR and step.operands[1].kind != Kind.INTEGER:
                break
            steps[value.index] = step, value
            value = step.operands[0]
        return NONE, []

    def _deciding_edge(self, source: i64, join: i64) -> tuple[i64, i64]:
        """Return the conditional block and its slot that lead from `source` into `join`."""
        cfg = self.body.cfg
        block = source
        if not self._is_conditional(block):
            predecessors = cfg.predecessors()
            if predecessors.degree(source) != 1:
                return NONE, NONE
            block = predecessors.item[predecessors.first[source]]
            if not self._is_conditional(block):
                return NONE, NONE
        for slot in (1, 0):
            successor = cfg.target[cfg.first_edge[block] + slot]
            if successor == source or (block == source and successor == join):
                return block, slot
        return NONE, NONE


def _producer(value: Value) -> i64:
    return value.index if value.kind == Kind.INSTRUCTION else NONE


def _unsigned(constant: Value) -> int:
    return constant.number & _mask(constant.bits)


def _mask(bits: int) -> int:
    return (1 << bits) - 1


def _weight_of(probability: float) -> int:
    return math.ceil(probability * _PROBABILITY_SCALE + 1.0)


def _replay(steps: list[tuple[Instruction, Value]], constant: Value) -> int:
    """Return the unsigned value that the steps make of a constant."""
    number = _unsigned(constant)
    for step, result in steps:
        bits = int(step.operands[0].bits)
        if step.opcode == Op.XOR:
            number ^= _unsigned(step.operands[1])
        elif step.opcode == Op.SEXT and number > _mask(bits) >> 1:
            number |= _mask(result.bits) ^ _mask(bits)
    return number
