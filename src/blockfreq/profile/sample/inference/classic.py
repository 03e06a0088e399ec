"""LLVM 22's propagation, which `opt` uses unless it is given `-sample-profile-use-profi`.

1. Blocks that must run equally often form a class, which takes its heaviest member's samples.
   Samples are lost far more often than they are invented.
2. A loop's header is raised to the heaviest block of the loop.
3. Sweeps over the blocks settle any edge that is the only unknown one on its side of a block.
   The second phase forgets which edges were settled, so that late news reaches early edges. The
   third also lets edges settle blocks that had no samples.

Classes take linear time, and so does each of at most 100 sweeps.

The result need not conserve flow, and it depends on the order of blocks. A block that loops to
itself can use up all the sweeps in the first phase. These flaws are LLVM's, and we keep them.

This matches `findEquivalenceClasses` and `propagateWeights` in SampleProfileLoaderBaseImpl.h.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.graph.cfg import Cfg
from blockfreq.profile.sample.inference.jumps import MAX_WEIGHT, Inferred, Jumps, all_jumps
from blockfreq.support.signals import check_signals

_MAX_SWEEPS: Final = 100
_U64: Final = 0xFFFF_FFFF_FFFF_FFFF


def infer_classic(cfg: Cfg, sampled: list[int | None], head: int) -> Inferred:
    """Return counts for `sampled`, which is by block. `head` counts calls of the function."""
    jumps = all_jumps(cfg)
    entry_count = (head + 1) & _U64
    state = _Propagation(jumps, _class_leaders(cfg))
    state.weigh_classes(sampled, entry_count)
    state.raise_headers(cfg)
    state.run_phase(False)
    state.settled = vec[bool]([False] * jumps.count)
    state.run_phase(False)
    state.run_phase(True)
    return Inferred(
        [state.weight[leader] for leader in state.leader],
        jumps.share(state.flow),
        entry_count,
        jumps.repeat([min(flow + 1, MAX_WEIGHT) for flow in state.flow]),
        state.weight,
    )


def _class_leaders(cfg: Cfg) -> vec[i64]:
    """Return, by block, the top block that it post-dominates, lies under and shares a loop with.

    LLVM scans every leader's whole subtree. But blocks that dominate and post-dominate each other
    form a chain of immediate post-dominators, so following those links finds the same classes.
    """
    count = cfg.block_count
    dominators = cfg.dominators()
    next_below = cfg.post_dominators().parent
    innermost = cfg.loops().innermost
    leader = vec[i64]([NONE] * count)
    chain_in_loop = vec[i64]([NONE] * (cfg.loops().count + 1))  # by loop + 1: the latest chain
    leader_in_loop = vec[i64]([NONE] * (cfg.loops().count + 1))
    for top in cfg.order().blocks:
        block: i64 = top
        while leader[block] == NONE:
            loop = innermost[block] + 1
            if chain_in_loop[loop] != top:
                chain_in_loop[loop] = top
                leader_in_loop[loop] = block
            leader[block] = leader_in_loop[loop]
            below = next_below[block]
            if below != count and dominators.dominates(block, below):
                block = below
    for block in range(count):
        if leader[block] == NONE:
            leader[block] = block
    return leader


@final
class _Propagation:
    def __init__(self, jumps: Jumps, leader: vec[i64]) -> None:
        self.jumps = jumps
        self.leader = leader  # by block
        self.weight = [0] * jumps.block_count  # by block; sweeps keep only a leader's up to date
        self.known = vec[bool]([False] * jumps.block_count)  # by leader
        self.flow = [0] * jumps.count  # by jump
        self.settled = vec[bool]([False] * jumps.count)  # by jump
        self.sweeps_left: i64 = _MAX_SWEEPS
        self.changed = False

    def weigh_classes(self, sampled: list[int | None], entry_count: int) -> None:
        weight = self.weight
        for block in range(len(self.leader)):
            samples = sampled[block]
            if samples is not None:
                leader = self.leader[block]
                self.known[leader] = True
                weight[leader] = max(weight[leader], samples)
        weight[0] = entry_count
        for block in range(len(self.leader)):
            weight[block] = weight[self.leader[block]]

    def raise_headers(self, cfg: Cfg) -> None:
        loops = cfg.loops()
        for block in range(cfg.block_count):
            if loops.innermost[block] != NONE:
                header = loops.header[loops.innermost[block]]
                self.weight[header] = max(self.weight[header], self.weight[block])

    def run_phase(self, settle_blocks: bool) -> None:
        first_in = self.jumps.incoming.first
        first_out = self.jumps.first
        self.changed = True
        while self.changed and self.sweeps_left:
            check_signals()
            self.changed = False
            self.sweeps_left -= 1
            for block in range(self.jumps.block_count):
                self._balance(block, True, first_in[block], first_in[block + 1], settle_blocks)
                self._balance(block, False, first_out[block], first_out[block + 1], settle_blocks)

    def _jump(self, slot: i64, inward: bool) -> i64:
        return self.jumps.incoming.item[slot] if inward else slot

    def _balance(self, block: i64, inward: bool, start: i64, end: i64, settle_block: bool) -> None:
        """Compare one side of a block with its class, and learn what follows from that."""
        total = 0
        open_count: i64 = 0
        open_jump: i64 = NONE
        for slot in range(start, end):
            jump = self._jump(slot, inward)
            if self.settled[jump]:
                total += self.flow[jump]
            else:
                open_count += 1
                open_jump = jump
        if total >> 64:
            total &= _U64
        leader = self.leader[block]
        weight = self.weight[leader]
        if not self.known[leader]:
            settles = settle_block and total > 0
            if settles or (open_count == 0 and total > weight):
                self.weight[leader] = total
                self.known[leader] = settles
                self.changed = True
        elif open_count == 0:
            if end - start == 1 and total < weight:
                self._settle(self._jump(start, inward), weight)
        elif open_count == 1:
            far_end = self.jumps.source[open_jump] if inward else self.jumps.target[open_jump]
            rest = max(0, weight - total)
            if self.known[self.leader[far_end]]:
                rest = min(rest, self.weight[self.leader[far_end]])
            self._settle(open_jump, rest)
        elif weight == 0:
            for slot in range(start, end):  # LLVM does not count this as a change
                self.flow[self._jump(slot, inward)] = 0
                self.settled[self._jump(slot, inward)] = True
        elif inward:
            for slot in range(start, end):
                jump = self._jump(slot, inward)
                if self.jumps.source[jump] == block:
                    self._settle(jump, max(0, self.weight[block] - total))

    def _settle(self, jump: i64, flow: int) -> None:
        self.flow[jump] = flow
        self.settled[jump] = True
        self.changed = True
