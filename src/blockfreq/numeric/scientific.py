"""How LLVM prints a scaled number that is too large or too small for a decimal point.

It makes an x87 long double of it and hands that to APFloat, which cuts the exact decimal
expansion short by an estimate before it rounds. Both steps show in the last digit.

It matches `toStringAPFloat` in LLVM 22's Support/ScaledNumber.cpp, and `AdjustToPrecision` in
Support/APFloat.cpp.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Final

MAX_EXPONENT: Final = 16383
MIN_EXPONENT: Final = -16382
_ALL_DIGITS: Final = 21  # enough to tell any two long doubles apart


# A deep nest of loops saturates, and then prints one value of 5,000 digits for most blocks.
@lru_cache(maxsize=16)
def scientific(digits: int, exponent: int, precision: int) -> str:
    """Return digits * 2**exponent as `1.2379E+27`. A precision of 0 means every digit."""
    precision = precision or _ALL_DIGITS
    digits, exponent = _as_long_double(digits, exponent)
    if digits == 0:
        return "0.0E+0"
    zeros = (digits & -digits).bit_length() - 1
    digits >>= zeros
    exponent += zeros
    exact = digits << exponent if exponent >= 0 else digits * 5**-exponent
    # 196 / 59 is just above log2(10).
    cut = max(0, exact.bit_length() - (precision * 196 + 58) // 59) * 59 // 196
    kept = (exact >> cut) // 5**cut
    surplus = max(0, len(str(kept)) - precision)
    text = str((kept + 10**surplus // 2) // 10**surplus)
    power = min(exponent, 0) + cut + surplus + len(text) - 1
    return f"{text[0]}.{text[1:].rstrip('0') or '0'}E{power:+d}"


def _as_long_double(digits: int, exponent: int) -> tuple[int, int]:
    """Return the value unchanged below 2**16384, and above it the garbage that LLVM prints."""
    if exponent + digits.bit_length() - 1 <= MAX_EXPONENT:
        return digits, exponent
    digits = (digits << (63 - MAX_EXPONENT + exponent)) % 2**64
    return digits, (MAX_EXPONENT if digits >> 63 else MIN_EXPONENT) - 63
