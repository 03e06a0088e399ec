"""Depth-first search from one root, without recursion.

The order matches `ReversePostOrderTraversal` in LLVM 22's ADT/PostOrderIterator.h.
"""

from __future__ import annotations

from typing import final

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE, Adjacency


@final
class Order:
    """The nodes that the root reaches, in the orders of one search. O(nodes + edges).

    Successors are tried in operand order, because mass rounding depends on it.
    """

    def __init__(self, graph: Adjacency, root: i64) -> None:
        count = graph.count
        first = graph.first
        target = graph.item
        next_edge = vec[i64]([NONE] * count)  # by node; NONE until it is reached
        parent = vec[i64]([NONE] * count)
        preorder = vec[i64]([root] * count)
        finished = vec[i64]([root] * count)  # filled from the back
        reached: i64 = 1
        unfinished = count
        next_edge[root] = first[root]
        node = root
        while node != NONE:
            edge = next_edge[node]
            if edge == first[node + 1]:
                unfinished -= 1
                finished[unfinished] = node
                node = parent[node]
                continue
            next_edge[node] = edge + 1
            successor = target[edge]
            if next_edge[successor] == NONE:
                next_edge[successor] = first[successor]
                parent[successor] = node
                preorder[reached] = successor
                reached += 1
                node = successor
        if reached < count:
            finished = finished[unfinished:]
            preorder = preorder[:reached]
        rank = next_edge  # unreached nodes already hold NONE
        for position in range(reached):
            rank[finished[position]] = position

        self.blocks = finished  # reverse post-order
        self.rank = rank  # by node: its place in `blocks`, or NONE if it is dead
        self.preorder = preorder
        self.parent = parent  # by node: who discovered it
