"""Regions: the cycles that LLVM's estimated weights know of.

A block's region is its innermost natural loop or, failing that, its strongly connected component
if that has two or more blocks. Loops keep their ids, and components are numbered after them.

It matches `SccInfo`, `LoopBlock`, `isLoopEnteringEdge`, `getLoopExitBlocks` and
`getLoopEnterBlocks` in LLVM 22's Analysis/BranchProbabilityInfo.cpp.
"""

from __future__ import annotations

from typing import final

from librt.vecs import append, vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.graph.cfg import Cfg
from blockfreq.graph.loops import is_reducible


@final
class Regions:
    def __init__(self, cfg: Cfg) -> None:
        loops = cfg.loops()
        region = loops.innermost
        count = loops.count
        if not is_reducible(cfg.successors, cfg.order(), loops):
            components = cfg.components()
            region = region[:]
            for block in cfg.order().blocks:
                component = components.component[block]
                if region[block] == NONE and components.members.degree(component) > 1:
                    region[block] = loops.count + component
            count += components.count
        self._cfg = cfg
        self._loops = loops
        self.count: i64 = count
        self.region = region  # by block, or NONE
        # By loop, once needed: the range of the loops that edges from its nest lead into.
        self._lowest = vec[i64]()
        self._highest = vec[i64]()

    def enters(self, source: i64, target: i64) -> bool:
        """Tell whether an edge between two blocks goes into the target's region."""
        region = self.region[target]
        if region == NONE:
            return False
        if region < self._loops.count:
            return not self._loops.contains(region, source)
        return region != self.region[source]

    def exits(self, source: i64, target: i64) -> bool:
        return self.enters(target, source)

    def exit_targets(self, region: i64) -> vec[i64]:
        """Return the target of each edge that leaves a region."""
        cfg = self._cfg
        loops = self._loops
        found = vec[i64]()
        if region >= loops.count:
            components = cfg.components()
            for block in components.members.of(region - loops.count):
                for target in cfg.successors.of(block):
                    if components.component[target] != region - loops.count:
                        found = append(found, target)
            return found
        if not len(self._lowest):
            self._measure_nests()
        own = loops.own_blocks()
        inner = region
        while inner < loops.end[region]:
            if region <= self._lowest[inner] and self._highest[inner] < loops.end[region]:
                inner = loops.end[inner]  # looking into every nest would be quadratic in depth
                continue
            for member in range(own.first[inner], own.first[inner + 1]):
                block = own.item[member]
                for edge in range(cfg.first_edge[block], cfg.first_edge[block + 1]):
                    if not loops.contains(region, cfg.target[edge]):
                        found = append(found, cfg.target[edge])
            inner += 1
        return found

    def blocks_to_revisit(self, region: i64) -> vec[i64]:
        """Return the blocks that LLVM looks at again once a region has its weight."""
        predecessors = self._cfg.predecessors()
        if region < self._loops.count:
            return predecessors.of(self._loops.header[region])
        components = self._cfg.components()
        entries = vec[i64]()
        for block in components.members.of(region - self._loops.count):
            for source in predecessors.of(block):
                if components.component[source] != region - self._loops.count:
                    entries = append(entries, block)
        return entries

    def _measure_nests(self) -> None:
        cfg = self._cfg
        loops = self._loops
        lowest = vec[i64]([loops.count] * loops.count)
        highest = vec[i64]([NONE] * loops.count)
        for block in range(cfg.block_count):
            loop = loops.innermost[block]
            if loop != NONE:
                for edge in range(cfg.first_edge[block], cfg.first_edge[block + 1]):
                    lowest[loop] = min(lowest[loop], loops.innermost[cfg.target[edge]])
                    highest[loop] = max(highest[loop], loops.innermost[cfg.target[edge]])
        for loop in range(loops.count - 1, NONE, -1):
            parent = loops.parent[loop]
            if parent != NONE:
                lowest[parent] = min(lowest[parent], lowest[loop])
                highest[parent] = max(highest[parent], highest[loop])
        self._lowest = lowest
        self._highest = highest
