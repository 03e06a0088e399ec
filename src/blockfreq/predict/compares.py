"""The rules that predict a `br` from the compare that it tests, after Ball and Larus.

"Branch prediction for free", PLDI 1993. LLVM 22 never swaps operands, and neither do we.

It matches `calcPointerHeuristics`, `calcZeroHeuristics` and `calcFloatingPointHeuristics` in
Analysis/BranchProbabilityInfo.cpp.
"""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.graph.reason import Reason
from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Instruction, Kind, Op, Type, Value

# The probability of the true slot.
_LIKELY: Final = 0x5000_0000
_UNLIKELY: Final = 0x3000_0000
_SELDOM_EQUAL: Final = {"ne": _LIKELY, "eq": _UNLIKELY}
_AGAINST_ZERO: Final = {"ne": _LIKELY, "sgt": _LIKELY, "eq": _UNLIKELY, "slt": _UNLIKELY}
_AGAINST_ONE: Final = {"slt": _UNLIKELY}
_AGAINST_MINUS_ONE: Final = {"ne": _LIKELY, "sgt": _LIKELY, "eq": _UNLIKELY}
_FLOATS: Final = {
    "oeq": _LIKELY,  # LLVM asks "is it true when equal?", and `oeq` is not: NaN differs from itself
    "one": _LIKELY,
    "une": _LIKELY,
    "ueq": _UNLIKELY,
    "ord": 0x7FFF_F800,
    "uno": 0x800,
}
_STRING_COMPARES: Final = frozenset(
    {"strcmp", "strncmp", "strcasecmp", "strncasecmp", "memcmp", "bcmp"}
)


def tested_compare(body: Body, block: i64) -> Instruction | None:
    """Return the compare that a block's conditional `br` tests directly, if there is one."""
    terminator = body.terminator(block)
    if terminator == NONE or body.opcode[terminator] != Op.BR:
        return None
    tested = body.condition(terminator)
    if tested == NONE or body.opcode[tested] not in (Op.ICMP, Op.FCMP):
        return None
    return body.decode(tested)


def predict_compare(body: Body, compare: Instruction) -> tuple[Reason, i64]:
    """Return the rule for a compare and the true slot's probability, or NONE if none applies."""
    predicate = compare.predicate
    left = compare.operands[0]
    if compare.opcode == Op.FCMP:
        return Reason.FLOAT, _FLOATS.get(predicate, NONE)
    if left.type == Type.POINTER:
        return Reason.POINTER, _SELDOM_EQUAL.get(predicate, NONE)
    right = _integer_constant(body, compare.operands[1])
    if right is None or _is_bit_test(body, left):
        return Reason.ZERO, NONE
    if _is_string_compare(body, left):
        return Reason.STRING_COMPARE, _SELDOM_EQUAL.get(predicate, NONE)
    if right.number == 0:
        return Reason.ZERO, _AGAINST_ZERO.get(predicate, NONE)
    if right.number == 1 or right.bits == 1:
        return Reason.ZERO, _AGAINST_ONE.get(predicate, NONE)
    return Reason.ZERO, _AGAINST_MINUS_ONE.get(predicate, NONE) if right.number == -1 else NONE


def _is_result_of(body: Body, value: Value, opcode: i64) -> bool:
    return value.kind == Kind.INSTRUCTION and i64(body.opcode[value.index]) == opcode


def _integer_constant(body: Body, value: Value) -> Value | None:
    """Return a value as an integer constant, or None if it is none.

    Constant hoisting hides a constant in a `bitcast`, so the rules look through one.
    """
    if _is_result_of(body, value, Op.BITCAST):
        operands = body.decode(value.index).operands
        value = operands[0] if operands else value
    return value if value.kind == Kind.INTEGER else None


def _is_bit_test(body: Body, value: Value) -> bool:
    if not _is_result_of(body, value, Op.AND):
        return False
    mask = _integer_constant(body, body.decode(value.index).operands[1])
    return mask is not None and (mask.number % (1 << int(mask.bits))).bit_count() == 1


def _is_string_compare(body: Body, value: Value) -> bool:
    if not _is_result_of(body, value, Op.CALL):
        return False
    name = body.callee_name(value.index).removeprefix("\x01")
    return name in _STRING_COMPARES and body.is_direct(value.index)
