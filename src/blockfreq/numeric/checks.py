"""Checking the integers that users pass, before they reach fixed-width arithmetic."""

from __future__ import annotations

import operator
from typing import SupportsIndex

from blockfreq.support.errors import InvalidValueError


def checked(value: SupportsIndex, what: str, maximum: int, minimum: int = 0) -> int:
    """Return `value` as an int, or raise if it is no integer from `minimum` to `maximum`."""
    if not hasattr(value, "__index__"):
        raise InvalidValueError(f"{what} must be an integer, not {value!r}")
    number = operator.index(value)
    if not minimum <= number <= maximum:
        raise InvalidValueError(f"{what} must be from {minimum} to {maximum}, not {number}")
    return number
