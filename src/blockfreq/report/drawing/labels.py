"""Numbers and names, short enough for a picture."""

from __future__ import annotations

import math
from functools import lru_cache

from blockfreq.support.formatting import format_probability, printable

TIMES = "\N{MULTIPLICATION SIGN}"


def clip(text: str, length: int) -> str:
    """Return a user's text with nothing unprintable in it, and at most `length` characters."""
    text = printable(text[: length + 1])
    return text if len(text) <= length else text[: length - 1] + "…"


@lru_cache(maxsize=1024)
def short_number(value: float) -> str:
    """Return a number in full from 100 to a million, and otherwise to three digits."""
    if math.isinf(value):
        return "∞"
    if 100 <= value < 999_999.5:
        return f"{value:,.0f}"
    for power, suffix in ((1e6, "M"), (1e9, "G"), (1e12, "T")):
        if 0.9995 <= value / power < 999.5:
            return f"{value / power:.3g}{suffix}"
    return f"{value:.3g}"


@lru_cache(maxsize=1024)
def short_percent(probability: float) -> str:
    """Return a probability as `show` prints it, less the trailing zeros."""
    return format_probability(probability).rstrip("%0").rstrip(".") + "%"
