"""The control-flow graph: two flat arrays, and derived facts that are built once, on demand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import final

from librt.vecs import append, vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import Adjacency, transpose
from blockfreq.graph.components import Components, find_components
from blockfreq.graph.dominators import DominatorTree, dominator_tree
from blockfreq.graph.loops import Loops, find_loops, has_cycle, no_loops
from blockfreq.graph.order import Order
from blockfreq.graph.post_dominators import post_dominator_tree


@final
class Cfg:
    """A graph of basic blocks, which keep file order. The entry is block 0.

    An edge is a successor slot: two switch cases that lead to one block stay two edges.
    """

    def __init__(
        self,
        first_edge: vec[i64],
        target: vec[i64],
        use_orders: dict[int, list[int]] | None = None,
    ) -> None:
        """Make the graph in which the edges out of block b start at `first_edge[b]`.

        `use_orders[block][i]` is a sort key for the i-th of that block's predecessors.

        It carries `uselistorder`. Each list must have one key per edge into its block.
        """
        self.first_edge = first_edge  # by block, and one more for the end
        self.target = target  # by edge
        self.block_count: i64 = len(first_edge) - 1
        self.edge_count: i64 = len(target)
        self.successors = Adjacency(first_edge, target)
        self._use_orders = use_orders
        self._predecessors: Adjacency | None = None
        self._order: Order | None = None
        self._dominators: DominatorTree | None = None
        self._post_dominators: DominatorTree | None = None
        self._loops: Loops | None = None
        self._components: Components | None = None

    def out_degree(self, block: i64) -> i64:
        return self.first_edge[block + 1] - self.first_edge[block]

    def out_edges(self, block: i64) -> range:
        """Return the ids of the edges out of a block.

        For code off the hot path: mypyc unrolls only a `range` written in the loop itself.
        """
        return range(self.first_edge[block], self.first_edge[block + 1])

    def predecessors(self) -> Adjacency:
        """Return the source of each edge into each block, dead ones too, in LLVM's order."""
        if self._predecessors is None:
            found = transpose(self.successors)
            if self._use_orders is not None:
                _reorder(found, self._use_orders)
            self._predecessors = found
        return self._predecessors

    def order(self) -> Order:
        if self._order is None:
            self._order = Order(self.successors, 0)
        return self._order

    def dominators(self) -> DominatorTree:
        if self._dominators is None:
            self._dominators = dominator_tree(self.order(), self.predecessors())
        return self._dominators

    def post_dominators(self) -> DominatorTree:
        """Return the post-dominator tree. Its root is a virtual exit, numbered `block_count`."""
        if self._post_dominators is None:
            self._post_dominators = post_dominator_tree(self.successors, self.predecessors())
        return self._post_dominators

    def loops(self) -> Loops:
        if self._loops is None:
            if has_cycle(self.successors, self.order()):
                self._loops = find_loops(self.order(), self.predecessors(), self.dominators())
            else:
                self._loops = no_loops(self.block_count)
        return self._loops

    def components(self) -> Components:
        """Return the strongly connected components of the live blocks."""
        if self._components is None:
            self._components = find_components(self.successors, vec[i64]([0]))
        return self._components


def cfg_from_successors(successors: Sequence[Sequence[int]]) -> Cfg:
    """Return the graph in which block b leads to each of `successors[b]`, in order."""
    first_edge = vec[i64]([0])
    target = vec[i64]()
    for targets in successors:
        for block in targets:
            target = append(target, block)
        first_edge = append(first_edge, len(target))
    return Cfg(first_edge, target)


def _reorder(predecessors: Adjacency, use_orders: dict[int, list[int]]) -> None:
    for block, keys in use_orders.items():
        slot = predecessors.first[block]
        for _, source in sorted(zip(keys, predecessors.of(block), strict=True)):
            predecessors.item[slot] = source
            slot += 1
