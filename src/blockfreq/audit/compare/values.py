"""Describing a value by how it is computed, so that it is known again under another name."""

from __future__ import annotations

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.audit.compare.hashing import combine, hash_of, hash_of_number
from blockfreq.graph.adjacency import NONE
from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Instruction, Kind, Op, Type, Value

STACK: Final = "the stack"

# Deeper fingerprints tell more values apart, but change whenever a pass touches any input.
_DEPTH: Final = 4
_MAX_STEPS: Final = 16  # along a chain of casts or addresses; in dead code one can be a cycle

_LOGIC: Final = (Op.AND, Op.OR, Op.SELECT)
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
    """Fingerprints of one body's values, which are hashes."""

    def __init__(self, body: Body) -> None:
        self._body = body
        self._decoded: list[Instruction | None] = [None] * len(body.opcode)
        # By instruction, and then by depth from 1.
        self._fingerprints = vec[i64]([NONE] * (len(body.opcode) * _DEPTH))

    def decode(self, instruction: i64) -> Instruction:
        found = self._decoded[instruction]
        if found is None:
            found = self._body.decode(instruction)
            self._decoded[instruction] = found
        return found

    def forget_operands(self) -> None:
        """Free the decoded instructions, which are most of the memory and soon read again."""
        self._decoded = [None] * len(self._decoded)

    def opcode(self, value: Value) -> i64:
        if value.kind != Kind.INSTRUCTION:
            return Op.UNKNOWN
        return i64(self._body.opcode[value.index])

    def fingerprint(self, value: Value, depth: i64 = _DEPTH) -> i64:
        if value.kind != Kind.INSTRUCTION:
            return _fingerprint_leaf(value)
        if depth == 0:
            return self.opcode(value)
        key = value.index * _DEPTH + depth - 1
        found = self._fingerprints[key]
        if found == NONE:
            found = self._describe(self.decode(value.index), depth)
            self._fingerprints[key] = found
        return found

    def fingerprint_inputs(self, instruction: Instruction, depth: i64) -> i64:
        """Return one fingerprint for the operands in their order, and for any callee."""
        whole: i64 = 0
        for value in instruction.operands:
            whole = combine(whole, self.fingerprint(value, depth))
        if instruction.callee is not None:
            whole = combine(whole, self.fingerprint(instruction.callee, depth))
        return whole

    def condition(self, value: Value) -> tuple[i64, bool]:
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
        tested = combine(self.fingerprint_inputs(compare, _DEPTH), hash_of(predicate))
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

    def _describe(self, decoded: Instruction, depth: i64) -> i64:
        opcode, operands = decoded.opcode, decoded.operands
        if opcode == Op.PHI:  # its other inputs change with each edge split or merged
            constants = [_fingerprint_leaf(value) for value in operands if value.is_constant()]
            inputs = hash_of(frozenset(constants)) if constants else i64(0)
        elif opcode in (Op.ADD, Op.MUL, Op.AND, Op.OR, Op.XOR, Op.FADD, Op.FMUL):
            left = self.fingerprint(operands[0], depth - 1)
            right = self.fingerprint(operands[1], depth - 1)
            inputs = combine(combine(0, min(left, right)), max(left, right))
        else:
            inputs = self.fingerprint_inputs(decoded, depth - 1)
        if opcode in (Op.ICMP, Op.FCMP):
            inputs = combine(inputs, hash_of(decoded.predicate))
        return combine(inputs, opcode)


def _fingerprint_leaf(value: Value) -> i64:
    """Return the fingerprint of a value that no instruction computes."""
    if value.kind == Kind.INTEGER:
        content = hash_of_number(value.number)
    elif value.kind == Kind.ARGUMENT:
        content = value.index
    else:
        content = hash_of(repr(value.real) if value.kind == Kind.FLOAT else value.text)
    return combine(combine(value.kind, content), 0)


def spell_constant(value: Value) -> str | None:
    """Return a scalar constant as IR spells it, or None for any other value."""
    if value.kind == Kind.INTEGER:
        return str(bool(value.number)).lower() if value.bits == 1 else str(value.number)
    if value.kind == Kind.FLOAT:
        return repr(value.real)
    if value.kind == Kind.GLOBAL and value.type == Type.POINTER:
        return f"@{value.text}"
    return "null" if value.kind == Kind.NULL else None
