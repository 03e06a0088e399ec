"""Control dependence: which branches decide how often a block runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Final

from blockfreq.audit.compare.effects import FunctionEffects
from blockfreq.audit.compare.sites import Site
from blockfreq.graph.adjacency import NONE

# The search for a cause looks this far, so that it stays linear when all of a function changes.
MAX_CONTROLLING_BRANCHES: Final = 64


class ControlDependence:
    def __init__(self, effects: FunctionEffects) -> None:
        self._body = effects.body
        self._cfg = effects.cfg

    def common_dominator(self, sites: Sequence[Site]) -> int:
        """Return the nearest block that dominates all of the sites."""
        tree = self._cfg.dominators()
        block = sites[0].block
        for site in sites:
            while not tree.dominates(block, site.block):
                block = tree.parent[block]
        return block

    def controlling_branches(self, sites: Sequence[Site], start: int) -> dict[int, set[int]]:
        """Return the instructions that decide how often sites run for each run of block `start`.

        These are the branches that the sites are control dependent on, directly or not, as far
        back as `start`, or with NONE the entry. The nearest come first. Each has the successor
        slots that lead to the sites, or none if it lies between a site's block and its effect.
        """
        found: dict[int, set[int]] = {}
        pending = list(dict.fromkeys(site.block for site in sites))
        limit = len(pending) + MAX_CONTROLLING_BRANCHES
        for block in pending:  # which grows on the way
            for branch, slot in self._frontier[block][:limit] if block != start else ():
                if not self._is_between(start, branch, block):
                    continue
                terminator = self._body.terminator(branch)
                if terminator not in found and len(pending) < limit:
                    pending.append(branch)
                found.setdefault(terminator, set()).add(slot)
            if len(found) >= limit:
                break
        nearest = {branch: set[int]() for site in sites for branch in site.controlling_branches}
        return nearest | {branch: slots for branch, slots in found.items() if branch not in nearest}

    def _is_between(self, start: int, branch: int, block: int) -> bool:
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

    @cached_property
    def _frontier(self) -> dict[int, list[tuple[int, int]]]:
        """By block, the blocks and slots in its post-dominance frontier (Cytron et al., 1991)."""
        cfg = self._cfg
        parent = cfg.post_dominators().parent
        frontier: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for branch in cfg.order().blocks:
            for slot, block in enumerate(cfg.successors.of(branch)):
                while block not in (parent[branch], NONE):
                    frontier[block].append((branch, slot))
                    block = parent[block]
        return frontier
