"""Profi, the inference that clang uses: the conserved flow that is nearest to the samples.

He, Mestre, Pupyrev, Wang and Yu, "Profile inference revisited", POPL 2022, as LLVM 22 has it.

1. Keep the blocks that lie between the entry and an exit.
2. Split each into an in node and an out node. A block with w samples starts with w units waiting
   at its out node and w wanted at its in node. They balance over jumps for free, or at a price
   across the block itself, which raises or lowers its count. `min_cost_flow` finds the best way.
3. A loop can now have flow that nothing enters. `components` leads one unit through each.
4. Among blocks without samples all paths cost the same. `rebalance` splits flow evenly there.

Step 2 takes about quadratic time in the blocks of one function.

Blocks that cannot reach an exit, such as a server's main loop, get no flow whatever their samples.
Lowering a block that loops to itself is mistaken for flow around that loop. Both flaws are LLVM's.

This matches `applyFlowInference` and `initializeNetwork` in SampleProfileInference.cpp.
"""

from __future__ import annotations

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.graph.cfg import Cfg
from blockfreq.profile.sample.inference.components import join_isolated_components
from blockfreq.profile.sample.inference.flow import UNLIKELY_COST, Flow
from blockfreq.profile.sample.inference.jumps import (
    MAX_WEIGHT,
    Inferred,
    Jumps,
    blocks_between_entry_and_exit,
)
from blockfreq.profile.sample.inference.min_cost_flow import Network, min_cost_max_flow
from blockfreq.profile.sample.inference.rebalance import rebalance_unsampled

# The price of changing a block's count by one. Samples go missing more often than they stray.
_RAISE: Final = 10
_LOWER: Final = 20
_RAISE_ZERO: Final = 11
_RAISE_ENTRY: Final = 40
_LOWER_ENTRY: Final = 10

# Keeps every sum within 63 bits. LLVM's own network stops making sense at 2**50.
_MAX_SAMPLES: Final = 1 << 56


def infer_profi(cfg: Cfg, sampled: list[int | None], head: int, unlikely: vec[bool]) -> Inferred:
    """Return counts for `sampled`, by block. Flow takes an `unlikely` edge only if it must."""
    kept = blocks_between_entry_and_exit(cfg)
    jumps = Jumps(cfg, kept)
    flow = Flow(jumps, kept, unlikely)
    any_samples = False
    for block in range(cfg.block_count):
        samples = sampled[block]
        if kept[block] and samples is not None:
            flow.samples[block] = min(samples, _MAX_SAMPLES)
            any_samples = any_samples or samples > 0
    if any_samples and jumps.count:
        if flow.samples[0] == 0:
            flow.samples[0] = 1
        _solve(flow)
        join_isolated_components(flow)
        rebalance_unsampled(flow)
        weights = [int(count) for count in flow.of_block]
    else:
        weights = [(sampled[block] or 0) if kept[block] else 0 for block in range(len(kept))]
    counts = [int(count) for count in flow.of_jump]
    return Inferred(
        [weights[block] if kept[block] else sampled[block] or 0 for block in range(len(kept))],
        jumps.share(counts),
        weights[0] or (head + 1) & 0xFFFF_FFFF_FFFF_FFFF,
        jumps.share([min(count, MAX_WEIGHT) for count in counts]),
        weights,
    )


def _solve(flow: Flow) -> None:
    """Fill in the cheapest flow.

    Block b has the nodes 2b and 2b + 1. The order of arcs breaks ties, so it is LLVM's.
    """
    jumps = flow.jumps
    blocks = jumps.block_count
    start, finish, supply, demand = 2 * blocks, 2 * blocks + 1, 2 * blocks + 2, 2 * blocks + 3
    network = Network(2 * blocks + 4, 5 * blocks + jumps.count + 1)
    raising = vec[i64]([NONE] * blocks)  # by block: its arc; the lowering one is added next
    for block in range(blocks):
        if not flow.kept[block]:
            continue
        inward, outward = 2 * block, 2 * block + 1
        samples = flow.samples[block]
        if block == 0:
            network.add(start, inward, 0)
        elif jumps.degree(block) == 0:
            network.add(outward, finish, 0)
        raising[block] = network.add(inward, outward, _raise_cost(block, samples))
        if samples > 0:
            network.add(outward, inward, _LOWER_ENTRY if block == 0 else _LOWER, samples)
            network.add(supply, outward, 0, samples)
            network.add(inward, demand, 0, samples)
    first_jump: i64 = len(network.tail)
    for jump in range(jumps.count):
        cost: i64 = UNLIKELY_COST if flow.unlikely[jump] else 0
        network.add(2 * jumps.source[jump] + 1, 2 * jumps.target[jump], cost)
    network.add(finish, start, 0)

    of_arc = min_cost_max_flow(network, supply, demand)
    for jump in range(jumps.count):
        count = of_arc[first_jump + 2 * jump]
        block = jumps.source[jump]
        if jumps.target[jump] == block:  # LLVM sums all that joins these two nodes
            count -= of_arc[raising[block]]
            if flow.samples[block] > 0:
                count += of_arc[raising[block] + 2]
        flow.of_jump[jump] = count if count > 0 else 0
    for block in range(blocks):
        inflow, outflow = flow.into(block), flow.out_of(block)
        flow.of_block[block] = inflow if inflow > outflow else outflow


def _raise_cost(block: i64, samples: i64) -> i64:
    if samples == NONE:
        return 0
    if block == 0:
        return _RAISE_ENTRY
    return _RAISE if samples else _RAISE_ZERO
