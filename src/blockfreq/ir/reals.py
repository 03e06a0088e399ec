"""Floating-point constants of each of LLVM's types, as the nearest double."""

from __future__ import annotations

import math
from typing import Final, NamedTuple


class _Format(NamedTuple):
    bits: int
    exponent_bits: int
    fraction_bits: int  # after the point. x86 also stores the digit before it

    @property
    def bias(self) -> int:
        return (1 << self.exponent_bits - 1) - 1


_FORMATS: Final = {
    "half": _Format(16, 5, 10),
    "bfloat": _Format(16, 8, 7),
    "float": _Format(32, 8, 23),
    "double": _Format(64, 11, 52),
    "x86_fp80": _Format(80, 15, 63),
    "fp128": _Format(128, 15, 112),
    "ppc_fp128": _Format(64, 11, 52),  # a pair of doubles, with the larger in the low half
}
FLOAT_BITS: Final = {name: form.bits for name, form in _FORMATS.items()} | {"ppc_fp128": 128}

# Until LLVM 22, a letter after `0x` named the type, and without one the bits were a double's.
_TYPE_OF_LETTER: Final = {
    "H": "half",
    "R": "bfloat",
    "K": "x86_fp80",
    "L": "fp128",
    "M": "ppc_fp128",
}


def real_from_bits(pattern: int, type: str) -> float:
    """Return the value of a bit pattern. Bits above the type's width are ignored."""
    form = _FORMATS[type]
    sign = -1.0 if pattern >> (form.bits - 1) & 1 else 1.0
    all_ones = (1 << form.exponent_bits) - 1
    exponent = pattern >> (form.bits - 1 - form.exponent_bits) & all_ones
    one = 1 << form.fraction_bits
    fraction = pattern & (one - 1)
    if exponent == all_ones and fraction:
        return math.nan
    if exponent == all_ones:
        return sign * math.inf
    significand = one + fraction if exponent else fraction
    try:
        return sign * math.ldexp(significand, max(exponent, 1) - form.bias - form.fraction_bits)
    except OverflowError:
        return sign * math.inf


def real_from_text(text: str, type: str) -> float:
    """Return the value of a literal, less any payload in parentheses, or raise `ValueError`."""
    if text.startswith("f0x"):
        return real_from_bits(int(text[3:], 16), type)
    if text[1:] in ("qnan", "snan"):
        return math.nan
    if "0x" not in text:
        return _rounded(float(text), _FORMATS[type])
    if "p" in text.lower():
        return _rounded(float.fromhex(text), _FORMATS[type])
    named = _TYPE_OF_LETTER.get(text[2:3])
    if named is None:
        return real_from_bits(int(text, 16), "double")
    digits = text[3:]
    if FLOAT_BITS[named] == 128:  # the low half comes first
        digits = digits[16:] + digits[:16]
    return real_from_bits(int(digits, 16), named)


def _rounded(real: float, form: _Format) -> float:
    """Round to the type, ties to even. From LLVM 23 on, `float 0.1` is a valid constant."""
    if form.bits >= 64 or not math.isfinite(real):
        return real
    last_place = max(math.frexp(real)[1] - 1, 1 - form.bias) - form.fraction_bits
    return math.copysign(math.ldexp(round(math.ldexp(real, -last_place)), last_place), real)
