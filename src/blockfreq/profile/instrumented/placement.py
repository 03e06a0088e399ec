"""Where LLVM 22 puts a function's counters.

Flow is conserved, so the counts on a spanning tree follow from those on the other edges (Knuth
and Stevenson, 1973). Kruskal's algorithm takes the heaviest edges into the tree, and each other
edge gets a counter, numbered from the heaviest down. It takes O(edges log edges).

Counters carry no labels and the hash does not cover the weights, so a changed hint or attribute
moves them unnoticed; misfits.py looks for the signs. An edge that can hold no counter is taken
never to run.

It matches `CFGMST::computeMinimumSpanningTree` in Transforms/Instrumentation/CFGMST.h, and
`getInstrBB` in PGOInstrumentation.cpp beside it.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, u8

from blockfreq.graph.adjacency import NONE
from blockfreq.graph.loops import find_root
from blockfreq.ir.instructions import Op
from blockfreq.profile.instrumented.edge_weights import EdgeWeights
from blockfreq.profile.instrumented.flow import OUTSIDE


class Role:
    """How an edge comes by its count."""

    IGNORED: Final = 0  # a coroutine's exit at a suspension, which is no real edge
    DERIVED: Final = 1
    COUNTED: Final = 2
    UNINSTRUMENTABLE: Final = 3  # it needs a counter, and none can be placed


@final
class Placement:
    """The edges that have counters. Making it splits the graph's critical edges among them."""

    def __init__(self, weights: EdgeWeights, is_entry_first: bool, is_coroutine: bool) -> None:
        graph = weights.graph
        self.graph = graph
        self.weights = weights
        self.role = vec[u8]([Role.IGNORED] * len(graph.source))  # by edge
        self.counter_nodes = vec[i64]()  # by counter: the node whose runs it counts
        edges = [int(edge) for edge in graph.edges]
        self.ranked = vec[i64](sorted(edges, key=weights.weight.__getitem__, reverse=True))
        for edge in graph.edges:
            if not (is_coroutine and self._is_suspension(edge)):
                self.role[edge] = Role.DERIVED
        in_tree = self._spanning_tree()
        if is_entry_first:
            last = len(self.ranked) - 1
            self.ranked[0], self.ranked[last] = self.ranked[last], self.ranked[0]
        self._unsplit = weights.first_parallel[:]  # at a group's first edge: its next unsplit one
        for edge in self.ranked:
            if self.role[edge] != Role.IGNORED and not in_tree[edge]:
                self._place_counter(edge)

    def _is_suspension(self, edge: i64) -> bool:
        graph = self.graph
        source = graph.source[edge]
        if source == OUTSIDE or graph.last_opcode(source) != Op.SWITCH:
            return False
        body = graph.body
        tested = body.condition(body.terminator(source))
        return (
            self.weights.first_parallel[edge] == body.cfg.first_edge[source]
            and tested != NONE
            and body.opcode[tested] == Op.CALL
            and body.callee_name(tested) == "llvm.coro.suspend"
        )

    def _spanning_tree(self) -> vec[u8]:
        graph = self.graph
        in_tree = vec[u8]([0] * len(graph.source))
        link = vec[i64]([NONE] * (graph.node_count() + 1))
        has_exit = False
        for edge in self.ranked:
            target = graph.target[edge]
            if target == OUTSIDE:
                has_exit = True
            elif self.weights.is_critical[edge] and graph.first_opcode(target) == Op.LANDINGPAD:
                in_tree[edge] = u8(_join(link, graph.source[edge], target))  # cannot be split
        for edge in self.ranked:
            source = graph.source[edge]
            # Without an exit, nothing else would tell how often the function was entered.
            may_derive = self.role[edge] != Role.IGNORED and (has_exit or source != OUTSIDE)
            if may_derive and _join(link, source, graph.target[edge]):
                in_tree[edge] = 1
        return in_tree

    def _place_counter(self, edge: i64) -> None:
        graph = self.graph
        source = graph.source[edge]
        node = graph.target[edge]
        if self.weights.is_critical[edge]:
            original = graph.body.cfg.target[edge]
            if graph.last_opcode(source) == Op.INDIRECTBR or graph.is_eh_pad(original):
                self.role[edge] = Role.UNINSTRUMENTABLE
                return
            # LLVM splits the first slot that still leads there, whichever one it meant.
            group = self.weights.first_parallel[edge]
            edge = self._unsplit[group]
            self._unsplit[group] = self.weights.next_parallel[edge]
            node = graph.split(edge)
            self.role = append(self.role, Role.DERIVED)
        elif source != OUTSIDE:
            if graph.out_degree(source) <= 1:
                node = source
            if graph.last_opcode(node) == Op.CATCHSWITCH:  # which must be alone in its block
                self.role[edge] = Role.UNINSTRUMENTABLE
                return
        self.role[edge] = Role.COUNTED
        self.counter_nodes = append(self.counter_nodes, node)


def _join(link: vec[i64], one: i64, other: i64) -> bool:
    """Unite the sets of two nodes. Return False if they were one already."""
    root = find_root(link, one - OUTSIDE)
    other_root = find_root(link, other - OUTSIDE)
    if root != other_root:
        link[other_root] = root
    return root != other_root
