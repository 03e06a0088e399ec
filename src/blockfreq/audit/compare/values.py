"""Describing a value by how it is computed, so that it is known again under another name."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64

from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Instruction, Kind, Op, Type, Value

STACK: Final = "the stack"

# Deeper fingerprints tell more values apart, but change whenever a pass touches any input.
_DEPTH: Final = 4
_MAX_STEPS: Final = 16  # along a chain of casts or addresses; in dead code one can be a cycle

_LOGIC: Final = (Op.AND, Op.OR, Op.SELECT)
_COMMUTATIVE: Final = frozenset({Op.ADD, Op.MUL, Op.AND, Op.OR, Op.XOR, Op.FADD, Op.FMUL})
# Of a predicate and its opposite, the one that stands for both.
_INTEGER_OPPOSITES: Final = {"ne": "eq", "uge": "ult", "ule": "ugt", "sge": "slt", "sle": "sgt"}
_FLOAT_OPPOSITES: Final = {
    "une": "oeq",
    "ule": "ogt",
    "ult": "oge",
    "uge": "olt",
    "ugt": "ole",
    "ueq": "one",
    "uno": "ord",
}


@final
class Values:
    """Fingerprints of one body's values: hashes, which compare only within one process."""

    def __init__(self, body: Body) -> None:
        self._body = body
        self._decoded: list[Instruction | None] = [None] * len(body.opcode)
        self._fingerprints: dict[int, int] = {}  # by instruction and depth

    def decode(self, instruction: i64) -> Instruction:
        found = self._decoded[instruction]
        if found is None:
            found = self._body.decode(instruction)
            self._decoded[instruction] = found
        return found

    def opcode(self, value: Value) -> i64:
        if value.kind != Kind.INSTRUCTION:
            return Op.UNKNOWN
        return i64(self._body.opcode[value.index])

    def fingerprint(self, value: Value, depth: i64 = _DEPTH) -> int:
        if value.kind == Kind.INTEGER:
            return hash((value.number, value.number < 0))  # -1 and -2 have one hash
        if value.kind != Kind.INSTRUCTION:
            real = repr(value.real) if value.kind == Kind.FLOAT else ""
            return hash((value.kind, value.index, real, value.text))
        if depth == 0:
            return self.opcode(value)
        key = value.index * _DEPTH + depth
        found = self._fingerprints.get(key)
        if found is None:
            found = self._describe(self.decode(value.index), depth)
            self._fingerprints[key] = found
        return found

    def fingerprint_inputs(self, instruction: Instruction, depth: i64) -> list[int]:
        """Return the fingerprints of the operands, and then that of the callee if there is one."""
        parts = [self.fingerprint(value, depth) for value in instruction.operands]
        if instruction.callee is not None:
            parts.append(self.fingerprint(instruction.callee, depth))
        return parts

    def condition(self, value: Value) -> tuple[int, bool]:
        """Return one fingerprint for a test and its opposite, and whether this is the opposite."""
        is_opposite = False
        for _ in range(_MAX_STEPS):
            opcode = self.opcode(value)
            if opcode not in (Op.XOR, Op.FREEZE):
                break
            operands = self.decode(value.index).operands
            if opcode == Op.XOR and not (operands[1].kind == Kind.INTEGER and operands[1].number):
                break
            is_opposite ^= opcode == Op.XOR
            value = operands[0]
        if self.opcode(value) not in (Op.ICMP, Op.FCMP):
            return self.fingerprint(value), is_opposite
        compare = self.decode(value.index)
        opposites = _INTEGER_OPPOSITES if compare.opcode == Op.ICMP else _FLOAT_OPPOSITES
        predicate = opposites.get(compare.predicate, compare.predicate)
        tested = hash((predicate, tuple(self.fingerprint_inputs(compare, _DEPTH))))
        return tested, is_opposite ^ (predicate != compare.predicate)

    def conjuncts(self, value: Value) -> tuple[bool, dict[int, bool]]:
        """Return the outcome of an `and` or an `or` that fixes both operands, and their outcomes.

        Outcomes and keys are as from `condition`. Any other value has no operands here.
        """
        opcode = self.opcode(value)
        operands = self.decode(value.index).operands if opcode in _LOGIC else []
        is_and = opcode == Op.AND
        if opcode == Op.SELECT:  # `a ? b : false` or `a ? true : b`
            is_and = operands[2].kind == Kind.INTEGER
            constant = operands[2 if is_and else 1]
            is_logic = constant.kind == Kind.INTEGER and bool(constant.number) != is_and
            operands = [operands[0], operands[1 if is_and else 2]] if is_logic else []
        terms = [self.condition(operand) for operand in operands]
        return is_and, {fingerprint: is_and != is_opposite for fingerprint, is_opposite in terms}

    def base(self, address: Value) -> str:
        """Return a name for the object that an address points into, or "" if it is not plain."""
        for _ in range(_MAX_STEPS):
            if self.opcode(address) not in (Op.GETELEMENTPTR, Op.BITCAST, Op.ADDRSPACECAST):
                break
            address = self.decode(address.index).operands[0]
        if address.kind == Kind.GLOBAL:
            return f"@{address.text}"
        if address.kind == Kind.ARGUMENT:
            return f"argument {address.index + 1}"
        return STACK if self.opcode(address) == Op.ALLOCA else ""

    def _describe(self, decoded: Instruction, depth: i64) -> int:
        if decoded.opcode == Op.PHI:  # its other inputs change with each edge split or merged
            constants = [self.fingerprint(v) for v in decoded.operands if v.is_constant()]
            return hash(frozenset(constants))
        parts = self.fingerprint_inputs(decoded, depth - 1)
        if decoded.opcode in _COMMUTATIVE:
            parts.sort()
        return hash((decoded.opcode, decoded.predicate, tuple(parts)))


def spell_constant(value: Value) -> str | None:
    """Return a scalar constant as IR spells it, or None for any other value."""
    if value.kind == Kind.INTEGER:
        return str(bool(value.number)).lower() if value.bits == 1 else str(value.number)
    if value.kind == Kind.FLOAT:
        return repr(value.real)
    if value.kind == Kind.GLOBAL and value.type == Type.POINTER:
        return f"@{value.text}"
    return "null" if value.kind == Kind.NULL else None
