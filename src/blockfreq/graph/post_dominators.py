"""Post-dominator trees, with the roots that LLVM 22 picks for endless loops.

The tree has one node more than the graph: a virtual exit, numbered last, above every root.

The roots match `FindRoots` and `RemoveRedundantRoots` in Support/GenericDomTreeConstruction.h.
"""

from __future__ import annotations

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE, Adjacency
from blockfreq.graph.dominators import DominatorTree, dominator_tree
from blockfreq.graph.order import Order


def post_dominator_tree(successors: Adjacency, predecessors: Adjacency) -> DominatorTree:
    """Return the tree of all blocks, also of those that reach no exit."""
    count = successors.count
    roots = vec[i64]()
    for block in range(count):
        if successors.degree(block) == 0:
            roots = append(roots, block)
    order = Order(_with_exit(predecessors, roots), count)
    if len(order.blocks) <= count:
        for root in _endless_roots(successors, predecessors, order.rank):
            roots = append(roots, root)
        order = Order(_with_exit(predecessors, roots), count)
    return dominator_tree(order, _into_exit(successors, roots))


def _with_exit(predecessors: Adjacency, roots: vec[i64]) -> Adjacency:
    """Return the reversed graph, in which the virtual exit leads to the roots."""
    count = predecessors.count
    edges: i64 = len(predecessors.item)
    first = vec[i64]([edges + len(roots)] * (count + 2))
    for block in range(count + 1):
        first[block] = predecessors.first[block]
    item = vec[i64]([0] * (edges + len(roots)))
    for slot in range(edges):
        item[slot] = predecessors.item[slot]
    for slot in range(len(roots)):
        item[edges + slot] = roots[slot]
    return Adjacency(first, item)


def _into_exit(successors: Adjacency, roots: vec[i64]) -> Adjacency:
    """Return the graph with an edge from each root to the virtual exit."""
    count = successors.count
    first = vec[i64]([0] * (count + 2))
    for root in roots:
        first[root + 1] = 1
    item = vec[i64]([count] * (len(successors.item) + len(roots)))
    for block in range(count):
        slot = first[block]
        for edge in range(successors.first[block], successors.first[block + 1]):
            item[slot] = successors.item[edge]
            slot += 1
        first[block + 1] += slot
    first[count + 1] = first[count]
    return Adjacency(first, item)


def _endless_roots(successors: Adjacency, predecessors: Adjacency, rank: vec[i64]) -> vec[i64]:
    """Return one root per region that reaches no exit. `rank` is NONE in those regions."""
    count = successors.count
    covered = vec[bool]([rank[block] != NONE for block in range(count)])
    seen_by = vec[i64]([NONE] * count)
    candidates = vec[i64]()
    for block in range(count):
        if not covered[block]:
            root = _last_discovered(successors, block, covered, seen_by)
            candidates = append(candidates, root)
            _cover(predecessors, root, covered)

    # A root can reach only later ones, or it would have been covered. Such a root is redundant.
    reaches_later = vec[bool]([False] * count)
    roots = vec[i64]()
    while len(candidates):
        candidates, root = pop(candidates)
        if not reaches_later[root]:
            roots = append(roots, root)
            _cover(predecessors, root, reaches_later)
    return roots


def _last_discovered(
    successors: Adjacency, start: i64, covered: vec[bool], seen_by: vec[i64]
) -> i64:
    """Return the last block that a depth-first search from `start` finds.

    Successors that are later in the file are tried first.
    """
    last = start
    stack = vec[i64]([start])
    while len(stack):
        stack, block = pop(stack)
        if covered[block] or seen_by[block] == start:
            continue
        seen_by[block] = start
        last = block
        for successor in sorted(successors.of(block)):
            stack = append(stack, successor)
    return last


def _cover(predecessors: Adjacency, root: i64, covered: vec[bool]) -> None:
    """Mark every block that reaches `root`."""
    stack = vec[i64]([root])
    while len(stack):
        stack, block = pop(stack)
        if not covered[block]:
            covered[block] = True
            for slot in range(predecessors.first[block], predecessors.first[block + 1]):
                stack = append(stack, predecessors.item[slot])
