"""Absolute counts, from frequencies and a function's entry count.

It matches `getProfileCountFromFreq` in LLVM 22's Analysis/BlockFrequencyInfoImpl.cpp.
"""

from __future__ import annotations

from mypy_extensions import i64, u64

from blockfreq.frequency.frequencies import Flag, Frequencies
from blockfreq.numeric.digits import U64_MAX


def profile_count(entry_count: int, integer: u64, entry_integer: u64) -> int:
    """Return LLVM's count for a block: rounded half up, and capped at 2**64 - 1."""
    entry = int(entry_integer)
    return min((entry_count * int(integer) + entry // 2) // entry, U64_MAX)


def block_count(frequencies: Frequencies, block: i64, entry_count: int) -> int | None:
    """Return how often a block ran, by its solver's own rule, or None if it never stops."""
    if not frequencies.is_exact:
        return profile_count(entry_count, frequencies.integer[block], frequencies.integer[0])
    if frequencies.flags[block] & Flag.INFINITE:
        return None
    # Exact frequencies can span more than the integers' 54 bits.
    product = entry_count * int(frequencies.digits[block])
    exponent = int(frequencies.exponent[block])
    count = product << exponent if exponent >= 0 else ((product >> (-exponent - 1)) + 1) >> 1
    return min(count, U64_MAX)
