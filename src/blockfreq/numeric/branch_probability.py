"""LLVM's BranchProbability, as a Python number.

It matches the class of that name in LLVM 22's Support/BranchProbability.h and .cpp, where
`normalize` is `normalizeProbabilities`.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final, final

from librt import strings

from blockfreq.numeric.checks import checked
from blockfreq.numeric.digits import U32_MAX, U64_MAX
from blockfreq.numeric.probability import DENOMINATOR, ratio, scale, wide_ratio, write_probability
from blockfreq.support.errors import InvalidValueError

_UNKNOWN: Final = U32_MAX


@final
class BranchProbability:
    """A probability in fixed point, over 2**31. Arithmetic saturates at 0 and 1.

    >>> print(BranchProbability(1, 5))
    0x1999999a / 0x80000000 = 20.00%
    >>> BranchProbability(1, 4).scale(1000)
    250

    It compares with plain numbers and formats as a float does, so `f"{p:.1%}"` works.
    """

    __slots__ = ("_numerator",)
    _numerator: int

    def __init__(self, numerator: int, denominator: int) -> None:
        """Round a ratio of two integers of up to 64 bits."""
        denominator = checked(denominator, "a probability's denominator", U64_MAX, minimum=1)
        numerator = checked(numerator, "a probability's numerator", denominator)
        self._numerator = wide_ratio(numerator, denominator)

    @staticmethod
    def from_numerator(numerator: int) -> BranchProbability:
        """Return numerator / 2**31."""
        return _raw(checked(numerator, "a probability's numerator", DENOMINATOR))

    @staticmethod
    def from_float(value: float) -> BranchProbability:
        """Return the probability nearest to a number from 0 to 1."""
        if not 0 <= value <= 1:
            raise InvalidValueError(f"a probability must be from 0 to 1, not {value}")
        return _raw((int(value * 2 * DENOMINATOR) + 1) // 2)

    @staticmethod
    def zero() -> BranchProbability:
        """Return the probability of an edge that is never taken."""
        return _raw(0)

    @staticmethod
    def one() -> BranchProbability:
        """Return the probability of an edge that is always taken."""
        return _raw(DENOMINATOR)

    @staticmethod
    def unknown() -> BranchProbability:
        """Return the value that prints as `?%`. Only `normalize` and `==` take it."""
        return _raw(_UNKNOWN)

    @staticmethod
    def normalize(probabilities: Iterable[BranchProbability]) -> list[BranchProbability]:
        """Return them scaled to sum to 1, but for rounding. Unknown ones share what is left."""
        values = [_stored(probability) for probability in probabilities]
        unknowns = values.count(_UNKNOWN)
        total = sum(values) - unknowns * _UNKNOWN
        if unknowns:
            share = max(0, DENOMINATOR - total) // unknowns
            values = [share if value == _UNKNOWN else value for value in values]
            if total <= DENOMINATOR:
                return [_raw(value) for value in values]
        if total == 0:
            return [_raw(ratio(1, len(values))) for _ in values]
        return [_raw((value * DENOMINATOR + total // 2) // total) for value in values]

    @property
    def is_unknown(self) -> bool:
        return self._numerator == _UNKNOWN

    @property
    def numerator(self) -> int:
        if self.is_unknown:
            raise InvalidValueError("this probability is unknown; test is_unknown first")
        return self._numerator

    @property
    def denominator(self) -> int:
        return DENOMINATOR

    def complement(self) -> BranchProbability:
        """Return one minus this probability."""
        return _raw(DENOMINATOR - self.numerator)

    def scale(self, count: int) -> int:
        """Return a 64-bit count times this probability, rounded down."""
        return scale(checked(count, "a count", U64_MAX), self.numerator)

    def scale_by_inverse(self, count: int) -> int:
        """Return a 64-bit count over this probability, rounded down and capped at 2**64 - 1."""
        count = checked(count, "a count", U64_MAX)
        if self.numerator == 0:
            return U64_MAX if count else 0
        return min(count * DENOMINATOR // self.numerator, U64_MAX)

    def __add__(self, other: BranchProbability) -> BranchProbability:
        if not isinstance(other, BranchProbability):
            return NotImplemented
        return _saturated(self.numerator + other.numerator)

    def __radd__(self, other: int) -> BranchProbability:
        """Let `sum` start from 0."""
        return self if other == 0 else NotImplemented

    def __sub__(self, other: BranchProbability) -> BranchProbability:
        if not isinstance(other, BranchProbability):
            return NotImplemented
        return _saturated(self.numerator - other.numerator)

    def __mul__(self, other: BranchProbability | int) -> BranchProbability:
        """Return the product with another probability, or with an integer as in LLVM.

        For a share of a count, use `scale`.
        """
        if isinstance(other, BranchProbability):
            return _raw((self.numerator * other.numerator + DENOMINATOR // 2) // DENOMINATOR)
        return _saturated(self.numerator * other) if isinstance(other, int) else NotImplemented

    def __rmul__(self, other: float) -> float:
        """Return `frequency * probability`, the frequency of an edge, as a plain float."""
        return other * float(self) if isinstance(other, float) else NotImplemented

    def __truediv__(self, other: BranchProbability | int) -> BranchProbability:
        if isinstance(other, BranchProbability):
            divisor = other.numerator
            return _saturated((self.numerator * DENOMINATOR + divisor // 2) // divisor)
        return _saturated(self.numerator // other) if isinstance(other, int) else NotImplemented

    def __eq__(self, other: object) -> bool:
        if isinstance(other, BranchProbability):
            return self._numerator == other._numerator
        return not self.is_unknown and float(self) == other

    def __lt__(self, other: BranchProbability | float) -> bool:
        return float(self) < _plain(other)

    def __le__(self, other: BranchProbability | float) -> bool:
        return float(self) <= _plain(other)

    def __gt__(self, other: BranchProbability | float) -> bool:
        return float(self) > _plain(other)

    def __ge__(self, other: BranchProbability | float) -> bool:
        return float(self) >= _plain(other)

    def __hash__(self) -> int:
        return hash(self._numerator / DENOMINATOR)

    def __bool__(self) -> bool:
        return self._numerator != 0

    def __float__(self) -> float:
        return self.numerator / DENOMINATOR

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec and not self.is_unknown else str(self)

    def __str__(self) -> str:
        if self.is_unknown:
            return "?%"
        out = strings.BytesWriter()
        write_probability(out, self._numerator)
        return out.getvalue().decode()

    def __repr__(self) -> str:
        if self.is_unknown:
            return "BranchProbability.unknown()"
        return f"BranchProbability({self._numerator:#010x}, {DENOMINATOR:#x})"


def _plain(value: BranchProbability | float) -> float:
    return float(value) if isinstance(value, BranchProbability) else value


def _stored(probability: object) -> int:
    if not isinstance(probability, BranchProbability):
        raise InvalidValueError(
            f"{probability!r} is no BranchProbability; make one with BranchProbability.from_float"
        )
    return probability._numerator


def _raw(numerator: int) -> BranchProbability:
    probability = object.__new__(BranchProbability)
    probability._numerator = numerator
    return probability


def _saturated(numerator: int) -> BranchProbability:
    return _raw(min(max(numerator, 0), DENOMINATOR))
