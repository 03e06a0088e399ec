"""LLVM's BlockMass and BlockFrequency: 64-bit amounts that saturate, as Python numbers.

They match `BlockMass` in LLVM 22's Analysis/BlockFrequencyInfoImpl.h, and `BlockFrequency` in
Support/BlockFrequency.h and .cpp.
"""

from __future__ import annotations

from functools import total_ordering
from typing import Self, final

from blockfreq.numeric.branch_probability import BranchProbability
from blockfreq.numeric.checks import checked
from blockfreq.numeric.digits import U64_MAX
from blockfreq.numeric.scaled import from_mass
from blockfreq.numeric.scaled_number import ScaledNumber


@total_ordering
class _Amount:
    """An unsigned 64-bit number that saturates. Different kinds neither mix nor compare."""

    __slots__ = ("_value",)

    def __init__(self, value: int = 0) -> None:
        self._value = checked(value, f"a {type(self).__name__}", U64_MAX)

    def __add__(self, other: Self) -> Self:
        if type(other) is not type(self):
            return NotImplemented
        return type(self)(min(self._value + other._value, U64_MAX))

    def __radd__(self, other: int) -> Self:
        """Let `sum` start from 0."""
        return self if other == 0 else NotImplemented

    def __sub__(self, other: Self) -> Self:
        if type(other) is not type(self):
            return NotImplemented
        return type(self)(max(self._value - other._value, 0))

    def __mul__(self, probability: BranchProbability) -> Self:
        if not isinstance(probability, BranchProbability):
            return NotImplemented
        return type(self)(probability.scale(self._value))

    def __rmul__(self, probability: BranchProbability) -> Self:
        return self.__mul__(probability)

    def __eq__(self, other: object) -> bool:
        return self._value == other._value if isinstance(other, type(self)) else NotImplemented

    def __lt__(self, other: Self) -> bool:
        return self._value < other._value if type(other) is type(self) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._value)

    def __bool__(self) -> bool:
        return self._value != 0

    def __int__(self) -> int:
        return self._value


@final
class BlockMass(_Amount):
    """A share of one trip round a loop, or of one call. The full mass, 2**64 - 1, means 1."""

    __slots__ = ()

    @staticmethod
    def full() -> BlockMass:
        """Return the mass of a whole trip or call, 2**64 - 1."""
        return BlockMass(U64_MAX)

    def to_scaled(self) -> ScaledNumber:
        """Return (mass + 1) / 2**64, so that even an empty mass has an inverse."""
        return ScaledNumber(*from_mass(self._value))

    def __float__(self) -> float:
        return self._value / U64_MAX

    def __str__(self) -> str:
        return f"{self._value:016x}"

    def __repr__(self) -> str:
        return f"BlockMass({self._value:#018x})"


@final
class BlockFrequency(_Amount):
    """An integer frequency, which means something only beside another of the same function."""

    __slots__ = ()

    def relative_to(self, entry: BlockFrequency) -> ScaledNumber:
        """Return this frequency over the entry block's, which is runs per call."""
        return ScaledNumber(self._value) / ScaledNumber(entry._value)

    def __truediv__(self, probability: BranchProbability) -> BlockFrequency:
        if not isinstance(probability, BranchProbability):
            return NotImplemented
        return BlockFrequency(probability.scale_by_inverse(self._value))

    def __rshift__(self, bits: int) -> BlockFrequency:
        """Return this frequency halved `bits` times, but not below 1."""
        return BlockFrequency(max(self._value >> checked(bits, "a shift", 2**31), 1))

    def __float__(self) -> float:
        return float(self._value)

    def __format__(self, spec: str) -> str:
        return format(self._value, spec)

    def __str__(self) -> str:
        return str(self._value)

    def __repr__(self) -> str:
        return f"BlockFrequency({self._value})"
