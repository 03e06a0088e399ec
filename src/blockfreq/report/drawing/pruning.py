"""Choosing as much of a huge function as Graphviz can lay out in a few seconds.

Graphviz puts a hidden node wherever an edge crosses a rank, and its time grows faster than their
number. So a long chain of tests that all leave to one block costs as much as a huge graph. Blocks
are kept hottest first. Each keeps an arc from the row above it, and the other arcs are chosen
from a budget, by heat for each row crossed. O(blocks + edges log edges).
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from blockfreq.report.drawing.heat_graph import Arc, HeatGraph
from blockfreq.support.formatting import plural

_ROWS_PER_BLOCK = 20  # the budget for arcs, for each block that a picture may have
_ROWS_PER_ARC = 6  # what routing one costs, however short it is
_LONG_ARC = 40  # rows; routing is quadratic, and at this length that doubles its cost


class Subgraph(NamedTuple):
    """The part of a function that is drawn."""

    blocks: list[int]  # in file order
    arcs: list[Arc]
    note: str  # a sentence on what is left out, if anything is


def choose_blocks(graph: HeatGraph, limit: int, wanted: Collection[int] = ()) -> list[int]:
    """Return the entry, the `wanted` blocks and the hottest others, in file order."""
    return sorted(list(dict.fromkeys([0, *wanted, *graph.hottest_first[:limit]]))[:limit])


def prune(graph: HeatGraph, max_blocks: int, wanted: Collection[int] = ()) -> Subgraph:
    """Return the hottest part of a graph, with the entry and the `wanted` blocks."""
    blocks = choose_blocks(graph, max_blocks, wanted)
    kept = set(blocks)
    arcs = [arc for block in blocks for arc in graph.arcs(block) if arc.target in kept]
    drawn = _arcs_within(graph, arcs, max_blocks * _ROWS_PER_BLOCK)
    missing = []
    if cold := len(graph.hottest_first) - len(blocks):
        missing.append(f"the coldest {cold:,} of {len(graph.amounts):,} blocks")
    if len(drawn) < len(arcs):
        missing.append(plural(len(arcs) - len(drawn), "long or cold edge"))
    note = f"Too large to draw whole. Left out: {' and '.join(missing)}." if missing else ""
    return Subgraph(blocks, drawn, note)


def _arcs_within(graph: HeatGraph, arcs: list[Arc], budget: int) -> list[Arc]:
    rank = graph.analysis.graph.cfg.order().rank
    row = [0] * len(rank)  # by block: the longest path down to it
    from_above: dict[int, int] = {}  # by block: the arc that ends that path
    for index in sorted(range(len(arcs)), key=lambda index: rank[arcs[index].source]):
        arc = arcs[index]
        if not arc.is_back and row[arc.source] >= row[arc.target]:
            row[arc.target] = row[arc.source] + 1
            from_above[arc.target] = index

    spans = (abs(row[arc.target] - row[arc.source]) for arc in arcs)
    costs = [_ROWS_PER_ARC + span + span * span // _LONG_ARC for span in spans]
    chosen = set(from_above.values())
    budget -= sum(costs[index] for index in chosen)
    for index in sorted(range(len(arcs)), key=lambda i: (-arcs[i].heat / costs[i], costs[i])):
        if index not in chosen and costs[index] <= budget:
            chosen.add(index)
            budget -= costs[index]
    return [arcs[index] for index in sorted(chosen)]
