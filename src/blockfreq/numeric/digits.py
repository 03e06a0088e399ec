"""Unsigned 64-bit words: their limits, their length in bits, and their decimal digits."""

from __future__ import annotations

from typing import Final

from librt.strings import BytesWriter, write_u32_le
from mypy_extensions import i64, u8, u32, u64

U32_MAX: Final = 0xFFFF_FFFF
U64_MAX: Final = 0xFFFF_FFFF_FFFF_FFFF
DIGIT_ZERO: Final = 48


def bit_length(value: u64) -> i64:
    """Return what `int.bit_length` does, without leaving the machine word."""
    length: i64 = 0
    if value >> 32:
        value >>= 32
        length = 32
    if value >> 16:
        value >>= 16
        length += 16
    if value >> 8:
        value >>= 8
        length += 8
    if value >> 4:
        value >>= 4
        length += 4
    # The lengths of 0 to 15, four bits apiece.
    return length + i64(0x4444_4444_3333_2210 >> (value << 2) & 15)


def saturating_add(left: u64, right: u64) -> u64:
    """Return the sum, or 2**64 - 1 if it is larger."""
    if right > U64_MAX - left:
        return U64_MAX
    return left + right


def write_decimal(out: BytesWriter, value: u64) -> None:
    if value >= 100_000_000:
        write_decimal(out, value // 100_000_000)
        _write_four(out, value // 10_000 % 10_000)
        _write_four(out, value % 10_000)
    elif value >= 10_000:
        write_decimal(out, value // 10_000)
        _write_four(out, value % 10_000)
    else:
        if value >= 1000:
            out.append(u8(DIGIT_ZERO + value // 1000))
        if value >= 100:
            out.append(u8(DIGIT_ZERO + value // 100 % 10))
        if value >= 10:
            out.append(u8(DIGIT_ZERO + value // 10 % 10))
        out.append(u8(DIGIT_ZERO + value % 10))


def _write_four(out: BytesWriter, value: u64) -> None:
    digits = value // 1000 | (value // 100 % 10) << 8 | (value // 10 % 10) << 16 | value % 10 << 24
    write_u32_le(out, u32(digits + DIGIT_ZERO * 0x0101_0101))
