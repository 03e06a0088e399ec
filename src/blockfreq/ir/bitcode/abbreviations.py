"""Abbreviations: the layouts that a bitcode file defines for its own records."""

from __future__ import annotations

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE

# A step of an abbreviation is a literal if it is not negative, `-width` for a fixed-width field,
# `VARIABLE - width` for a variable-width one, or one of the others.
VARIABLE: Final = -64
CHAR6: Final = -33
ARRAY: Final = -34
BLOB: Final = -35
NO_TAIL: Final = 0


@final
class Abbreviation:
    def __init__(self, steps: vec[i64], tail: i64) -> None:
        self.steps = steps  # for the code, then for each scalar field
        self.tail = tail  # the step of a closing array's items, `BLOB` or `NO_TAIL`
        self.item_width = step_width(tail)
        is_name = len(steps) == 2 and steps[1] == VARIABLE - 8 and CHAR6 <= tail < 0
        self.name_code: i64 = steps[0] if is_name else i64(NONE)  # for `Cursor.skip_names`


def step_width(step: i64) -> i64:
    if step == CHAR6:
        return 6
    return VARIABLE - step if step < VARIABLE else -step
