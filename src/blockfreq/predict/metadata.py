"""Reading `!prof` branch weights and `!irr_loop` header weights.

It matches `getValidBranchWeightMDNode` and `extractBranchWeights` in LLVM 22's
IR/ProfDataUtils.cpp, and `getIrrLoopHeaderWeight` in IR/BasicBlock.cpp.
"""

from __future__ import annotations

from typing import final

from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.body import Attachment, Body, Metadata
from blockfreq.ir.instructions import OPCODE_NAMES, Op
from blockfreq.numeric.digits import U32_MAX


@final
class BranchWeights:
    """The weights in a `!prof` node. LLVM uses them only if `fault` is empty."""

    def __init__(self, weights: list[int], is_hint: bool, fault: str) -> None:
        self.weights = weights
        self.is_hint = is_hint  # they came from `llvm.expect`, not from a run
        self.fault = fault


def parse_branch_weights(prof: Metadata | None) -> BranchWeights | None:
    """Return the weights in any instruction's `!prof`, or None if it holds something else."""
    if not prof or prof[0] != "branch_weights":
        return None
    is_hint = len(prof) > 1 and prof[1] == "expected"
    has_origin = len(prof) > 1 and isinstance(prof[1], str)
    items = prof[2:] if has_origin else prof[1:]
    weights = [item & U32_MAX for item in items if isinstance(item, int)]
    fault = "" if len(weights) == len(items) else "a weight is not an integer"
    return BranchWeights(weights, is_hint, fault)


def read_branch_weights(body: Body, block: i64) -> BranchWeights | None:
    """Return the weights on a block's terminator, if it has any."""
    terminator = body.terminator(block)
    if terminator == NONE:
        return None
    found = parse_branch_weights(body.metadata(terminator, Attachment.PROF))
    if found is None or found.fault:
        return found
    opcode = body.opcode[terminator]
    slots = body.cfg.out_degree(block)
    if opcode not in (Op.BR, Op.SWITCH, Op.INDIRECTBR, Op.INVOKE, Op.CALLBR):
        found.fault = f"LLVM reads no weights on a '{OPCODE_NAMES[opcode]}'"
    elif opcode == Op.INVOKE and len(found.weights) == 1:
        found.fault = "one weight on an 'invoke' counts its calls, not its edges"
    elif len(found.weights) != slots:
        found.fault = f"there are {len(found.weights)} weights for {slots} successors"
    return found


def read_header_weights(graph: BlockGraph) -> dict[int, int]:
    """Return the `irr_loop` weight of each block that has one."""
    return graph.read_header_weights()
