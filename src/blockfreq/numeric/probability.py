"""Probabilities as numerators over 2**31, rounded as LLVM 22's BranchProbability rounds them.

It matches the constructor, `getBranchProbability`, `scale` and `print` in
Support/BranchProbability.cpp.
"""

from __future__ import annotations

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8, u64

from blockfreq.numeric.digits import DIGIT_ZERO, bit_length, write_decimal

DENOMINATOR: Final = 0x8000_0000


def ratio(n: i64, d: i64) -> i64:
    """Return n / d over 2**31, rounded half up. Needs 0 <= n <= d and 0 < d < 2**32."""
    return i64(((u64(n) << 31) + (u64(d) >> 1)) // u64(d))


def wide_ratio(n: u64, d: u64) -> i64:
    """Return `ratio` of two 64-bit values, after dropping the low bits that do not fit in 32."""
    excess = u64(bit_length(d >> 32))
    return ratio(i64(n >> excess), i64(d >> excess))


def scale(x: u64, prob: i64) -> u64:
    """Return x * prob / 2**31, rounded down. Needs 0 <= prob <= 2**31."""
    # The whole product needs 95 bits. Each part fits in 64, and their sum is at most x.
    factor = u64(prob)
    return (x >> 31) * factor + ((x & 0x7FFF_FFFF) * factor >> 31)


def write_probability(out: BytesWriter, prob: i64) -> None:
    """Write a numerator as LLVM does: `0x40000000 / 0x80000000 = 50.00%`."""
    out.write(b"0x")
    shift: i64 = 28
    while shift >= 0:
        nibble = prob >> shift & 15
        out.append(u8(nibble + DIGIT_ZERO if nibble < 10 else nibble + 87))  # 97 is "a"
        shift -= 4
    out.write(b" / 0x80000000 = ")
    # Adding the lowest kept bit to just under a half rounds a tie to even.
    product = u64(prob) * 10_000
    hundredths = (product + 0x3FFF_FFFF + (product >> 31 & 1)) >> 31
    write_decimal(out, hundredths // 100)
    out.write(b".")
    out.append(u8(DIGIT_ZERO + hundredths // 10 % 10))
    out.append(u8(DIGIT_ZERO + hundredths % 10))
    out.write(b"%")
