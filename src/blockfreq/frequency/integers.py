"""LLVM 22's integer frequencies: the hottest block gets 2**54, and no live block less than 1."""

from __future__ import annotations

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64, u64

from blockfreq.frequency.frequencies import Flag, Frequencies
from blockfreq.numeric.scaled import divide, is_less, multiply, to_integer

_HOTTEST_LOG2: Final = 54  # ten bits are left free for sums of frequencies


def fill_integers(result: Frequencies, blocks: vec[i64]) -> None:
    """Set the integers of these blocks from their scaled numbers."""
    most: u64 = 0
    most_exponent: i64 = 0
    for block in blocks:
        if is_less(most, most_exponent, result.digits[block], result.exponent[block]):
            most = result.digits[block]
            most_exponent = result.exponent[block]
    factor, factor_exponent = divide(1, _HOTTEST_LOG2, most, most_exponent)
    for block in blocks:
        digits, exponent = multiply(
            result.digits[block], result.exponent[block], factor, factor_exponent
        )
        integer = to_integer(digits, exponent)
        if integer == 0:
            integer = 1
            result.flags[block] |= Flag.CLAMPED
        result.integer[block] = integer
