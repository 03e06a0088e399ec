"""Splitting flow evenly where no sample says otherwise.

A region is what a sampled block, its root, reaches through blocks without samples. If it has no
cycle, and it ends in one sampled block or else only in exits, any split of its flow costs the
same. We then take the even one. Regions can overlap, so the worst case is quadratic.

This matches `FlowAdjuster::rebalanceUnknownSubgraphs` in LLVM 22's SampleProfileInference.cpp.
"""

from __future__ import annotations

from typing import final

from librt.vecs import append, vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.profile.sample.inference.flow import Flow


def rebalance_unsampled(flow: Flow) -> None:
    region = _Region(flow)
    for root in range(flow.jumps.block_count):
        if flow.samples[root] != NONE and flow.of_block[root] and region.grow(root):
            for block in region.topological_order():
                region.split(block)


@final
class _Region:
    """One region at a time. Its arrays serve for all."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.jumps = flow.jumps
        self.root: i64 = NONE
        self.end: i64 = NONE  # the sampled block that it leads to, if any
        self.members = vec[i64]()  # the root, then the blocks without samples
        self.seen_from = vec[i64]([NONE] * flow.jumps.block_count)  # by block: the latest root
        self.waiting = vec[i64]([0] * flow.jumps.block_count)  # by block: jumps not yet ordered

    def _carries(self, jump: i64) -> bool:
        """Tell whether a jump out of a member takes part in the split."""
        flow = self.flow
        target = self.jumps.target[jump]
        if flow.unlikely[jump] and flow.of_jump[jump] == 0:
            return False
        if target == self.end or flow.samples[target] == NONE:
            return True
        return self.jumps.source[jump] != self.root and flow.of_block[target] != 0

    def _out_degree(self, block: i64) -> i64:
        ways: i64 = 0
        for jump in range(self.jumps.first[block], self.jumps.first[block + 1]):
            if self._carries(jump):
                ways += 1
        return ways

    def grow(self, root: i64) -> bool:
        """Collect the region, and tell whether all its flow has one place to go."""
        jumps = self.jumps
        self.root = root
        self.end = NONE
        end: i64 = NONE
        has_exit = False
        members = vec[i64]([root])
        self.waiting[root] = 0
        position: i64 = 0
        while position < len(members):
            block = members[position]
            position += 1
            if jumps.degree(block) == 0:
                has_exit = True
            elif self._out_degree(block) == 0:
                return False
            for jump in range(jumps.first[block], jumps.first[block + 1]):
                target = jumps.target[jump]
                if self.seen_from[target] == root or not self._carries(jump):
                    continue
                self.seen_from[target] = root
                self.waiting[target] = 0
                if self.flow.samples[target] == NONE:
                    members = append(members, target)
                elif end == NONE and target != root:
                    end = target
                else:
                    return False
        self.members = members
        self.end = end
        return len(members) > 1 and not (has_exit and end != NONE)

    def topological_order(self) -> vec[i64]:
        """Return the members, each after all that lead to it; or none, if they hold a cycle."""
        jumps = self.jumps
        for block in self.members:
            for jump in range(jumps.first[block], jumps.first[block + 1]):
                if self._carries(jump):
                    self.waiting[jumps.target[jump]] += 1
        order = vec[i64]([self.root])
        position: i64 = 0
        while position < len(order):
            block = order[position]
            position += 1
            for jump in range(jumps.first[block], jumps.first[block + 1]):
                target = jumps.target[jump]
                if target != self.end and self._carries(jump):
                    self.waiting[target] -= 1
                    if self.waiting[target] == 0:
                        order = append(order, target)
        return order if len(order) == len(self.members) else vec[i64]()

    def split(self, block: i64) -> None:
        flow = self.flow
        start, stop = self.jumps.first[block], self.jumps.first[block + 1]
        left: i64 = 0
        if block == self.root:
            for jump in range(start, stop):
                if self._carries(jump):
                    left += flow.of_jump[jump]
        else:
            left = flow.into(block)
            flow.of_block[block] = left
        ways = self._out_degree(block)
        share = (left + ways - 1) // ways if ways else 0
        for jump in range(start, stop):
            if self._carries(jump):
                flow.of_jump[jump] = share if share < left else left
                left -= flow.of_jump[jump]
