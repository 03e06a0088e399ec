"""The heat scale.

Lightness alone orders the levels, so the scale reads the same with any kind of colour blindness,
and in greyscale. Heat is a share of the function's hottest block.
"""

from __future__ import annotations

from bisect import bisect_right
from typing import NamedTuple

NEVER = 0  # the level of a block that does not run at all
# The share at which each level from 2 up begins. Roughly logarithmic, but finer near the top,
# where a function without loops has all of its blocks.
STEPS = (0.001, 0.01, 0.03, 0.1, 0.2, 0.4, 0.75)


class Shade(NamedTuple):
    fill: str
    ink: str  # for text on that fill


def _scale(fills: str, first_ink: str, second_ink: str, switch: int) -> list[Shade]:
    return [
        Shade(fill, first_ink if level < switch else second_ink)
        for level, fill in enumerate(fills.split())
    ]


# By level. On either background, the hotter a block is the more it stands out.
LIGHT = _scale(
    "#ffffff #fbf9f1 #fff2cc #fee3a1 #fdca79 #fba95c #f38049 #c9402f #8f1730",
    "#20242c",
    "#ffffff",
    7,
)
DARK = _scale(
    "#14161b #211f30 #33254d #4f2a68 #742f72 #a23a69 #de6551 #f59a48 #fcd671",
    "#f4f2f7",
    "#14161b",
    6,
)

LINE = "#6b7280"
LOOP = "#2563b0"


def level_of(amount: float, peak: float) -> int:
    """Return an amount's place on the scale, where `peak` is the largest."""
    return bisect_right(STEPS, amount / peak) + 1 if amount else NEVER
