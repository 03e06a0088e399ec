"""Natural loops, nested as by `LoopInfoBase::analyze` in LLVM 22's GenericLoopInfoImpl.h.

A header is a block that dominates one of its predecessors. Headers are taken innermost first, and
each claims the blocks that reach its back edges. A union-find skips over the loops already found,
as in Tarjan's "Testing flow graph reducibility", so deep nests cost near-linear time.
"""

from __future__ import annotations

from typing import final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE, Adjacency, group_by
from blockfreq.graph.dominators import DominatorTree
from blockfreq.graph.order import Order


@final
class Loops:
    """The loop forest, numbered in pre-order: loop l holds exactly the loops l to `end[l] - 1`.

    Siblings come in the reverse post-order of their headers.
    """

    def __init__(
        self, header: vec[i64], parent: vec[i64], end: vec[i64], innermost: vec[i64]
    ) -> None:
        depth = vec[i64]([1] * len(header))
        for loop in range(len(header)):
            if parent[loop] != NONE:
                depth[loop] = depth[parent[loop]] + 1
        self.count: i64 = len(header)
        self.header = header  # by loop
        self.parent = parent  # by loop; NONE at the top level
        self.end = end  # by loop
        self.depth = depth  # by loop; 1 at the top level
        self.innermost = innermost  # by block; NONE outside all loops
        self._members: Adjacency | None = None

    def contains(self, loop: i64, block: i64) -> bool:
        return loop <= self.innermost[block] < self.end[loop]

    def is_innermost(self, loop: i64) -> bool:
        return self.end[loop] == loop + 1

    def blocks(self, loop: i64) -> vec[i64]:
        """Return a loop's own blocks in file order, then those of each loop inside it."""
        own = self.own_blocks()
        return own.item[own.first[loop] : own.first[self.end[loop]]]

    def own_blocks(self) -> Adjacency:
        """Return, by loop, the blocks that are in it and in no deeper loop."""
        if self._members is None:
            self._members = group_by(self.innermost, self.count)
        return self._members


def no_loops(block_count: i64) -> Loops:
    return Loops(vec[i64](), vec[i64](), vec[i64](), vec[i64]([NONE] * block_count))


def has_cycle(successors: Adjacency, order: Order) -> bool:
    """Tell whether some edge between live blocks goes backward in reverse post-order."""
    rank = order.rank
    for block in order.blocks:
        for edge in range(successors.first[block], successors.first[block + 1]):
            if rank[successors.item[edge]] <= rank[block]:
                return True
    return False


def is_reducible(successors: Adjacency, order: Order, loops: Loops) -> bool:
    """Tell whether every backward edge is the back edge of a natural loop."""
    rank = order.rank
    for block in order.blocks:
        for edge in range(successors.first[block], successors.first[block + 1]):
            target = successors.item[edge]
            if rank[target] <= rank[block]:
                loop = loops.innermost[target]
                if loop == NONE or loops.header[loop] != target or not loops.contains(loop, block):
                    return False
    return True


def find_loops(order: Order, predecessors: Adjacency, dominators: DominatorTree) -> Loops:
    """Return the natural loops of the blocks in `order`."""
    count = predecessors.count
    first = predecessors.first
    source = predecessors.item
    enclosing = vec[i64]([NONE] * count)  # by block: the header that claimed it
    outermost = vec[i64]([NONE] * count)  # the same links, shortened by path compression
    nest_size = vec[i64]([0] * count)  # by header: the loops in its nest; 0 for other blocks
    stack = vec[i64]()
    position: i64 = len(order.blocks)
    while position:
        position -= 1
        header = order.blocks[position]
        for slot in range(first[header], first[header + 1]):
            if dominators.dominates(header, source[slot]):
                stack = append(stack, source[slot])
                nest_size[header] = 1
        while len(stack):
            stack, block = pop(stack)
            block = find_root(outermost, block)
            if block != header and order.rank[block] != NONE:
                enclosing[block] = header
                outermost[block] = header
                nest_size[header] += nest_size[block]
                for slot in range(first[block], first[block + 1]):
                    stack = append(stack, source[slot])
    return _number(order, enclosing, nest_size)


def find_root(link: vec[i64], block: i64) -> i64:
    """Return the representative of a block's set in a union-find, with path compression."""
    root = block
    while link[root] != NONE:
        root = link[root]
    while block != root:
        above = link[block]
        link[block] = root
        block = above
    return root


def _number(order: Order, enclosing: vec[i64], nest_size: vec[i64]) -> Loops:
    count: i64 = 0
    for size in nest_size:
        if size:
            count += 1
    header = vec[i64]([NONE] * count)
    parent = vec[i64]([NONE] * count)
    end = vec[i64]([0] * count)  # the next free id in each nest, and so its end at last
    innermost = vec[i64]([NONE] * len(enclosing))
    next_top: i64 = 0
    for block in order.blocks:
        outer: i64 = NONE if enclosing[block] == NONE else innermost[enclosing[block]]
        if nest_size[block] == 0:
            innermost[block] = outer
            continue
        if outer == NONE:
            loop = next_top
            next_top += nest_size[block]
        else:
            loop = end[outer]
            end[outer] += nest_size[block]
        header[loop] = block
        parent[loop] = outer
        end[loop] = loop + 1
        innermost[block] = loop
    return Loops(header, parent, end, innermost)
