"""The state that profi's stages hand on to each other."""

from __future__ import annotations

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.profile.sample.inference.jumps import Jumps

UNLIKELY_COST: Final = 1 << 30


@final
class Flow:
    """Counts of blocks and jumps, beside the samples that they were inferred from."""

    def __init__(self, jumps: Jumps, kept: vec[bool], unlikely_edges: vec[bool]) -> None:
        self.jumps = jumps
        self.kept = kept  # by block: whether it takes part
        self.samples = vec[i64]([NONE] * jumps.block_count)  # by block; NONE where unknown
        self.of_block = vec[i64]([0] * jumps.block_count)
        self.of_jump = vec[i64]([0] * jumps.count)
        self.unlikely = vec[bool]([False] * jumps.count)  # by jump
        for edge in range(len(unlikely_edges)):
            if unlikely_edges[edge] and jumps.of_edge[edge] != NONE:
                self.unlikely[jumps.of_edge[edge]] = True

    def into(self, block: i64) -> i64:
        incoming = self.jumps.incoming
        total: i64 = 0
        for slot in range(incoming.first[block], incoming.first[block + 1]):
            total += self.of_jump[incoming.item[slot]]
        return total

    def out_of(self, block: i64) -> i64:
        total: i64 = 0
        for jump in range(self.jumps.first[block], self.jumps.first[block + 1]):
            total += self.of_jump[jump]
        return total
