"""LLVM 22's estimated block weights, which tell the blocks that seldom run.

A block has an initial weight if it ends in `unreachable`, handles an exception or makes a cold
call. Each passes its weight up to the dominators that it post-dominates. Then a block whose every
successor has a weight takes the largest, and so does a region whose every exit has one. The first
weight given stays, so the order of the work shows in the result, and we keep LLVM's.

The cost is linear but for the climb, which passes through whole loops without stopping: a chain
of n loops that each begin with a cold call takes n**2 steps, as it does in LLVM.

It matches `estimateBlockWeights`, `propagateEstimatedBlockWeight` and
`getInitialEstimatedBlockWeight` in Analysis/BranchProbabilityInfo.cpp.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, extend, pop, vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.graph.reason import Reason
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Op, Trait
from blockfreq.predict.regions import Regions

# An estimate is a weight with its cause in the low bits, so that estimates sort as weights do.
_CAUSE_BITS: Final = 2
_CAUSES: Final = (Reason.UNREACHABLE, Reason.NORETURN, Reason.UNWIND, Reason.COLD)
_UNREACHABLE: Final = 0 << _CAUSE_BITS | 0
_LOOP_TO_UNREACHABLE: Final = 1 << _CAUSE_BITS | 0  # a loop can at least be entered
_NORETURN: Final = 1 << _CAUSE_BITS | 1
_UNWIND: Final = 1 << _CAUSE_BITS | 2
_COLD: Final = 0xFFFF << _CAUSE_BITS | 3


def weight_of(estimate: i64) -> i64:
    """Return the weight of an estimate. NONE stays NONE."""
    return estimate >> _CAUSE_BITS


def cause_of(estimate: i64) -> Reason:
    return _CAUSES[estimate & (1 << _CAUSE_BITS) - 1]


@final
class EstimatedBlockWeights:
    """The estimate of each block and region that has one."""

    def __init__(self, graph: BlockGraph, regions: Regions) -> None:
        cfg = graph.cfg
        self._cfg = cfg
        self._regions = regions
        self._of_block = vec[i64]([NONE] * cfg.block_count)
        self._of_region = vec[i64]([NONE] * regions.count)
        self._block_worklist = vec[i64]()
        self._region_worklist = vec[i64]()  # by one of their blocks
        # How many of a block's successors, and which of a region's exits, are still to be asked.
        self._known_slots = vec[i64]([0] * cfg.block_count)
        self._exit_cursors: dict[int, _ExitCursor] = {}
        if not isinstance(graph, Body):
            return
        for block in cfg.order().blocks:
            estimate = _initial_estimate(graph, block)
            if estimate != NONE:
                self._propagate(block, estimate)
        while len(self._region_worklist) or len(self._block_worklist):
            while len(self._region_worklist):
                self._region_worklist, block = pop(self._region_worklist)
                self._estimate_region(block)
            while len(self._block_worklist):
                self._block_worklist, block = pop(self._block_worklist)
                self._estimate_block(block)

    def of_edge(self, source: i64, target: i64) -> i64:
        """Return the estimate for an edge between two blocks, or NONE if it has none."""
        if self._regions.enters(source, target):
            return self._of_region[self._regions.region[target]]
        return self._of_block[target]

    def _estimate_block(self, block: i64) -> None:
        cfg = self._cfg
        first = cfg.first_edge[block]
        end = cfg.first_edge[block + 1]
        if self._of_block[block] != NONE:
            return
        while first + self._known_slots[block] < end:
            if self.of_edge(block, cfg.target[first + self._known_slots[block]]) == NONE:
                return
            self._known_slots[block] += 1
        largest: i64 = NONE
        for edge in range(first, end):
            largest = max(largest, self.of_edge(block, cfg.target[edge]))
        if largest != NONE:
            self._propagate(block, largest)

    def _estimate_region(self, member: i64) -> None:
        region = self._regions.region[member]
        if self._of_region[region] != NONE:
            return
        exits = self._exit_cursors.get(region)
        if exits is None:
            exits = self._exit_cursors[region] = _ExitCursor(self._regions.exit_targets(region))
        while exits.known < len(exits.targets):
            estimate = self.of_edge(member, exits.targets[exits.known])
            if estimate == NONE:
                return
            exits.largest = max(exits.largest, estimate)
            exits.known += 1
        if exits.largest != NONE:
            self._of_region[region] = max(exits.largest, _LOOP_TO_UNREACHABLE)
            revisit = self._regions.blocks_to_revisit(region)
            self._block_worklist = extend(self._block_worklist, revisit)

    def _propagate(self, block: i64, estimate: i64) -> None:
        """Give an estimate to a block, and to the dominators that it post-dominates."""
        cfg = self._cfg
        if cfg.order().rank[block] == NONE or not self._set(block, estimate):
            return
        dominator = cfg.dominators().parent[block]
        while dominator != NONE and cfg.post_dominators().dominates(block, dominator):
            if self._regions.exits(dominator, block):
                self._region_worklist = append(self._region_worklist, dominator)
            elif not self._regions.enters(dominator, block) and not self._set(dominator, estimate):
                return
            dominator = cfg.dominators().parent[dominator]

    def _set(self, block: i64, estimate: i64) -> bool:
        """Give a block its estimate and queue its predecessors. Return False if it had one."""
        if self._of_block[block] != NONE:
            return False
        self._of_block[block] = estimate
        predecessors = self._cfg.predecessors()
        for slot in range(predecessors.first[block], predecessors.first[block + 1]):
            source = predecessors.item[slot]
            if self._regions.exits(source, block):
                if self._of_region[self._regions.region[source]] == NONE:
                    self._region_worklist = append(self._region_worklist, source)
            elif self._of_block[source] == NONE:
                self._block_worklist = append(self._block_worklist, source)
        return True


@final
class _ExitCursor:
    """How many of a region's exits have an estimate, and the largest of those.

    An estimate never changes, so no exit is asked twice.
    """

    def __init__(self, targets: vec[i64]) -> None:
        self.targets = targets
        self.known: i64 = 0
        self.largest: i64 = NONE


def _initial_estimate(body: Body, block: i64) -> i64:
    """Return the estimate that a block's own instructions give, or NONE."""
    opcode = body.opcode
    first = body.first_instruction[block]
    last = body.first_instruction[block + 1] - 1
    traits: i64 = 0
    for instruction in range(first, last):
        traits |= i64(body.traits[instruction])  # the terminator is left out: an invoke is no call
    if opcode[last] == Op.UNREACHABLE or (last > first and _deoptimizes(body, last)):
        return _NORETURN if traits & Trait.NORETURN else _UNREACHABLE
    if body.is_exception_pad(block):
        return _UNWIND
    if traits & Trait.COLD:
        return _COLD
    return NONE


def _deoptimizes(body: Body, terminator: i64) -> bool:
    if body.opcode[terminator] != Op.RET or body.opcode[terminator - 1] != Op.CALL:
        return False
    return body.callee_name(terminator - 1).startswith("llvm.experimental.deoptimize")
