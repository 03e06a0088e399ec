"""Folding the cold cases of a wide `switch` into one node, so that its picture stays narrow.

A case is a subtree of the dominator tree below the switch, and is as hot as its hottest block. So
a rare case that holds a hot loop stays, and so does the block where the cases meet. The blocks of
the cold ones are contracted into the first of them. O(blocks + edges), besides sorting the cases.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from blockfreq.report.drawing.heat_graph import Arc, HeatGraph, Node
from blockfreq.support.formatting import plural

_MAX_UNFOLDED = 16  # successors of a branch that is left as it is
_MIN_KEPT, _MAX_KEPT = 5, 10  # cases
_COLD_SHARE = 0.02  # of the hottest case
_MIN_FOLDED = 4
_MAX_ARCS_OUT = 3  # of a fold


class Fold(NamedTuple):
    """The cold cases of one branch."""

    node: int  # the block that stands for them all
    branch: int
    cases: list[list[int]]  # the blocks of each, head first; the hottest case first


def find_folds(graph: HeatGraph, wanted: Collection[int]) -> list[Fold]:
    """Return a fold for each wide branch. None of them holds a `wanted` block."""
    cfg = graph.analysis.graph.cfg
    order = list(cfg.order().blocks)
    wide = [block for block in order if cfg.out_degree(block) > _MAX_UNFOLDED]
    wide = [block for block in wide if len(graph.arcs(block)) > _MAX_UNFOLDED]
    if not wide:
        return []
    parent, loop = cfg.dominators().parent, cfg.loops().innermost
    children: list[list[int]] = [[] for _ in graph.amounts]
    for block in order[1:]:
        children[parent[block]].append(block)
    peak = [math.inf if b in wanted else amount for b, amount in enumerate(graph.amounts)]
    for block in reversed(order[1:]):
        peak[parent[block]] = max(peak[parent[block]], peak[block])

    folds = []
    folded: set[int] = set()
    for branch in wide:
        heads = [] if branch in folded else _cold_cases(sorted(children[branch]), peak)
        if len(heads) >= _MIN_FOLDED:
            cases = [_subtree(head, children) for head in heads]
            folded.update(block for case in cases for block in case)
            node = next((head for head in heads if loop[head] == loop[branch]), heads[0])
            folds.append(Fold(node, branch, cases))
    return folds


def _cold_cases(heads: list[int], peak: list[float]) -> list[int]:
    heads = sorted((head for head in heads if peak[head] < math.inf), key=lambda head: -peak[head])
    warm = sum(peak[head] > _COLD_SHARE * peak[heads[0]] for head in heads[:_MAX_KEPT])
    return heads[max(_MIN_KEPT, warm) :]


def _subtree(head: int, children: list[list[int]]) -> list[int]:
    blocks = [head]
    for block in blocks:
        blocks += children[block]
    return [head, *sorted(blocks[1:])]


class FoldedGraph(HeatGraph):
    """A graph in which each fold is one node, as hot as the flow into it."""

    def __init__(self, whole: HeatGraph, folds: Sequence[Fold]) -> None:
        super().__init__(whole.analysis, whole.amounts)
        self.captions, self.counts_edges = whole.captions, whole.counts_edges
        self._whole = whole
        self._folds = {fold.node: fold for fold in folds}
        self._node_of = {b: fold.node for fold in folds for case in fold.cases for b in case}
        for fold in folds:
            self.amounts[fold.node] = whole.amount_of_cases(fold.branch, fold.cases)

    @cached_property
    def hottest_first(self) -> list[int]:
        blocks = (block for block in self._whole.hottest_first if block not in self._node_of)
        return [*self._folds, *blocks]

    def spell(self, amount: float) -> str:
        return self._whole.spell(amount)

    def loop_label(self, loop: int) -> str:
        return self._whole.loop_label(loop)

    def name(self, block: int) -> str:
        fold = self._folds.get(block)
        return super().name(block) if fold is None else f"{len(fold.cases):,} colder cases"

    def node(self, block: int) -> Node:
        fold = self._folds.get(block)
        if fold is None:
            return super().node(block)
        caption = f"▸ open {plural(sum(map(len, fold.cases)), 'block')}"
        return Node(self.name(block), caption, *self.heat(self.amounts[block]), is_fold=True)

    def _make_arcs(self, block: int) -> list[Arc]:
        fold = self._folds.get(block)
        if fold is None:
            return self._contract(block, self._whole.arcs(block))
        inside = (member for case in fold.cases for member in case)
        arcs = self._contract(block, [arc for member in inside for arc in self._whole.arcs(member)])
        leaving = [arc._replace(probability=0, reason=None) for arc in arcs if arc.target != block]
        return sorted(leaving, key=lambda arc: -arc.heat)[:_MAX_ARCS_OUT]

    def _contract(self, source: int, arcs: list[Arc]) -> list[Arc]:
        """Return one arc from `source` for each node that these arcs lead to."""
        by_node: dict[int, list[Arc]] = {}
        for arc in arcs:
            by_node.setdefault(self._node_of.get(arc.target, arc.target), []).append(arc)
        return [
            Arc(
                source,
                node,
                [edge for arc in group for edge in arc.edges],
                min(1.0, math.fsum(arc.probability for arc in group)),
                group[0].reason,
                min(1.0, math.fsum(arc.heat for arc in group)),
                group[0].is_back,
            )
            for node, group in by_node.items()
        ]
