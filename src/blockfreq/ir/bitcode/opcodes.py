"""From the operator fields of instructions and constant expressions to `Op` and predicates.

It matches `getDecodedBinaryOpcode` and `getDecodedCastOpcode` in LLVM 22's
Bitcode/Reader/BitcodeReader.cpp.
"""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from blockfreq.ir.bitcode.bitstream import Cursor
from blockfreq.ir.instructions import Op

# By a binary operator's field. Integer operators are in the order of `Op`.
_FLOAT_OPERATORS: Final = {0: Op.FADD, 1: Op.FSUB, 2: Op.FMUL, 4: Op.FDIV, 6: Op.FREM}
_PREDICATES: Final = {
    0: "false", 1: "oeq", 2: "ogt", 3: "oge", 4: "olt", 5: "ole", 6: "one", 7: "ord",
    8: "uno", 9: "ueq", 10: "ugt", 11: "uge", 12: "ult", 13: "ule", 14: "une", 15: "true",
    32: "eq", 33: "ne", 34: "ugt", 35: "uge", 36: "ult", 37: "ule",
    38: "sgt", 39: "sge", 40: "slt", 41: "sle",
}  # fmt: skip


def binary_opcode(record: Cursor, number: i64, is_float: bool) -> i64:
    operator = record.field(number)
    if is_float and operator in _FLOAT_OPERATORS:
        return _FLOAT_OPERATORS[operator]
    if is_float or operator < 0 or operator > Op.XOR - Op.FIRST_BINARY:
        raise record.unknown(f"binary operator {operator}")
    return Op.FIRST_BINARY + operator


def cast_opcode(record: Cursor, number: i64) -> i64:
    operator = record.field(number)
    if operator < 0 or operator > Op.LAST_CAST - Op.FIRST_CAST:
        raise record.unknown(f"cast {operator}")
    return Op.FIRST_CAST + operator


def compare_opcode(record: Cursor, number: i64) -> i64:
    predicate = record.field(number)
    if 0 <= predicate <= 15:
        return Op.FCMP
    if 32 <= predicate <= 41:
        return Op.ICMP
    raise record.unknown(f"predicate {predicate}")


def predicate_name(field: i64) -> str:
    """Return the spelling of a predicate that `compare_opcode` has accepted."""
    return _PREDICATES[field]
