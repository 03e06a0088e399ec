"""Lists of ids, one list per node, packed into two flat arrays."""

from __future__ import annotations

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

NONE: Final[i64] = -1


@final
class Adjacency:
    """A list of ids for each node: that of node n is `item[first[n]:first[n + 1]]`."""

    def __init__(self, first: vec[i64], item: vec[i64]) -> None:
        self.first = first
        self.item = item
        self.count: i64 = len(first) - 1

    def of(self, node: i64) -> vec[i64]:
        """Return a copy of one node's list. Kernels index the arrays instead."""
        return self.item[self.first[node] : self.first[node + 1]]

    def degree(self, node: i64) -> i64:
        return self.first[node + 1] - self.first[node]


def group_by(key: vec[i64], count: i64) -> Adjacency:
    """Return, for each key below `count`, the ascending positions that hold it. NONE is skipped."""
    first = vec[i64]([0] * (count + 1))
    for node in key:
        if node != NONE:
            first[node] += 1
    for node in range(count):
        first[node + 1] += first[node]
    item = vec[i64]([0] * first[count])
    position: i64 = len(key) - 1
    while position >= 0:
        node = key[position]
        if node != NONE:
            first[node] -= 1
            item[first[node]] = position
        position -= 1
    return Adjacency(first, item)


def transpose(graph: Adjacency) -> Adjacency:
    """Return each node's predecessors, one per edge, from the last edge to the first.

    That is the order of LLVM's use lists, and it shows in the estimated block weights.
    """
    count = graph.count
    first_edge = graph.first
    target = graph.item
    first = vec[i64]([0] * (count + 1))
    for node in target:
        first[node] += 1
    for node in range(count):
        first[node + 1] += first[node]
    source = vec[i64]([0] * len(target))
    for node in range(count):
        for edge in range(first_edge[node], first_edge[node + 1]):
            successor = target[edge]
            first[successor] -= 1
            source[first[successor]] = node
    return Adjacency(first, source)
