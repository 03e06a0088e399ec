"""What the three inferences share: the graph without parallel edges, and the shape of a result."""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE, Adjacency, group_by
from blockfreq.graph.cfg import Cfg

MAX_WEIGHT: Final = 0xFFFF_FFFF


@final
class Jumps:
    """A jump is a distinct (source, target) pair. Samples cannot tell parallel edges apart."""

    def __init__(self, cfg: Cfg, kept: vec[bool]) -> None:
        """Blocks keep their ids. Those that are not `kept` have no jumps."""
        count = cfg.block_count
        first = vec[i64]([0] * (count + 1))
        source = vec[i64](capacity=cfg.edge_count)
        target = vec[i64](capacity=cfg.edge_count)
        of_edge = vec[i64]([NONE] * cfg.edge_count)
        latest = vec[i64]([NONE] * count)  # by block: the newest jump into it
        for block in range(count):
            for edge in range(cfg.first_edge[block], cfg.first_edge[block + 1]):
                successor = cfg.target[edge]
                if kept[block] and kept[successor]:
                    if latest[successor] < first[block]:
                        latest[successor] = len(target)
                        source = append(source, block)
                        target = append(target, successor)
                    of_edge[edge] = latest[successor]
            first[block + 1] = len(target)
        self.block_count = count
        self.count: i64 = len(target)
        self.first = first  # by block, and one more for the end; in the order of first edges
        self.source = source  # by jump
        self.target = target  # by jump
        self.of_edge = of_edge  # by edge: its jump, or NONE
        self.incoming: Adjacency = group_by(target, count)  # by block: the jumps into it

    def degree(self, block: i64) -> i64:
        return self.first[block + 1] - self.first[block]

    def repeat(self, by_jump: list[int]) -> list[int]:
        """Return, by edge, the whole value of its jump."""
        return [0 if jump == NONE else by_jump[jump] for jump in self.of_edge]

    def share(self, by_jump: list[int]) -> list[int]:
        """Return, by edge, an even part of its jump's value. Earlier edges get the remainder."""
        if self.count == len(self.of_edge):
            return by_jump
        left = by_jump.copy()
        takers = vec[i64]([0] * self.count)
        for jump in self.of_edge:
            if jump != NONE:
                takers[jump] += 1
        by_edge = [0] * len(self.of_edge)
        for edge in range(len(self.of_edge)):
            jump = self.of_edge[edge]
            if jump != NONE:
                part = -(-left[jump] // int(takers[jump]))
                by_edge[edge] = part
                left[jump] -= part
                takers[jump] -= 1
        return by_edge


@final
class Inferred:
    """Counts for people, and beside them the values that LLVM writes into the IR."""

    def __init__(
        self,
        block_counts: list[int],
        edge_counts: list[int],
        entry_count: int,
        edge_weights: list[int],
        call_weights: list[int],
    ) -> None:
        self.block_counts = block_counts
        self.edge_counts = edge_counts
        self.entry_count = entry_count
        self.edge_weights = edge_weights  # by edge, 32-bit
        self.call_weights = call_weights  # by block: the weight of each call in it, or 0 for none


def all_jumps(cfg: Cfg) -> Jumps:
    return Jumps(cfg, vec[bool]([True] * cfg.block_count))


def blocks_between_entry_and_exit(cfg: Cfg) -> vec[bool]:
    """Return, by block, whether the entry reaches it and it reaches a block without successors."""
    rank = cfg.order().rank
    predecessors = cfg.predecessors()
    kept = vec[bool]([False] * cfg.block_count)
    stack = vec[i64]()
    for block in cfg.order().blocks:
        if cfg.out_degree(block) == 0:
            kept[block] = True
            stack = append(stack, block)
    while len(stack):
        stack, block = pop(stack)
        for slot in range(predecessors.first[block], predecessors.first[block + 1]):
            source = predecessors.item[slot]
            if not kept[source] and rank[source] != NONE:
                kept[source] = True
                stack = append(stack, source)
    return kept
