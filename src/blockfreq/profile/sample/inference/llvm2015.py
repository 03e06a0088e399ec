"""The propagation of LLVM 3.7, the ancestor of `classic`.

1. The blocks outside loops that every run passes through take the heaviest weight among them.
   The loader meant to form such a class around every block, but its scan from the entry marked
   all live blocks as seen, and no later scan would class a block that was seen.
2. For the same reason every block counts as known, and one without samples weighs 0.
3. Sweeps settle any edge that is the only unknown one on its side of a block, and raise a block
   to the sum of a side that is all known.

Each of at most 100 sweeps takes linear time. Sums wrap at 32 bits, as they did then.

A block that lost its samples reads as never run, and flow is not conserved. One departure: the
loader could also class dead blocks with each other, and here each stands alone.

This matches `findEquivalenceClasses` and `propagateWeights` in LLVM 3.7's SampleProfile.cpp.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.graph.cfg import Cfg
from blockfreq.profile.sample.inference.jumps import (
    MAX_WEIGHT,
    Inferred,
    Jumps,
    all_jumps,
    blocks_between_entry_and_exit,
)
from blockfreq.support.signals import check_signals

_MAX_SWEEPS: Final = 100


def infer_llvm2015(cfg: Cfg, sampled: list[int | None], head: int) -> Inferred:
    """Return counts for `sampled`, which is by block. `head` counts calls of the function."""
    weight = vec[i64]([min(samples or 0, MAX_WEIGHT) for samples in sampled])
    unavoidable = _entry_class(cfg)
    heaviest = max([weight[block] for block in unavoidable])
    for block in unavoidable:
        weight[block] = heaviest

    jumps = all_jumps(cfg)
    state = _Propagation(jumps, weight)
    for _ in range(_MAX_SWEEPS):
        check_signals()
        if not state.sweep():
            break
    flow = [max(0, int(count)) for count in state.flow]
    return Inferred(
        [int(count) for count in weight],
        jumps.share(flow),
        min(head, MAX_WEIGHT),
        jumps.repeat(flow),
        [0] * cfg.block_count,
    )


def _entry_class(cfg: Cfg) -> list[int]:
    """Return the blocks outside loops that post-dominate the entry.

    Post-dominance then ignored endless loops, so it held vacuously where no exit was in reach.
    """
    kept = blocks_between_entry_and_exit(cfg)
    ending = Jumps(cfg, kept)
    post_dominators = Cfg(ending.first, ending.target).post_dominators()
    innermost = cfg.loops().innermost
    return [
        block
        for block in cfg.order().blocks
        if innermost[block] == NONE and (not kept[0] or post_dominators.dominates(block, 0))
    ]


@final
class _Propagation:
    def __init__(self, jumps: Jumps, weight: vec[i64]) -> None:
        self.jumps = jumps
        self.weight = weight  # by block
        self.flow = vec[i64]([NONE] * jumps.count)  # by jump; NONE until it is settled
        self.changed = False

    def sweep(self) -> bool:
        """Visit each side of each block, and tell whether anything was learnt."""
        first_in = self.jumps.incoming.first
        first_out = self.jumps.first
        self.changed = False
        for block in range(self.jumps.block_count):
            self._balance(block, True, first_in[block], first_in[block + 1])
            self._balance(block, False, first_out[block], first_out[block + 1])
        return self.changed

    def _balance(self, block: i64, inward: bool, start: i64, end: i64) -> None:
        total: i64 = 0
        open_count: i64 = 0
        open_jump: i64 = NONE
        self_jump: i64 = NONE
        for slot in range(start, end):
            jump = self.jumps.incoming.item[slot] if inward else slot
            if self.flow[jump] == NONE:
                open_count += 1
                open_jump = jump
            else:
                total = (total + self.flow[jump]) & MAX_WEIGHT
            if inward and self.jumps.source[jump] == block:
                self_jump = jump
        rest = self.weight[block] - total
        if open_count == 0:
            if rest < 0:
                self.weight[block] = total
                self.changed = True
        elif open_count == 1 or self_jump != NONE:
            self.flow[open_jump if open_count == 1 else self_jump] = rest if rest > 0 else 0
            self.changed = True
