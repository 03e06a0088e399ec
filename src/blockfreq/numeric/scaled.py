"""LLVM's soft floats: 64 bits of digits times a power of two, as pairs of machine words.

A value is not normalised, and how it is spelt shows in how it prints, so each operation picks the
same digits as LLVM 22's ScaledNumber. Results saturate at the largest value and underflow to zero.

It matches `multiply64`, `divide64` and `ScaledNumberBase::toString` in Support/ScaledNumber.cpp,
and `shiftLeft`, `shiftRight` and `toInt` in ScaledNumber.h.
"""

from __future__ import annotations

import math
from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8, u64

from blockfreq.numeric.digits import DIGIT_ZERO, U32_MAX, U64_MAX, bit_length, write_decimal
from blockfreq.numeric.scientific import MAX_EXPONENT, MIN_EXPONENT, scientific

_TOP_BIT: Final = 0x8000_0000_0000_0000
_LOW_60: Final = 0x0FFF_FFFF_FFFF_FFFF
_POINT: Final = 46


def from_mass(mass: u64) -> tuple[u64, i64]:
    """Return a block mass as a number: the full mass is 1, and no mass is 2**-64."""
    if mass == U64_MAX:
        return 1, 0
    return mass + 1, -64


def wide_product(left: u64, right: u64) -> tuple[u64, u64]:
    """Return the high and low words of a 128-bit product."""
    left_low = left & U32_MAX
    right_low = right & U32_MAX
    lowest = left_low * right_low
    # (2**32 - 1)**2 leaves room for two more 32-bit terms.
    middle = (left >> 32) * right_low + (lowest >> 32)
    other = left_low * (right >> 32) + (middle & U32_MAX)
    high = (left >> 32) * (right >> 32) + (middle >> 32) + (other >> 32)
    return high, (other & U32_MAX) << 32 | lowest & U32_MAX


def multiply(left: u64, left_exponent: i64, right: u64, right_exponent: i64) -> tuple[u64, i64]:
    """Return the exact product if it fits in 64 bits, or else its top 64, rounded half up."""
    high, low = wide_product(left, right)
    exponent = left_exponent + right_exponent
    if high == 0:
        return in_range(low, exponent)
    excess = bit_length(high)
    with_round_bit = low >> u64(excess - 1)
    digits = high << u64(64 - excess) | with_round_bit >> 1
    return _rounded(digits, exponent + excess, with_round_bit & 1 != 0)


def divide(left: u64, left_exponent: i64, right: u64, right_exponent: i64) -> tuple[u64, i64]:
    """Return the quotient, rounded half up. Dividing by zero gives the largest value."""
    if left == 0:
        return 0, 0
    if right == 0:
        return U64_MAX, MAX_EXPONENT
    digits, exponent, remainder, divisor = long_division(left, right)
    exponent += left_exponent - right_exponent
    return _rounded(digits, exponent, remainder >= divisor - remainder)


def long_division(dividend: u64, divisor: u64) -> tuple[u64, i64, u64, u64]:
    """Return the quotient's digits and exponent, and what is left as a remainder and a divisor.

    Digits are added until there are 64 or nothing remains. Neither argument may be zero.
    """
    zeros = bit_length(divisor ^ (divisor - 1)) - 1
    divisor >>= u64(zeros)
    if divisor == 1:
        return dividend, -zeros, 0, 1
    headroom = 64 - bit_length(dividend)
    dividend <<= u64(headroom)
    exponent = -zeros - headroom
    digits = dividend // divisor
    remainder = dividend % divisor
    while remainder != 0 and digits < _TOP_BIT:
        gap = divisor - remainder  # doubling the remainder itself could overflow
        bit = u64(remainder >= gap)
        remainder = remainder - gap if bit else remainder << 1
        digits = digits << 1 | bit
        exponent -= 1
    return digits, exponent, remainder, divisor


def _rounded(digits: u64, exponent: i64, upward: bool) -> tuple[u64, i64]:
    if digits == U64_MAX and upward:
        return in_range(_TOP_BIT, exponent + 1)
    return in_range(digits + u64(upward), exponent)


def in_range(digits: u64, exponent: i64) -> tuple[u64, i64]:
    """Return the value with an exponent in range, moving what is beyond it into the digits."""
    if exponent > MAX_EXPONENT and digits != 0:
        if exponent - MAX_EXPONENT > 64 - bit_length(digits):
            return U64_MAX, MAX_EXPONENT
        return digits << u64(exponent - MAX_EXPONENT), MAX_EXPONENT
    if digits == 0 or exponent <= MIN_EXPONENT - 64:
        return 0, 0
    if exponent < MIN_EXPONENT:
        return digits >> u64(MIN_EXPONENT - exponent), MIN_EXPONENT
    return digits, exponent


