"""Absolute counts, from integer frequencies and a function's entry count."""

from __future__ import annotations

from mypy_extensions import u64

from blockfreq.numeric.digits import U64_MAX


def profile_count(entry_count: int, integer: u64, entry_integer: u64) -> int:
    """Return LLVM's count for a block: rounded half up, and capped at 2**64 - 1."""
    entry = int(entry_integer)
    return min((entry_count * int(integer) + entry // 2) // entry, U64_MAX)
