"""Integer frequencies, as each release of LLVM scales them. No live block gets less than 1.

It matches `convertFloatingToInteger` in Analysis/BlockFrequencyInfoImpl.cpp, of LLVM 22 and of 17.
"""

from __future__ import annotations

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64, u64

from blockfreq.frequency.frequencies import Flag, Frequencies
from blockfreq.numeric.scaled import divide, is_less, multiply, to_float, to_integer

_HOTTEST_LOG2: Final = 54  # ten bits are left free for sums of frequencies
_COLDEST_LOG2: Final = 3


def fill_integers(result: Frequencies, blocks: vec[i64]) -> None:
    """Set the integers of these blocks as LLVM 22 does: the hottest gets 2**54."""
    max_digits: u64 = 0
    max_exponent: i64 = 0
    for block in blocks:
        if is_less(max_digits, max_exponent, result.digits[block], result.exponent[block]):
            max_digits = result.digits[block]
            max_exponent = result.exponent[block]
    factor, factor_exponent = divide(1, _HOTTEST_LOG2, max_digits, max_exponent)
    for block in blocks:
        digits, exponent = multiply(
            result.digits[block], result.exponent[block], factor, factor_exponent
        )
        integer = to_integer(digits, exponent)
        if integer == 0:
            integer = 1
            result.flags[block] |= Flag.CLAMPED
        result.integer[block] = integer


def adopt_integers(result: Frequencies, recorded: list[int]) -> None:
    """Put the integers that LLVM wrote in place of ours, where there are any and they differ.

    LLVM may have known more than it wrote, such as the weights of irreducible loops' headers.
    """
    if not recorded or not recorded[0] or recorded == list(result.integer):
        return
    for block in range(len(recorded)):
        integer = result.integer[block] = u64(recorded[block])
        digits, exponent = divide(integer, 0, u64(recorded[0]), 0)
        result.digits[block] = digits
        result.exponent[block] = exponent
        result.freq[block] = to_float(digits, exponent)


def integers_before_18(result: Frequencies, blocks: vec[i64]) -> vec[u64]:
    """Return by block the integers of LLVM 17: the coldest gets 8, if the hottest then fits."""
    digits = result.digits
    exponent = result.exponent
    coldest, hottest = coldest_and_hottest(result, blocks)
    spread, spread_exponent = divide(
        digits[hottest], exponent[hottest], digits[coldest], exponent[coldest]
    )
    if is_less(spread, spread_exponent, 3, 60):  # its logarithm rounds to 61 or less
        factor, shift = divide(1, _COLDEST_LOG2, digits[coldest], exponent[coldest])
    else:
        factor, shift = divide(1, 64, digits[hottest], exponent[hottest])
    return scaled_integers(result, blocks, factor, shift)


def coldest_and_hottest(result: Frequencies, blocks: vec[i64]) -> tuple[i64, i64]:
    digits = result.digits
    exponent = result.exponent
    coldest: i64 = blocks[0]
    hottest: i64 = coldest
    for block in blocks:
        if is_less(digits[block], exponent[block], digits[coldest], exponent[coldest]):
            coldest = block
        if is_less(digits[hottest], exponent[hottest], digits[block], exponent[block]):
            hottest = block
    return coldest, hottest


def scaled_integers(result: Frequencies, blocks: vec[i64], factor: u64, shift: i64) -> vec[u64]:
    """Return by block the frequency times `factor * 2**shift`, and 0 outside `blocks`."""
    integers = vec[u64]([0] * len(result.digits))
    for block in blocks:
        digits, exponent = multiply(result.digits[block], result.exponent[block], factor, shift)
        integers[block] = max(to_integer(digits, exponent), u64(1))
    return integers
