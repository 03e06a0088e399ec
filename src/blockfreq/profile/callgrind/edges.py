"""From callgrind's counts by address to those of a machine function's blocks and edges.

A block ran as often as its first instruction, and an edge that is a jump as often as that was
taken. The rest of a block's runs fell into it. Only the edges to an exception pad are not counted,
since the unwinder takes them: its runs are shared among the blocks that were left some other way
less often than they ran.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from blockfreq.graph.cfg import Cfg
from blockfreq.ir.machine.address_map import BlockFlag, MappedBlock
from blockfreq.numeric.weights import downscale_weights
from blockfreq.profile.callgrind.counts import Transfer
from blockfreq.profile.measurement import Match, Measurement


class MachineCounts(Measurement):
    def __init__(self) -> None:
        super().__init__(Match.MATCHED)
        self.is_exact = True
        self.jumps: dict[int, dict[int, int]] = {}  # by edge, and by the address of each jump
        self.flags: list[int] = []  # by block: the map's `BlockFlag`s


def successor_at(blocks: Sequence[MappedBlock], block: MappedBlock, address: int) -> int | None:
    """Return the slot of the block's successor that starts at an address."""
    starts = [blocks[target].extent.start for target, _ in block.successors]
    return starts.index(address) if address in starts else None


def count_edges(
    cfg: Cfg,
    blocks: Sequence[MappedBlock],
    runs: Mapping[int, int],
    transfers: Sequence[Sequence[tuple[Transfer, int]]],
) -> MachineCounts:
    """Return the counts of a machine function's blocks and edges, from those by address.

    `transfers` are by block. Those that lead to no successor, such as calls, are passed over.
    """
    result = MachineCounts()
    result.flags = [block.flags for block in blocks]
    edge_counts = [0] * cfg.edge_count
    inflow = [0] * cfg.block_count
    for number, block in enumerate(blocks):
        for jump, count in transfers[number]:
            if (slot := successor_at(blocks, block, jump.target)) is not None:
                edge = cfg.first_edge[number] + slot
                sources = result.jumps.setdefault(edge, {})
                sources[jump.source] = sources.get(jump.source, 0) + count
                edge_counts[edge] += count
                inflow[cfg.target[edge]] += count

    # Backwards, since an empty block runs as often as control falls from it into the next.
    block_counts = [0] * cfg.block_count
    for number in reversed(range(cfg.block_count)):
        block = blocks[number]
        fallen = 0
        for edge in cfg.out_edges(number):
            if cfg.target[edge] == number + 1 and _can_fall(block, blocks[number + 1]):
                fallen = max(0, block_counts[number + 1] - inflow[number + 1])
                edge_counts[edge] += fallen
                break
        block_counts[number] = runs.get(block.extent.start, 0) if block.extent else fallen
    _share_unwinding(cfg, blocks, block_counts, edge_counts)

    result.block_counts, result.edge_counts = block_counts, edge_counts
    result.calls = result.entry_count = max(0, block_counts[0] - inflow[0])
    for number in range(cfg.block_count):
        counts = edge_counts[cfg.first_edge[number] : cfg.first_edge[number + 1]]
        if len(counts) > 1 and any(counts):
            result.branch_weights[number] = downscale_weights(counts)
    return result


def _can_fall(block: MappedBlock, following: MappedBlock) -> bool:
    is_pad = following.flags & BlockFlag.IS_EXCEPTION_PAD
    return not is_pad and bool(block.flags & BlockFlag.CAN_FALL_THROUGH or not block.extent)


def _share_unwinding(
    cfg: Cfg, blocks: Sequence[MappedBlock], block_counts: list[int], edge_counts: list[int]
) -> None:
    unexplained = list(block_counts)
    for number in range(cfg.block_count):
        edges = cfg.out_edges(number)
        for edge in edges:
            pad = cfg.target[edge]
            if blocks[pad].flags & BlockFlag.IS_EXCEPTION_PAD:
                left = block_counts[number] - sum(edge_counts[edges.start : edges.stop])
                edge_counts[edge] = max(0, min(left, unexplained[pad]))
                unexplained[pad] -= edge_counts[edge]
