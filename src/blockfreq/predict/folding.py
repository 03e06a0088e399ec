"""Constant folding, as far as LLVM 22's rule for loop flags can need it.

A result of None means that LLVM gets poison, `undef` for a compare, or no answer. Unlike LLVM, we
do not work out the sizes of types, so of offsets from a global we compare only those in bytes.

It matches `ConstantFoldBinaryInstruction` and `ConstantFoldCompareInstruction` in
IR/ConstantFold.cpp.
"""

from __future__ import annotations

import math
import struct

from blockfreq.ir.addresses import MAY_BE_NULL, MAY_COINCIDE, Address
from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Kind, Op, Type, Value, as_signed


def fold_binary(opcode: int, left: Value, right: Value) -> Value | None:
    """Return the result of a binary operator on two constants, or None."""
    if left.text == "poison" or right.text == "poison":
        return None
    if Kind.UNDEFINED in (left.kind, right.kind):
        return _fold_with_undef(opcode, left, right)
    if left.kind == right.kind == Kind.INTEGER:
        number = _fold_integers(opcode, left.number, right.number, left.bits)
        return None if number is None else _integer(number, left.bits)
    if left.kind == right.kind == Kind.FLOAT:
        real = _rounded(_fold_reals(opcode, left.real, right.real), left.bits)
        return Value(Kind.FLOAT, Type.FLOAT, left.bits, real=real)
    return None


def fold_compare(body: Body, opcode: int, predicate: str, left: Value, right: Value) -> bool | None:
    """Return the result of a compare of two constants, or None."""
    if predicate in ("true", "false"):
        return predicate == "true"
    if Kind.UNDEFINED in (left.kind, right.kind):
        if "poison" in (left.text, right.text):
            return None
        if opcode == Op.FCMP:  # undef may be a NaN
            return predicate.startswith("u")
        if predicate in ("eq", "ne") or left.kind == right.kind:
            return None
        return _holds(predicate, 0, 0)  # undef may equal the other side
    if left.kind == right.kind == Kind.FLOAT:
        if math.isnan(left.real) or math.isnan(right.real):
            return predicate.startswith("u")
        if predicate in ("ord", "uno"):
            return predicate == "ord"
        return _holds(predicate, left.real, right.real)
    if left.kind == right.kind == Kind.INTEGER:
        mask = -1 if predicate.startswith("s") else (1 << left.bits) - 1
        return _holds(predicate, left.number & mask, right.number & mask)
    return _compare_addresses(body, predicate, left, right)


def _holds(predicate: str, left: float, right: float) -> bool:
    return {
        "eq": left == right,
        "ne": left != right,
        "gt": left > right,
        "ge": left >= right,
        "lt": left < right,
        "le": left <= right,
    }.get(predicate[-2:], False)


def _compare_addresses(body: Body, predicate: str, left: Value, right: Value) -> bool | None:
    if left.kind == right.kind and left.text == right.text:
        return _holds(predicate, 0, 0)
    if left.type != Type.POINTER or predicate.startswith("s"):
        return None
    if right.kind == Kind.NULL and predicate in ("ult", "uge"):
        return predicate == "uge"
    one, other = _address_of(left), _address_of(right)
    if one is None or other is None:
        return None
    is_equality = predicate in ("eq", "ne")
    if one.base == other.base:
        cannot_wrap = is_equality or not one.base or (one.in_bounds and other.in_bounds)
        if one.offset is None or other.offset is None or not cannot_wrap:
            return None
        return _holds(predicate, one.offset, other.offset)
    if Kind.NULL in (left.kind, right.kind):
        placed = one if one.base else other
        if not placed.in_bounds or body.address_doubts(placed.base) & MAY_BE_NULL:
            return None
        return _holds(predicate, left.kind != Kind.NULL, right.kind != Kind.NULL)
    if left.kind == right.kind == Kind.GLOBAL and is_equality:
        doubts = body.address_doubts(one.base) | body.address_doubts(other.base)
        return None if doubts & MAY_COINCIDE else predicate == "ne"
    return None


def _address_of(value: Value) -> Address | None:
    if value.kind == Kind.GLOBAL or value.kind == Kind.NULL:
        return Address(value.text, 0, True)
    return value.address


def _integer(number: int, bits: int) -> Value:
    return Value(Kind.INTEGER, Type.INTEGER, bits, number=as_signed(number, bits))


def _fold_integers(opcode: int, left: int, right: int, bits: int) -> int | None:
    unsigned_left = left % (1 << bits)
    unsigned_right = right % (1 << bits)
    if opcode in (Op.SHL, Op.LSHR, Op.ASHR):
        if unsigned_right >= bits:
            return None
        if opcode == Op.SHL:
            return left << unsigned_right
        return (left if opcode == Op.ASHR else unsigned_left) >> unsigned_right
    if opcode in (Op.UDIV, Op.UREM):
        return divmod(unsigned_left, unsigned_right)[opcode == Op.UREM] if right else None
    if opcode in (Op.SDIV, Op.SREM):
        if right == 0 or (right == -1 and left == -(1 << (bits - 1)) and bits > 1):
            return None
        quotient = abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
        return quotient if opcode == Op.SDIV else left - quotient * right
    return {
        Op.ADD: left + right,
        Op.SUB: left - right,
        Op.MUL: left * right,
        Op.AND: left & right,
        Op.OR: left | right,
        Op.XOR: left ^ right,
    }.get(opcode)


def _fold_reals(opcode: int, left: float, right: float) -> float:
    if opcode == Op.FDIV:
        return left / right if right else left * math.copysign(math.inf, right)
    if opcode == Op.FREM:
        return math.fmod(left, right) if right and not math.isinf(left) else math.nan
    if opcode == Op.FMUL:
        return left * right
    return left + right if opcode == Op.FADD else left - right


def _rounded(real: float, bits: int) -> float:
    form = {16: "<e", 32: "<f"}.get(bits, "<d")
    try:
        return float(struct.unpack(form, struct.pack(form, real))[0])
    except OverflowError:
        return math.copysign(math.inf, real)


def _fold_with_undef(opcode: int, left: Value, right: Value) -> Value | None:
    """Return the result of a binary operator that has `undef` as an operand, or None.

    LLVM lets `undef` be whatever makes the result simplest.
    """
    undef = left if left.kind == Kind.UNDEFINED else right
    other = right if undef is left else left
    both = other.kind == Kind.UNDEFINED
    if left.type == Type.FLOAT:
        return undef if both else Value(Kind.FLOAT, Type.FLOAT, left.bits, real=math.nan)
    if left.type != Type.INTEGER or not (both or other.kind == Kind.INTEGER):
        return None
    zero = _integer(0, left.bits)
    if opcode in (Op.ADD, Op.SUB, Op.XOR):
        return zero if both and opcode == Op.XOR else undef
    if opcode in (Op.AND, Op.OR):
        absorbing = 0 if opcode == Op.AND else -1
        return undef if both or other.number == ~absorbing else _integer(absorbing, left.bits)
    if opcode == Op.MUL:
        return undef if both or other.number & 1 else zero
    if right.kind == Kind.UNDEFINED:
        return None
    if opcode in (Op.SHL, Op.LSHR, Op.ASHR):
        return zero if right.number else undef
    if right.number == 0:
        return None
    is_one = right.number % (1 << right.bits) == 1
    return undef if is_one and opcode in (Op.UDIV, Op.SDIV) else zero
