"""Counting a function's branches by interpreting it on random values, for tests with no profile.

Weights that are merely made up are often impossible: they take a case that an earlier test has
ruled out, or leave a loop of four trips after twenty. A pass that proves as much would be blamed.
Counts of runs hold no such contradiction.

Integers are exact, and pointers are small numbers. Arguments, results of calls and fresh memory are
drawn from the numbers that the function mentions, so that its tests go both ways. Any other
instruction gives a random result that depends only on its operands.

Known flaw: what attributes, metadata and intrinsics say of a value is not heeded.
"""

from __future__ import annotations

import operator
import random
from collections import Counter
from collections.abc import Callable, Hashable
from itertools import accumulate

from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Instruction, Kind, Op, Type, Value, as_signed

_RUNS = 200
_KINDS_OF_RUN = 3  # with different odds, so that tests are correlated as in real programs
_MIN_RUNS = 3  # that must have ended, for `_ENOUGH_STEPS` to be enough
_ENOUGH_STEPS = 10_000  # instructions, in all runs
_MAX_STEPS = 25_000
_MAX_STEPS_OF_RUN = 15_000, 300  # before a run has failed to end, and after
_SMALL_NUMBERS = (0, 1, 2, 5, 13, 22, 40, 67, -1)  # which also serve as counts of trips
_ADDRESSES = (0, 0, 0, *range(4096, 4096 + 512, 48))
_POINTER_BITS = 64

_UNSIGNED: dict[int | str, Callable[[int, int], int]] = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.UDIV: operator.floordiv,
    Op.UREM: operator.mod,
    Op.SHL: lambda number, by: number << by % 256,
    Op.LSHR: operator.rshift,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    "eq": operator.eq,
    "ne": operator.ne,
    "ult": operator.lt,
    "ule": operator.le,
    "ugt": operator.gt,
    "uge": operator.ge,
}
_SIGNED: dict[int | str, Callable[[int, int], int]] = {
    Op.SDIV: lambda left, right: abs(left) // abs(right) * (-1 if left * right < 0 else 1),
    Op.SREM: lambda left, right: abs(left) % abs(right) * (-1 if left < 0 else 1),
    Op.ASHR: lambda number, by: number >> abs(by),
    "slt": operator.lt,
    "sle": operator.le,
    "sgt": operator.gt,
    "sge": operator.ge,
}
_COPIES = (Op.TRUNC, Op.ZEXT, Op.FREEZE, Op.BITCAST, Op.PTRTOINT, Op.INTTOPTR, Op.ADDRSPACECAST)


class _UndefinedError(Exception):
    """A run did what no program may, such as reaching `unreachable`."""


def count_random_runs(body: Body) -> tuple[int, Counter[tuple[int, int]]]:
    """Return how many runs ended, and what they took, by branch or select and its slot.

    The result is the same on every call.
    """
    interpreter = _Interpreter(body)
    runs, counts, limit = 0, Counter[tuple[int, int]](), _MAX_STEPS_OF_RUN[0]
    while runs < _RUNS and interpreter.steps < (_MAX_STEPS if runs < _MIN_RUNS else _ENOUGH_STEPS):
        started = interpreter.steps
        try:
            taken = interpreter.run(started + limit)
        except (_UndefinedError, ZeroDivisionError):
            continue
        if taken is None:
            interpreter.steps = started + _MAX_STEPS_OF_RUN[1]  # so that others still get to run
            limit = _MAX_STEPS_OF_RUN[1]
        else:
            runs += 1
            counts.update(taken)
    return runs, counts


