"""Numbers and users' names as text, the same in every message and report."""

from __future__ import annotations

import math
from collections.abc import Sequence


def printable(text: str) -> str:
    """Return the text with control characters and stray bytes spelled out, as `\\x1b`."""
    if text.isprintable():
        return text
    return "".join(
        character if character.isprintable() else _spell(character) for character in text
    )


def _spell(character: str) -> str:
    code = ord(character)
    if 0xDC80 <= code <= 0xDCFF:  # how a byte that is not UTF-8 is held in a str
        return f"\\x{code & 0xFF:02x}"
    return character.encode("unicode_escape").decode()


def format_frequency(value: float) -> str:
    """Five significant digits, like LLVM, but whole numbers in full up to a billion."""
    if math.isinf(value):
        return "inf"
    return f"{value:.0f}" if 1e5 <= round(value) < 1e9 else f"{value:.5g}"


def format_amount(value: float) -> str:
    """A count or an estimate of one: in full from 100 to a trillion, or else to three digits."""
    return f"{value:,.0f}" if 100 <= value < 1e12 else f"{value:.3g}"


def format_probability(value: float) -> str:
    """Two decimals, or as many as keep a rare or near-certain edge from reading 0% or 100%."""
    distance = min(value, 1 - value)
    decimals = 2 if not 0 < distance < 1e-4 else math.ceil(-math.log10(distance)) - 2
    return f"{value:.{decimals}%}"


def format_share(share: float) -> str:
    """Return a share as a sentence gives it. Only never and always read as 0% and 100%."""
    distance = min(share, 1 - share)
    if 0 < distance < 1e-4:
        return "under 0.01%" if share < 0.5 else "over 99.99%"
    return f"{round(100 * share, 1 if distance >= 0.01 else 2):g}%"


def plural(count: int, noun: str, ending: str = "s") -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}{ending}"


def format_names(names: Sequence[str], limit: int) -> str:
    """Return the first `limit` names and the number of the others, as in "a, b and 3 more"."""
    others = len(names) - limit
    return ", ".join(names[:limit]) + (f" and {others:,} more" if others > 0 else "")
