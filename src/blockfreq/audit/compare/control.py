"""Control dependence: which branches decide how often a block runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import final

from mypy_extensions import i64

from blockfreq.audit.compare.effects import FunctionEffects
from blockfreq.audit.compare.sites import Site
from blockfreq.graph.adjacency import NONE

# The search for a cause looks this far, so that it stays linear when all of a function changes.
MAX_CONTROLLING_BRANCHES = 64


@final
class ControlDependence:
    def __init__(self, effects: FunctionEffects) -> None:
        self._body = effects.body
        self._cfg = effects.cfg
        self._frontiers: list[list[tuple[int, int]]] = []  # by block, once one is needed

    def common_dominator(self, sites: Sequence[Site]) -> int:
        """Return the nearest block that dominates all of the sites."""
        tree = self._cfg.dominators()
        block: i64 = sites[0].block
        for site in sites:
            while not tree.dominates(block, site.block):
                block = tree.parent[block]
        return block

    def controlling_branches(self, sites: Sequence[Site], start: i64) -> dict[int, set[int]]:
        """Return the instructions that decide how often sites run for each run of block `start`.

        These are the branches that the sites are control dependent on, directly or not, as far
        back as `start`, or with NONE the entry. The nearest come first. Each has the successor
        slots that lead to the sites, or none if it lies between a site's block and its effect.
        """
        found: dict[int, set[int]] = {}
        blocks: list[int] = [site.block for site in sites]
        pending = list(dict.fromkeys(blocks))
        limit = len(pending) + MAX_CONTROLLING_BRANCHES
        for block in pending:  # which grows on the way
            for branch, slot in self._frontier(block)[:limit] if block != start else []:
                if not self._is_between(start, branch, block):
                    continue
                terminator: int = self._body.terminator(branch)
                if terminator not in found:
                    found[terminator] = set()
                    if len(pending) < limit:
                        pending.append(branch)
                found[terminator].add(slot)
            if len(found) >= limit:
                break
        nearest = {branch: set[int]() for site in sites for branch in site.controlling_branches}
        return nearest | {branch: slots for branch, slots in found.items() if branch not in nearest}

    def _is_between(self, start: i64, branch: i64, block: i64) -> bool:
        """Tell whether a path from `start` leads through `branch` to `block` without returning."""
        if start in (NONE, branch):
            return True
        if not self._cfg.dominators().dominates(start, branch):
            return False
        rank, loops = self._cfg.order().rank, self._cfg.loops()
        if rank[branch] < rank[block]:
            return True
        loop = loops.innermost[branch]
        while loop != NONE and not loops.contains(loop, block):
            loop = loops.parent[loop]
        return loop == NONE or not loops.contains(loop, start)

    def _frontier(self, block: i64) -> list[tuple[int, int]]:
        """Return the blocks and slots in a post-dominance frontier (Cytron et al., 1991)."""
        if not self._frontiers:
            cfg = self._cfg
            parent = cfg.post_dominators().parent
            frontiers: list[list[tuple[int, int]]] = [[] for _ in range(len(parent))]
            for branch in cfg.order().blocks:
                for slot in range(cfg.out_degree(branch)):
                    dependent = cfg.target[cfg.first_edge[branch] + slot]
                    while dependent != parent[branch] and dependent != NONE:
                        frontiers[dependent].append((branch, slot))
                        dependent = parent[dependent]
            self._frontiers = frontiers
        return self._frontiers[block]