def is_less(left: u64, left_exponent: i64, right: u64, right_exponent: i64) -> bool:
    if left == 0 or right == 0 or left_exponent == right_exponent:
        return left < right
    gap = left_exponent - right_exponent
    if gap > 0:
        return gap < 64 and left <= (right - 1) >> u64(gap)
    return gap <= -64 or left >> u64(-gap) < right


def to_integer(digits: u64, exponent: i64) -> u64:
    """Return the whole part, or 2**64 - 1 if it is larger."""
    if digits == 0 or exponent <= -64:
        return 0
    if exponent <= 0:
        return digits >> u64(-exponent)
    if exponent > 64 - bit_length(digits):
        return U64_MAX
    return digits << u64(exponent)


def to_float(digits: u64, exponent: i64) -> float:
    """Return the nearest float, which is infinite or zero beyond their range."""
    # Both halves convert exactly, so that the sum rounds once.
    value = float(i64(digits >> 32)) * 4294967296.0 + float(i64(digits & U32_MAX))
    if -122 <= exponent <= 0:
        half = -exponent >> 1
        return value / float(i64(1) << half) / float(i64(1) << (-exponent - half))
    try:
        return math.ldexp(value, exponent)
    except OverflowError:
        return math.inf


def from_float(value: float) -> tuple[u64, i64]:
    """Return a finite float that is not negative, exactly."""
    if value == 0.0:
        return 0, 0
    # From 2**52 up, a float is a whole number. These loops beat a call of math.frexp.
    exponent: i64 = 0
    while value < 4503599627370496.0:
        value *= 1024.0
        exponent -= 10
    while value >= 4611686018427387904.0:  # 2**62
        value /= 1024.0
        exponent += 10
    return u64(i64(value)), exponent


def write_scaled(out: BytesWriter, digits: u64, exponent: i64, precision: i64) -> None:
    """Write a value as LLVM does, to `precision` significant digits, or all that count if 0.

    The whole part and one decimal are always kept. From 2**64 up, and for tiny values, the form
    is `1.2379E+27`.
    """
    if digits == 0:
        out.write(b"0.0")
    elif exponent >= 0 and exponent <= 64 - bit_length(digits):
        write_decimal(out, digits << u64(exponent))
        out.write(b".0")
    elif -64 < exponent < 0:
        whole = digits >> u64(-exponent)
        fraction = (digits - (whole << u64(-exponent))) << u64(64 + exponent)
        _write_fixed(out, whole, fraction, 0, 0, precision)
    elif -120 < exponent < 0 and digits >> u64(-exponent - 64) != 0:
        extra = u64(-exponent - 64)
        fraction = digits >> extra
        tail = (digits - (fraction << extra)) << (56 - extra)
        _write_fixed(out, 0, fraction, tail, extra, precision)
    else:
        out.write(scientific(digits, exponent, precision).encode())


def _write_fixed(
    out: BytesWriter, whole: u64, fraction: u64, tail: u64, extra: u64, precision: i64
) -> None:
    """Write a value with a decimal point and no exponent.

    `fraction` is the first 64 bits after the point, and `tail` the next 56, `extra` in use.
    """
    start: i64 = len(out)
    write_decimal(out, whole)
    significant: i64 = len(out) - start if whole else i64(0)
    out.append(_POINT)
    first_decimal: i64 = len(out)
    # Two limbs of 60 bits leave room to multiply by ten.
    high = fraction >> 4
    low = (fraction & 15) << 56 | tail
    error: u64 = 1  # of the last bit, in units of 2**-64; LLVM lets it wrap
    while True:
        error = error * (5 if u64(len(out) - first_decimal) < extra else 10) & U64_MAX
        low *= 10
        high = high * 10 + (low >> 60)
        digit = high >> 60
        high &= _LOW_60
        low &= _LOW_60
        if significant or digit:
            significant += 1
        if 0 < precision < significant and len(out) > first_decimal:
            if digit >= 5 and not _carry(out, first_decimal):
                out.truncate(start)
                write_decimal(out, whole + 1)
                out.write(b".0")
                return
            break
        out.append(u8(DIGIT_ZERO + digit))
        if error == 0 or high << 4 < error >> 1:
            break
    end: i64 = len(out)
    while end > first_decimal + 1 and out[end - 1] == DIGIT_ZERO:
        end -= 1
    out.truncate(end)


def _carry(out: BytesWriter, first_decimal: i64) -> bool:
    """Add one to the last decimal. Return False if they were all nines."""
    position: i64 = len(out) - 1
    while position >= first_decimal:
        if out[position] != DIGIT_ZERO + 9:
            out[position] = out[position] + 1  # `+=` would box it
            out.truncate(position + 1)
            return True
        position -= 1
    return False
