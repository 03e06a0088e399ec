"""LLVM's ScaledNumber, as a Python number.

It matches `ScaledNumber<uint64_t>` in LLVM 22's Support/ScaledNumber.h, with its `getSum`,
`getDifference` and `matchScales`. The other arithmetic is in scaled.py.
"""

from __future__ import annotations

import sys
from fractions import Fraction
from typing import final

from librt import strings

from blockfreq.numeric import scaled
from blockfreq.numeric.checks import checked
from blockfreq.numeric.digits import U64_MAX
from blockfreq.numeric.scientific import MAX_EXPONENT, MIN_EXPONENT
from blockfreq.support.errors import InvalidValueError


@final
class ScaledNumber:
    """A soft float that is never negative: 64 bits of digits times a power of two.

    >>> print(ScaledNumber(1) / ScaledNumber(3))
    0.3333333333

    Results saturate at 0 and at `largest()`, which is also what dividing by zero gives. It
    compares exactly with plain numbers.
    """

    __slots__ = ("_digits", "_exponent")

    def __init__(self, digits: int = 0, exponent: int = 0) -> None:
        self._digits = checked(digits, "a scaled number's digits", U64_MAX)
        self._exponent = checked(exponent, "a scaled number's exponent", MAX_EXPONENT, MIN_EXPONENT)

    @staticmethod
    def from_float(value: float) -> ScaledNumber:
        """Return the value of a finite float that is not negative."""
        if not 0 <= value <= sys.float_info.max:
            raise InvalidValueError(f"a scaled number must be finite and not negative, not {value}")
        return ScaledNumber(*scaled.from_float(float(value)))

    @staticmethod
    def largest() -> ScaledNumber:
        """Return the number at which arithmetic saturates."""
        return ScaledNumber(U64_MAX, MAX_EXPONENT)

    @property
    def digits(self) -> int:
        return self._digits

    @property
    def exponent(self) -> int:
        return self._exponent

    def inverse(self) -> ScaledNumber:
        """Return one over this number. That of 0 is `largest()`."""
        return ScaledNumber(1) / self

    def scale(self, count: int) -> int:
        """Return a 64-bit count times this number, rounded down and capped at 2**64 - 1."""
        return int(ScaledNumber(count) * self)

    def to_string(self, precision: int = 10) -> str:
        """Return LLVM's decimal form. `opt` prints 5 digits, and 0 means all that count."""
        out = strings.BytesWriter()
        precision = checked(precision, "the precision", 1000)
        scaled.write_scaled(out, self._digits, self._exponent, precision)
        return out.getvalue().decode()

    def as_integer_ratio(self) -> tuple[int, int]:
        """Return the exact value in lowest terms, as `float.as_integer_ratio` does."""
        if self._exponent >= 0 or self._digits == 0:
            return self._digits << max(self._exponent, 0), 1
        zeros = min((self._digits & -self._digits).bit_length() - 1, -self._exponent)
        return self._digits >> zeros, 1 << (-self._exponent - zeros)

    def __add__(self, other: ScaledNumber) -> ScaledNumber:
        if not isinstance(other, ScaledNumber):
            return NotImplemented
        left, right, exponent = self._aligned(other)
        carry = (left + right) >> 64
        return ScaledNumber(*scaled.in_range((left + right) >> carry, exponent + carry))

    def __sub__(self, other: ScaledNumber) -> ScaledNumber:
        if not isinstance(other, ScaledNumber):
            return NotImplemented
        left, right, exponent = self._aligned(other)
        if left <= right:
            return ScaledNumber()
        # Just below a power of two, there is room for one more bit of what was shifted away.
        top = other._exponent + other._digits.bit_length() - 1
        if (
            other
            and not right
            and left.bit_count() == 1
            and exponent + left.bit_length() == top + 65
        ):
            return ScaledNumber(U64_MAX, top)
        return ScaledNumber(left - right, exponent)

    def _aligned(self, other: ScaledNumber) -> tuple[int, int, int]:
        """Return both digits at one exponent. The finer of the two may lose low bits."""
        if self._exponent < other._exponent:
            right, left, exponent = other._aligned(self)
            return left, right, exponent
        if not self:
            return 0, other._digits, other._exponent
        gap = self._exponent - other._exponent
        raised = min(gap, 64 - self._digits.bit_length())
        if not other or gap - raised >= 64:
            return self._digits, 0, self._exponent
        return self._digits << raised, other._digits >> (gap - raised), self._exponent - raised

    def __mul__(self, other: ScaledNumber) -> ScaledNumber:
        if not isinstance(other, ScaledNumber):
            return NotImplemented
        product = scaled.multiply(self._digits, self._exponent, other._digits, other._exponent)
        return ScaledNumber(*product)

    def __truediv__(self, other: ScaledNumber) -> ScaledNumber:
        if not isinstance(other, ScaledNumber):
            return NotImplemented
        quotient = scaled.divide(self._digits, self._exponent, other._digits, other._exponent)
        return ScaledNumber(*quotient)

    def __lshift__(self, bits: int) -> ScaledNumber:
        bits = checked(bits, "a shift", 2**31, minimum=-(2**31))
        return ScaledNumber(*scaled.in_range(self._digits, self._exponent + bits))

    def __rshift__(self, bits: int) -> ScaledNumber:
        return self << -bits

    def __eq__(self, other: object) -> bool:
        return self._exact() == (other._exact() if isinstance(other, ScaledNumber) else other)

    def __lt__(self, other: ScaledNumber | float) -> bool:
        if not isinstance(other, ScaledNumber):
            return self._exact() < other
        return scaled.is_less(self._digits, self._exponent, other._digits, other._exponent)

    def __gt__(self, other: ScaledNumber | float) -> bool:
        return other < self if isinstance(other, ScaledNumber) else self._exact() > other

    def __le__(self, other: ScaledNumber | float) -> bool:
        return self < other or self == other

    def __ge__(self, other: ScaledNumber | float) -> bool:
        return self > other or self == other

    def _exact(self) -> Fraction:
        return Fraction(*self.as_integer_ratio())

    def __hash__(self) -> int:
        return hash(self._exact())

    def __bool__(self) -> bool:
        return self._digits != 0

    def __int__(self) -> int:
        """Return the whole part, capped at 2**64 - 1."""
        return scaled.to_integer(self._digits, self._exponent)

    def __float__(self) -> float:
        return scaled.to_float(self._digits, self._exponent)

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else str(self)

    def __str__(self) -> str:
        return self.to_string()

    def __repr__(self) -> str:
        return f"ScaledNumber({self._digits}, {self._exponent})"
