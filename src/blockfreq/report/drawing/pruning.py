"""Choosing as much of a huge function as Graphviz can lay out in a few seconds.

Graphviz puts a hidden node wherever an edge crosses a row, and its time grows faster than their
number. So a long chain of tests that all leave to one block costs as much as a huge graph. Blocks
are kept hottest first. Each keeps an arrow from the row above it, and the other arrows are bought
from a budget, by heat for each row crossed. O(blocks + edges log edges).
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from blockfreq.report.drawing.sketch import Arrow, Sketch
from blockfreq.support.formatting import plural

_ROWS_PER_BLOCK = 20  # the budget for arrows, for each block that a picture may have
_ROWS_PER_ARROW = 6  # what routing one costs, however short it is
_LONG_ARROW = 40  # rows; routing is quadratic, and at this length that doubles its cost


class Excerpt(NamedTuple):
    """The part of a function that is drawn."""

    blocks: list[int]  # in file order
    arrows: list[Arrow]
    note: str  # a sentence on what is left out, if anything is


def choose_blocks(sketch: Sketch, most: int, wanted: Collection[int] = ()) -> list[int]:
    """Return the entry, the `wanted` blocks and the hottest others, in file order."""
    return sorted(list(dict.fromkeys([0, *wanted, *sketch.hottest_first[:most]]))[:most])


def prune(sketch: Sketch, most_blocks: int, wanted: Collection[int] = ()) -> Excerpt:
    blocks = choose_blocks(sketch, most_blocks, wanted)
    kept = set(blocks)
    arrows = [arrow for block in blocks for arrow in sketch.arrows(block) if arrow.target in kept]
    affordable = _affordable(sketch, arrows, most_blocks * _ROWS_PER_BLOCK)
    missing = []
    if len(blocks) < len(sketch.amounts):
        missing.append(
            f"the coldest {len(sketch.amounts) - len(blocks):,} of {len(sketch.amounts):,} blocks"
        )
    if len(affordable) < len(arrows):
        missing.append(plural(len(arrows) - len(affordable), "long or cold edge"))
    note = f"Too large to draw whole. Left out: {' and '.join(missing)}." if missing else ""
    return Excerpt(blocks, affordable, note)


def _affordable(sketch: Sketch, arrows: list[Arrow], budget: int) -> list[Arrow]:
    rank = sketch.analysis.graph.cfg.order().rank
    row = [0] * len(rank)  # by block: the longest way down to it
    from_above: dict[int, int] = {}  # by block: the arrow that ends that way
    for index in sorted(range(len(arrows)), key=lambda index: rank[arrows[index].source]):
        arrow = arrows[index]
        if not arrow.is_back and row[arrow.source] >= row[arrow.target]:
            row[arrow.target] = row[arrow.source] + 1
            from_above[arrow.target] = index

    spans = (abs(row[arrow.target] - row[arrow.source]) for arrow in arrows)
    costs = [_ROWS_PER_ARROW + span + span * span // _LONG_ARROW for span in spans]
    bought = set(from_above.values())
    budget -= sum(costs[index] for index in bought)
    for index in sorted(range(len(arrows)), key=lambda i: (-arrows[i].heat / costs[i], costs[i])):
        if index not in bought and costs[index] <= budget:
            bought.add(index)
            budget -= costs[index]
    return [arrows[index] for index in sorted(bought)]
