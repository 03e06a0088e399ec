"""What every solver produces."""

from __future__ import annotations

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, u8, u64


class Flag:
    """Bits that make a solver's approximations visible."""

    CAPPED: Final = 1  # inside a loop that is never left, whose trips are capped at 4096
    CLAMPED: Final = 2  # the integer frequency was raised to 1, so counts from it are wrong
    IRREDUCIBLE: Final = 4  # approximate, because of a cycle with several entries
    INFINITE: Final = 8  # exact flow never leaves it


@final
class Frequencies:
    """How often each block runs. Every array is by block, and holds 0 for a dead one."""

    def __init__(
        self,
        freq: vec[float],
        digits: vec[u64],
        exponent: vec[i64],
        integer: vec[u64],
        flags: vec[u8],
    ) -> None:
        self.freq = freq  # runs per entry to the function
        self.digits = digits  # with `exponent`, the scaled number that LLVM prints as `float`
        self.exponent = exponent
        self.integer = integer  # what LLVM prints as `int`
        self.flags = flags
        self.cycle_headers: list[int] = []  # the headers that LLVM's solver gave irreducible cycles
        self.is_exact = False  # if so, counts come from the scaled numbers, not the integers
        self.precision: i64 = 5  # how many significant digits `float` is printed with


def blank_frequencies(block_count: i64) -> Frequencies:
    """Return zeros, for a solver to fill in."""
    return Frequencies(
        vec[float]([0.0] * block_count),
        vec[u64]([0] * block_count),
        vec[i64]([0] * block_count),
        vec[u64]([0] * block_count),
        vec[u8]([0] * block_count),
    )
