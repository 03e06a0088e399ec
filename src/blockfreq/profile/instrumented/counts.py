"""From counters to the count of every node and edge, as LLVM 22 derives them.

A node whose edges on one side are all known has their sum as its count, and a lone unknown edge
on the other side takes what is left, or 0 if that would be negative. LLVM sweeps the function
backwards until nothing changes, which is quadratic. The order shows in the result when a run has
left a function midway, so we keep it, but visit only nodes whose edges have changed: O(n log n).

It matches `setInstrumentedCounts` and `populateCounters` in
Transforms/Instrumentation/PGOInstrumentation.cpp.
"""

from __future__ import annotations

from heapq import heappop, heappush
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, u8

from blockfreq.graph.adjacency import NONE
from blockfreq.numeric.digits import U64_MAX
from blockfreq.profile.instrumented.flow import OUTSIDE
from blockfreq.profile.instrumented.placement import Placement, Role

_UNKNOWN: Final = -1


@final
class IncidentEdges:
    """The edges into each node, or those out of it. Every array is by node."""

    def __init__(self, node_count: i64) -> None:
        self.known_sum: list[int] = [0] * node_count
        self.unknown = vec[i64]([0] * node_count)
        self.unknown_ids = vec[i64]([0] * node_count)  # xor-ed, so the last one left is its id

    def add_unknown(self, node: i64, edge: i64) -> None:
        if node != OUTSIDE:
            self.unknown[node] += 1
            self.unknown_ids[node] ^= edge

    def set_count(self, node: i64, edge: i64, count: int) -> None:
        if node != OUTSIDE:
            self.unknown[node] -= 1
            self.unknown_ids[node] ^= edge
            self.known_sum[node] += count


def unknown_edges(placement: Placement) -> tuple[IncidentEdges, IncidentEdges]:
    """Return the edges into and out of each node, all of them unknown."""
    graph = placement.graph
    inward = IncidentEdges(graph.node_count())
    outward = IncidentEdges(graph.node_count())
    for edge in range(len(placement.role)):
        if placement.role[edge] != Role.IGNORED:
            inward.add_unknown(graph.target[edge], edge)
            outward.add_unknown(graph.source[edge], edge)
    return inward, outward


@final
class Counts:
    """The count of each node and edge of the instrumented graph."""

    def __init__(self, placement: Placement, counters: list[int]) -> None:
        graph = placement.graph
        self.graph = graph
        self.of_node: list[int] = [_UNKNOWN] * graph.node_count()
        self.of_edge: list[int] = [0] * len(graph.source)
        self.is_clamped = False  # whether some count was raised to 0, or the entry's to 1
        self.order = graph.final_order()
        self._inward, self._outward = unknown_edges(placement)
        for index in range(len(placement.counter_nodes)):
            node = placement.counter_nodes[index]
            self.of_node[node] = counters[index]
            if node == 0 and not counters[index]:  # but something in the function ran
                self.of_node[node] = 1
                self.is_clamped = True
        self._set_counted_edges(placement.role)
        self._sweep()
        self.of_node = [max(count, 0) for count in self.of_node]

    def _set_counted_edges(self, role: vec[u8]) -> None:
        in_degree = self._inward.unknown[:]
        out_degree = self._outward.unknown[:]
        for edge in range(len(role)):
            if role[edge] == Role.COUNTED or role[edge] == Role.UNINSTRUMENTABLE:
                count = self._count_if_only_edge(self.graph.source[edge], out_degree)
                if count == _UNKNOWN:
                    count = self._count_if_only_edge(self.graph.target[edge], in_degree)
                self._set_edge(edge, max(count, 0))

    def _count_if_only_edge(self, node: i64, degree: vec[i64]) -> int:
        return self.of_node[node] if node != OUTSIDE and degree[node] == 1 else _UNKNOWN

    def _set_edge(self, edge: i64, count: int) -> None:
        self.of_edge[edge] = count
        self._inward.set_count(self.graph.target[edge], edge, count)
        self._outward.set_count(self.graph.source[edge], edge, count)

    def _sweep(self) -> None:
        """Derive the unknown counts, in the order of LLVM's sweeps.

        A visit's time is its sweep's number times `size`, plus its place in the sweep.
        """
        size: i64 = len(self.order)
        place = vec[i64]([0] * self.graph.node_count())
        for index in range(size):
            place[self.order[index]] = size - 1 - index
        later: list[int] = []  # a heap of times after the first sweep
        time: i64 = 0
        while time < size or later:
            now: i64 = time if time < size else heappop(later)
            time += 1
            node = self.order[size - 1 - now % size]
            for is_outward in (True, False):
                changed = self._visit(node, is_outward)
                if changed != NONE:
                    due = now + (place[changed] - now) % size
                    if due >= size:
                        heappush(later, due)

    def _visit(self, node: i64, is_outward: bool) -> i64:
        """Set the one unknown edge into or out of a node, and return its other end, or NONE."""
        if self.of_node[node] == _UNKNOWN:
            full = self._inward if self._outward.unknown[node] else self._outward
            if full.unknown[node]:
                return NONE
            self.of_node[node] = _wrapped(full.known_sum[node])
        side = self._outward if is_outward else self._inward
        if side.unknown[node] != 1:
            return NONE
        edge = side.unknown_ids[node]
        rest = self.of_node[node] - _wrapped(side.known_sum[node])
        if rest < 0:
            self.is_clamped = True
        self._set_edge(edge, max(rest, 0))
        return self.graph.target[edge] if is_outward else self.graph.source[edge]


def _wrapped(total: int) -> int:
    return total if total < 2**60 else total & U64_MAX