class _Interpreter:
    """Runs one function. A value is an integer of any size, which each use cuts to its width."""

    def __init__(self, body: Body) -> None:
        self.steps = 0
        self._body = body
        self._random = random.Random(0)
        self._decoded = [body.decode(at) for at in range(len(body.opcode))]
        self._needed: list[list[int]] = [[] for _ in range(body.cfg.block_count)]  # by block
        mentioned = set(_SMALL_NUMBERS)
        for at in sorted(self._slice()):
            self._needed[body.block_of(at)].append(at)
            decoded = self._decoded[at]
            numbers = [each.number for each in decoded.operands if each.kind == Kind.INTEGER]
            is_bound = decoded.predicate not in ("", "eq", "ne")
            mentioned.update(numbers, (n + off for n in numbers for off in (-1, 1) if is_bound))
        self._numbers = sorted(mentioned)
        self._kind = 0
        self._odds: dict[Hashable, list[float]] = {}  # cumulative, of each number
        self._values: dict[Hashable, int] = {}  # by instruction, or by what else tells them apart
        self._memory: dict[Hashable, int] = {}
        self._taken: list[tuple[int, int]] = []

    def run(self, last_step: int) -> list[tuple[int, int]] | None:
        """Return each branch or select that a run passes, with its slot, or None if it goes on."""
        body, cfg = self._body, self._body.cfg
        self._values, self._memory, self._taken = {}, {}, []
        self._kind = self._random.randrange(_KINDS_OF_RUN)
        previous = block = 0
        while self.steps < last_step:
            *needed, branch = self._needed[block]
            self.steps += len(needed) + 1
            phis = [at for at in needed if self._decoded[at].incoming is not None]
            self._values.update([(at, self._phi(self._decoded[at], previous)) for at in phis])
            for at in needed[len(phis) :]:
                self._values[at] = self._evaluate(at, self._decoded[at])
            if body.opcode[body.first_instruction[block]] == Op.UNREACHABLE:
                raise _UndefinedError
            if not cfg.out_degree(block):
                return self._taken
            slot = self._successor(branch, cfg.out_degree(block))
            self._taken.append((branch, slot))
            previous, block = block, cfg.target[cfg.first_edge[block] + slot]
        return None

    def _slice(self) -> set[int]:
        """Return the instructions that can decide a branch or a select, and all terminators."""
        decoded = list(enumerate(self._decoded))
        pending = [at for at, each in decoded if _decides(each)]
        writers = [at for at, each in decoded if each.opcode in (Op.STORE, Op.CALL)]
        found = set()
        while pending:
            at = pending.pop()
            if at not in found:
                found.add(at)
                each = self._decoded[at]
                if each.opcode != Op.RET:
                    pending += [v.index for v in each.operands if v.kind == Kind.INSTRUCTION]
                if each.opcode == Op.LOAD:
                    pending, writers = pending + writers, []
        return found

    def _successor(self, branch: int, slots: int) -> int:
        decoded = self._decoded[branch]
        if decoded.opcode == Op.BR:
            return 0 if slots == 1 or self._read(decoded.operands[0]) else 1
        if decoded.opcode == Op.SWITCH:
            tested, *cases = map(self._read, decoded.operands)
            return cases.index(tested) + 1 if tested in cases else 0
        if decoded.opcode == Op.INDIRECTBR:
            return self._draw(branch) % slots
        self._values[branch] = self._evaluate(branch, decoded)  # a call, which never unwinds
        return 0

    def _phi(self, phi: Instruction, previous: int) -> int:
        assert phi.incoming is not None
        return self._read(phi.operands[phi.incoming.index(previous)])

    def _evaluate(self, at: int, decoded: Instruction) -> int:
        opcode, operands = decoded.opcode, decoded.operands
        numbers = [self._read(operand) for operand in operands]
        if not operands or operands[0].type != Type.VECTOR:
            operation = decoded.predicate if opcode == Op.ICMP else opcode
            if operation in _UNSIGNED:
                return _UNSIGNED[operation](*numbers)
            if operation in _SIGNED:
                return _SIGNED[operation](*map(as_signed, numbers, map(_width, operands)))
            if opcode == Op.SELECT:
                self._taken.append((at, 1 - numbers[0]))
                return numbers[2 - numbers[0]]
        if opcode in _COPIES or _callee(decoded).startswith("llvm.expect"):
            return numbers[0]
        if opcode in (Op.SEXT, Op.GETELEMENTPTR):  # as if each element were a byte
            return sum(map(as_signed, numbers, map(_width, operands)))
        if opcode == Op.ALLOCA:
            return (at + 1) << 32
        if opcode == Op.STORE:
            self._memory[numbers[1]] = numbers[0]
            return 0
        if opcode == Op.LOAD:
            return self._recall(self._memory, numbers[0], at)
        if _callee(decoded) == "llvm.assume" and not numbers[0]:
            raise _UndefinedError
        if decoded.callee is not None and not _callee(decoded).startswith("llvm."):
            self._memory.clear()
            return self._draw(at)
        key = opcode, decoded.predicate, _callee(decoded), *numbers
        return self._recall(self._values, key, at)

    def _recall(self, known: dict[Hashable, int], key: Hashable, source: int) -> int:
        if key not in known:
            known[key] = self._draw(source)
        return known[key]

    def _read(self, value: Value) -> int:
        """Return an operand as an unsigned number."""
        if value.kind == Kind.INSTRUCTION:
            number = self._values.get(value.index, 0)
        elif value.kind in (Kind.INTEGER, Kind.NULL):
            number = value.number
        else:
            key = value.kind, value.index, value.text, value.real
            if key not in self._values:
                self._values[key] = self._unknown(value, key)
            number = self._values[key]
        return number & ((1 << _width(value)) - 1)

    def _unknown(self, value: Value, source: Hashable) -> int:
        if value.kind == Kind.GLOBAL:
            return self._random.getrandbits(48)
        if value.type == Type.POINTER:
            return self._random.choice(_ADDRESSES)
        return self._draw(source)

    def _draw(self, source: Hashable) -> int:
        """Return a random number, by odds that are the source's own for this kind of run."""
        key = source, self._kind
        if key not in self._odds:
            odds = (self._random.random() ** 5 + 0.02 for _ in self._numbers)
            self._odds[key] = list(accumulate(odds))
        return self._random.choices(self._numbers, cum_weights=self._odds[key])[0]


def _decides(decoded: Instruction) -> bool:
    is_choice = decoded.opcode <= Op.LAST_TERMINATOR or decoded.opcode == Op.SELECT
    return is_choice or _callee(decoded) == "llvm.assume"


def _callee(decoded: Instruction) -> str:
    return "" if decoded.callee is None else decoded.callee.text


def _width(value: Value) -> int:
    return value.bits if value.type == Type.INTEGER else _POINTER_BITS
