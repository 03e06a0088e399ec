"""The two structures of sparse elimination: a matrix that fills in, and a queue of pivots."""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, u64

from blockfreq.graph.adjacency import NONE
from blockfreq.numeric.digits import U64_MAX, bit_length
from blockfreq.numeric.wide import Wide, WideVector

_GOLDEN: Final = 0x9E37_79B9_7F4A_7C15  # 2**64 over the golden ratio, for Fibonacci hashing
_FIRST_FILLING_LEVEL: Final = 32


@final
class SparseMatrix:
    """Weighted edges, at most one per pair of nodes, on linked lists by source and by target.

    Edges are never removed. Those of an eliminated node stay, and its user skips them.
    """

    def __init__(self, count: i64) -> None:
        self.first_out = vec[i64]([NONE] * count)
        self.first_in = vec[i64]([NONE] * count)
        self.out_degree = vec[i64]([0] * count)
        self.in_degree = vec[i64]([0] * count)
        self.source = vec[i64](capacity=3 * count)
        self.target = vec[i64](capacity=3 * count)
        self.next_out = vec[i64](capacity=3 * count)
        self.next_in = vec[i64](capacity=3 * count)
        self.gain = WideVector(0)
        self._bits = bit_length(u64(count)) + 3
        self._table = vec[i64]([NONE] * (i64(1) << self._bits))  # edges, hashed by their ends

    def add(self, source: i64, target: i64, gain: Wide) -> None:
        """Add to the gain between two nodes, making the edge if it is new."""
        slot = self._slot(source, target)
        if self._table[slot] != NONE:
            self.gain.add(self._table[slot], gain)
            return
        edge: i64 = len(self.source)
        self._table[slot] = edge
        self.source = append(self.source, source)
        self.target = append(self.target, target)
        self.next_out = append(self.next_out, self.first_out[source])
        self.next_in = append(self.next_in, self.first_in[target])
        self.gain.append(gain)
        self.first_out[source] = edge
        self.first_in[target] = edge
        self.out_degree[source] += 1
        self.in_degree[target] += 1
        if 2 * edge > len(self._table):
            self._grow()

    def _slot(self, source: i64, target: i64) -> i64:
        mixed = (u64(source) << 32 | u64(target)) * _GOLDEN & U64_MAX
        slot = i64(mixed >> u64(64 - self._bits))
        while True:
            edge = self._table[slot]
            if edge == NONE or (self.source[edge] == source and self.target[edge] == target):
                return slot
            slot = (slot + 1) & (len(self._table) - 1)

    def _grow(self) -> None:
        self._bits += 1
        self._table = vec[i64]([NONE] * (i64(1) << self._bits))
        for edge in range(len(self.source)):
            self._table[self._slot(self.source[edge], self.target[edge])] = edge


@final
class PivotQueue:
    """Nodes by the cost of eliminating them, roughly: each level is a stack.

    A node with one predecessor or one successor adds no edge, and comes before all others. A
    reducible graph always has one, and stays reducible without it. The rest follow Markowitz's
    rule, the least product of the two degrees.
    """

    def __init__(self, count: i64) -> None:
        self._level = vec[i64]([NONE] * count)  # by node; entries at any other level are stale
        self._top = vec[i64]()  # by level: an entry
        self._node = vec[i64](capacity=2 * count)  # by entry
        self._below = vec[i64](capacity=2 * count)  # by entry
        self._lowest: i64 = 0

    def update(self, node: i64, in_degree: i64, out_degree: i64) -> None:
        work = in_degree * out_degree
        level = bit_length(u64(work))
        if in_degree > 1 and out_degree > 1:
            # Four levels to each doubling, as the order among these decides the fill.
            level = _FIRST_FILLING_LEVEL + 4 * level + (work >> (level - 3) & 3)
        if level == self._level[node]:
            return
        while len(self._top) <= level:
            self._top = append(self._top, NONE)
        self._level[node] = level
        self._below = append(self._below, self._top[level])
        self._top[level] = len(self._node)
        self._node = append(self._node, node)
        self._lowest = min(self._lowest, level)

    def pop(self) -> i64:
        """Remove a cheapest node. The queue must not be empty."""
        while True:
            entry = self._top[self._lowest]
            if entry == NONE:
                self._lowest += 1
                continue
            self._top[self._lowest] = self._below[entry]
            node = self._node[entry]
            if self._level[node] == self._lowest:
                self._level[node] = NONE
                return node
