"""Dominator trees, by Lengauer and Tarjan's algorithm with path compression.

"A fast algorithm for finding dominators in a flowgraph", TOPLAS 1979. It takes O(edges log nodes)
on any shape, where the iterative algorithm and Semi-NCA are quadratic on some.
"""

from __future__ import annotations

from typing import final

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE, Adjacency
from blockfreq.graph.order import Order


@final
class DominatorTree:
    """Immediate dominators, with intervals that answer `dominates` in constant time."""

    def __init__(self, parent: vec[i64], top_down: vec[i64]) -> None:
        """Make the tree from each node's immediate dominator.

        `top_down` lists the tree's nodes, root first and each parent before its children.
        """
        size = vec[i64]([0] * len(parent))
        position: i64 = len(top_down) - 1
        while position >= 0:
            node = top_down[position]
            size[node] += 1
            if position:
                size[parent[node]] += size[node]
            position -= 1
        start = vec[i64]([NONE] * len(parent))
        next_free = vec[i64]([1] * len(parent))
        start[top_down[0]] = 0
        for position in range(1, len(top_down)):
            node = top_down[position]
            start[node] = next_free[parent[node]]
            next_free[parent[node]] += size[node]
            next_free[node] = start[node] + 1

        self.parent = parent  # by node; NONE for the root and for nodes outside the tree
        self.start = start  # by node: its number in a pre-order of the tree, or NONE
        self.size = size  # by node: how many nodes it dominates, itself included

    def dominates(self, above: i64, below: i64) -> bool:
        """Tell whether `above` dominates `below`.

        A node dominates itself. One outside the tree neither dominates nor is dominated.
        """
        offset = self.start[below] - self.start[above]
        return 0 <= offset < self.size[above]


def dominator_tree(order: Order, predecessors: Adjacency) -> DominatorTree:
    """Return the dominators of the nodes in `order`, from its root."""
    node_at = order.preorder
    reached: i64 = len(node_at)
    number = vec[i64]([NONE] * predecessors.count)
    for index in range(reached):
        number[node_at[index]] = index
    first = predecessors.first
    source = predecessors.item
    discoverer = order.parent

    # From here on, nodes go by their pre-order numbers.
    forest = _Forest(reached)
    semi = forest.semi
    idom = vec[i64]([0] * reached)
    bucket = vec[i64]([NONE] * reached)  # heads of the lists of nodes with this semidominator
    next_in_bucket = vec[i64]([NONE] * reached)
    index = reached - 1
    while index > 0:
        node = node_at[index]
        least = index
        for slot in range(first[node], first[node + 1]):
            other = number[source[slot]]
            if other > index:
                other = semi[forest.least_above(other)]
            if NONE < other < least:
                least = other
        semi[index] = least
        next_in_bucket[index] = bucket[least]
        bucket[least] = index
        above = number[discoverer[node]]
        forest.ancestor[index] = above
        waiting = bucket[above]
        bucket[above] = NONE
        while waiting != NONE:
            best = forest.least_above(waiting)
            idom[waiting] = best if semi[best] < semi[waiting] else above
            waiting = next_in_bucket[waiting]
        index -= 1

    parent = vec[i64]([NONE] * predecessors.count)
    for index in range(1, reached):
        if idom[index] != semi[index]:
            idom[index] = idom[idom[index]]
        parent[node_at[index]] = node_at[idom[index]]
    return DominatorTree(parent, node_at)


@final
class _Forest:
    """The link-eval forest of the paper."""

    def __init__(self, count: i64) -> None:
        label = vec[i64]([0] * count)
        for index in range(count):
            label[index] = index
        self.semi = vec[i64]([0] * count)
        self.ancestor = vec[i64]([NONE] * count)
        self.label = label
        self.path = vec[i64]([0] * count)

    def least_above(self, start: i64) -> i64:
        """Return the node of least semidominator between a linked node and its root."""
        ancestor = self.ancestor
        label = self.label
        depth: i64 = 0
        node = start
        while ancestor[ancestor[node]] != NONE:
            self.path[depth] = node
            depth += 1
            node = ancestor[node]
        while depth:
            depth -= 1
            below = self.path[depth]
            if self.semi[label[node]] < self.semi[label[below]]:
                label[below] = label[node]
            ancestor[below] = ancestor[node]
            node = below
        return label[start]
