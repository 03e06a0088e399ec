"""Which blocks are rare: LLVM 22's estimated block weights.

Some blocks are rare on their face: they end in `unreachable`, handle an exception or make a cold
call. Each passes its weight up to the dominators that must lead to it. Then a block whose every
successor has a weight takes the largest, and so does a region whose every exit has one. The first
weight given stays, so the order of the work shows in the result, and we keep LLVM's.

The cost is linear but for the climb, which passes through whole loops without stopping: a chain
of n loops that each begin with a cold call takes n**2 steps, as it does in LLVM.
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

# A rarity is a weight with its cause in the low bits, so that rarities sort as weights do.
_CAUSE_BITS: Final = 2
_CAUSES: Final = (Reason.UNREACHABLE, Reason.NORETURN, Reason.UNWIND, Reason.COLD)
_UNREACHABLE: Final = 0 << _CAUSE_BITS | 0
_LOOP_TO_UNREACHABLE: Final = 1 << _CAUSE_BITS | 0  # a loop can at least be entered
_NORETURN: Final = 1 << _CAUSE_BITS | 1
_UNWIND: Final = 1 << _CAUSE_BITS | 2
_COLD: Final = 0xFFFF << _CAUSE_BITS | 3


def weight_of(rarity: i64) -> i64:
    """Return the estimated weight in a rarity. NONE stays NONE."""
    return rarity >> _CAUSE_BITS


def cause_of(rarity: i64) -> Reason:
    return _CAUSES[rarity & (1 << _CAUSE_BITS) - 1]


@final
class EstimatedBlockWeights:
    def __init__(self, graph: BlockGraph, regions: Regions) -> None:
        cfg = graph.cfg
        self._cfg = cfg
        self._regions = regions
        self._of_block = vec[i64]([NONE] * cfg.block_count)
        self._of_region = vec[i64]([NONE] * regions.count)
        self._blocks_to_try = vec[i64]()
        self._regions_to_try = vec[i64]()  # by one of their blocks
        # How many of a block's successors, and which of a region's exits, are still to be asked.
        self._known_slots = vec[i64]([0] * cfg.block_count)
        self._open_exits: dict[int, _OpenExits] = {}
        if not isinstance(graph, Body):
            return
        for block in cfg.order().blocks:
            rarity = _rarity_on_its_face(graph, block)
            if rarity != NONE:
                self._spread(block, rarity)
        while len(self._regions_to_try) or len(self._blocks_to_try):
            while len(self._regions_to_try):
                self._regions_to_try, block = pop(self._regions_to_try)
                self._try_region(block)
            while len(self._blocks_to_try):
                self._blocks_to_try, block = pop(self._blocks_to_try)
                self._try_block(block)

    def of_edge(self, source: i64, target: i64) -> i64:
        """Return the rarity of a step from one block to another, or NONE if it is ordinary."""
        if self._regions.enters(source, target):
            return self._of_region[self._regions.region[target]]
        return self._of_block[target]

    def _try_block(self, block: i64) -> None:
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
            self._spread(block, largest)

    def _try_region(self, member: i64) -> None:
        region = self._regions.region[member]
        if self._of_region[region] != NONE:
            return
        exits = self._open_exits.get(region)
        if exits is None:
            exits = self._open_exits[region] = _OpenExits(self._regions.exit_targets(region))
        while exits.known < len(exits.targets):
            rarity = self.of_edge(member, exits.targets[exits.known])
            if rarity == NONE:
                return
            exits.largest = max(exits.largest, rarity)
            exits.known += 1
        if exits.largest != NONE:
            self._of_region[region] = max(exits.largest, _LOOP_TO_UNREACHABLE)
            revisit = self._regions.blocks_to_revisit(region)
            self._blocks_to_try = extend(self._blocks_to_try, revisit)

    def _spread(self, block: i64, rarity: i64) -> None:
        cfg = self._cfg
        if cfg.order().rank[block] == NONE or not self._set(block, rarity):
            return
        above = cfg.dominators().parent[block]
        while above != NONE and cfg.post_dominators().dominates(block, above):
            if self._regions.exits(above, block):
                self._regions_to_try = append(self._regions_to_try, above)
            elif not self._regions.enters(above, block) and not self._set(above, rarity):
                return
            above = cfg.dominators().parent[above]

    def _set(self, block: i64, rarity: i64) -> bool:
        if self._of_block[block] != NONE:
            return False
        self._of_block[block] = rarity
        predecessors = self._cfg.predecessors()
        for slot in range(predecessors.first[block], predecessors.first[block + 1]):
            source = predecessors.item[slot]
            if self._regions.exits(source, block):
                if self._of_region[self._regions.region[source]] == NONE:
                    self._regions_to_try = append(self._regions_to_try, source)
            elif self._of_block[source] == NONE:
                self._blocks_to_try = append(self._blocks_to_try, source)
        return True


@final
class _OpenExits:
    """How far we got through a region's exits. What has a rarity keeps it, so we never go back."""

    def __init__(self, targets: vec[i64]) -> None:
        self.targets = targets
        self.known: i64 = 0
        self.largest: i64 = NONE


def _rarity_on_its_face(body: Body, block: i64) -> i64:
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
    return _COLD if traits & Trait.COLD else NONE


def _deoptimizes(body: Body, terminator: i64) -> bool:
    if body.opcode[terminator] != Op.RET or body.opcode[terminator - 1] != Op.CALL:
        return False
    return body.callee_name(terminator - 1).startswith("llvm.experimental.deoptimize")
