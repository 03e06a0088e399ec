"""Between instructions and the inferences: which edges are unlikely, and where weights go.

This matches `findUnlikelyJumps` in LLVM 22's SampleProfileInference.h, and
`generateMDProfMetadata` in SampleProfile.cpp.
"""

from __future__ import annotations

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.ir.body import Attachment, Body
from blockfreq.ir.instructions import Op
from blockfreq.profile.sample.inference.jumps import MAX_WEIGHT, Inferred
from blockfreq.profile.sample.placement import Placement


def unlikely_edges(body: Body) -> vec[bool]:
    """Return, by edge, whether it unwinds or leads to a block that ends in `unreachable`."""
    cfg = body.cfg
    unlikely = vec[bool]([False] * cfg.edge_count)
    for edge in range(cfg.edge_count):
        unlikely[edge] = body.opcode[body.terminator(cfg.target[edge])] == Op.UNREACHABLE
    for block in range(cfg.block_count):
        if body.opcode[body.terminator(block)] == Op.INVOKE:
            unlikely[cfg.first_edge[block + 1] - 1] = True
    return unlikely


def branch_weights(
    body: Body, inferred: Inferred, opcodes: tuple[int, ...]
) -> dict[int, list[int]]:
    """Return the weights of each branch that has one of these opcodes and some count, by block."""
    first_edge = body.cfg.first_edge
    weights: dict[int, list[int]] = {}
    for block in range(body.cfg.block_count):
        start, end = first_edge[block], first_edge[block + 1]
        if end - start < 2 or not any(inferred.edge_counts[start:end]):
            continue
        if int(body.opcode[body.terminator(block)]) in opcodes:
            weights[block] = inferred.edge_weights[start:end]
    return weights


def has_weights(body: Body, block: i64) -> bool:
    prof = body.metadata(body.terminator(block), Attachment.PROF)
    return prof is not None and len(prof) > 1 and prof[0] == "branch_weights"


def call_weights(body: Body, inferred: Inferred, placement: Placement) -> dict[int, list[int]]:
    """Return the one weight of each direct call, by instruction. LLVM keeps its low 32 bits."""
    weights: dict[int, list[int]] = {}
    block: i64 = 0
    for call in placement.named_calls:
        while body.first_instruction[block + 1] <= call:
            block += 1
        count = inferred.call_weights[block]
        if count and body.is_direct(call):
            weights[call] = [count & MAX_WEIGHT]
    return weights
