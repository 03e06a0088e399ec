"""The loops of a function as mass propagation sees them: solved inside out, each then one node.

Nodes are the live blocks, numbered in reverse post-order. A solved loop is *packaged*: its first
header stands for all of it, and that node's successors are the loop's exits, weighted by the mass
that took them. Today's solver and that of 2014 share this bookkeeping, and nothing else.

A `Region` is `LoopData`, and the arrays by node are `WorkingData`, in LLVM 22's
Analysis/BlockFrequencyInfoImpl.h.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, u8, u64

from blockfreq.frequency.distribution import Distribution
from blockfreq.graph.adjacency import NONE
from blockfreq.graph.cfg import Cfg

FUNCTION: Final = 0  # the region that holds all others


@final
class Region:
    """A loop, or the function."""

    def __init__(self, number: i64, parent: i64) -> None:
        self.number = number
        self.parent = parent
        self.members = vec[i64]()  # headers, then the other nodes, each part in ascending order
        self.exit_target = vec[i64]()
        self.exit_mass = vec[u64]()
        self.digits: u64 = 1  # with `exponent`, its scale: trips per entry
        self.exponent: i64 = 0
        self.flags: u8 = 0
        # What the first header had, before it came to stand for this region.
        self.header_mass: u64 = 0
        self.header_package: i64 = NONE

    def add_exit(self, target: i64, mass: u64) -> None:
        self.exit_target = append(self.exit_target, target)
        self.exit_mass = append(self.exit_mass, mass)

    def drop_exits(self) -> None:
        self.exit_target = vec[i64]()
        self.exit_mass = vec[u64]()


@final
class Nest:
    """The regions of one function, and the mass of each node.

    Regions 1 and up are the natural loops in pre-order. A solver may append more.
    """

    def __init__(self, cfg: Cfg, weight: vec[i64]) -> None:
        order = cfg.order()
        loops = cfg.loops()
        count: i64 = len(order.blocks)
        regions = [Region(FUNCTION, NONE)]
        for loop in range(loops.count):
            regions.append(Region(loop + 1, loops.parent[loop] + 1))
        region_of = vec[i64]([FUNCTION] * count)
        for node in range(count):
            block = order.blocks[node]
            loop = loops.innermost[block]
            region_of[node] = loop + 1
            region = regions[loop + 1]
            region.members = append(region.members, node)
            if loop != NONE and loops.header[loop] == block:
                region = regions[region.parent]
                region.members = append(region.members, node)

        self.cfg = cfg
        self.weight = weight  # by edge
        self.regions = regions
        self.packaged: list[Region] = []  # inner ones first
        self.distribution = Distribution()
        self.node_of = order.rank[:]  # by block; irreducible members move to their first header
        self.block = order.blocks  # by node, like the rest
        self.region_of = region_of  # the region that it is a member of
        self.package = vec[i64]([NONE] * count)  # the packaged region that it stands for
        self.mass = vec[u64]([0] * count)  # per trip round its region

    def successors(self, node: i64) -> Distribution:
        """Return where a node's mass goes, with weights. The next call overwrites the result."""
        distribution = self.distribution
        distribution.count = 0
        if self.package[node] == NONE:
            cfg = self.cfg
            block = self.block[node]
            for edge in range(cfg.first_edge[block], cfg.first_edge[block + 1]):
                distribution.add(self.node_of[cfg.target[edge]], u64(self.weight[edge]))
        else:
            inner = self.regions[self.package[node]]
            for index in range(len(inner.exit_target)):
                target = self.node_of[self.block[inner.exit_target[index]]]
                distribution.add(target, inner.exit_mass[index])
        return distribution

    def package_loop(self, region: Region) -> None:
        """Make a solved region a single node of its parent."""
        for node in region.members:
            if self.package[node] != NONE:
                # An exit is listed in each loop that it leaves, which would add up quadratically.
                self.regions[self.package[node]].drop_exits()
        header = region.members[0]
        region.header_mass = self.mass[header]
        region.header_package = self.package[header]
        self.mass[header] = 0
        self.package[header] = region.number
        self.region_of[header] = region.parent
        self.packaged.append(region)

    def unwrap_loop(self, region: Region) -> u64:
        """Undo `package_loop` for the first header, and return the region's mass in its parent."""
        header = region.members[0]
        mass = self.mass[header]
        self.mass[header] = region.header_mass
        self.package[header] = region.header_package
        return mass
