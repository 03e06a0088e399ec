"""The entry count that LLVM 22 writes, which is not always the number of calls.

Later passes see only that count and the branch weights. So LLVM works out the block counts that
they would imply, on the graph with its split edges, and scales the entry count until these add up
to the measured ones. It matters where a run left midway, or where weights cannot express a loop.

It matches `fixFuncEntryCount` in Transforms/Instrumentation/PGOInstrumentation.cpp.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from blockfreq.frequency.counts import profile_count
from blockfreq.frequency.llvm import solve_llvm
from blockfreq.ir.body import Body, Metadata
from blockfreq.ir.instructions import Instruction, Op
from blockfreq.ir.view import BodyView
from blockfreq.numeric.digits import U64_MAX
from blockfreq.predict.probabilities import predict
from blockfreq.profile.instrumented.counts import Counts
from blockfreq.profile.instrumented.flow import FlowGraph

# A factor between these is not applied.
_LOW_FACTOR: Final = 0.999
_HIGH_FACTOR: Final = 1.001


def corrected_entry_count(
    counts: Counts, weights: dict[int, list[int]], header_weights: dict[int, int]
) -> int:
    """Return the entry count under which the weights imply the measured sum of block counts.

    Both kinds of weight are by node, and are all that the function will carry.
    """
    calls = counts.of_node[0]
    if calls == 0:
        return int(any(counts.of_node))
    if len(counts.order) == 1:
        return calls
    graph = counts.graph
    body: Body = _SplitBody(graph) if len(graph.out_edge) else graph.body
    integer = solve_llvm(body.cfg, predict(body, weights), header_weights).integer
    measured = 0.0
    implied = 0.0
    for node in counts.order:
        measured += float(counts.of_node[node])
        implied += float(profile_count(calls, integer[node], integer[0]))
    factor = measured / implied
    if _LOW_FACTOR < factor < _HIGH_FACTOR:
        return calls
    return max(1, min(int(0.5 + float(calls) * factor), U64_MAX))


@final
class _SplitBody(BodyView):
    """The body with a block of one `br` for each added node. They come last, so no id changes."""

    def __init__(self, graph: FlowGraph) -> None:
        base = graph.body
        super().__init__(base)
        self.cfg = graph.as_cfg()
        self.first_instruction = base.first_instruction[:]
        self.opcode = base.opcode[:]
        self.traits = base.traits[:]
        for _ in range(len(graph.out_edge)):
            self.opcode = append(self.opcode, Op.BR)
            self.traits = append(self.traits, 0)
            self.first_instruction = append(self.first_instruction, len(self.opcode))
        self._split_nodes: dict[tuple[int, int], list[int]] | None = None

    def decode(self, instruction: i64) -> Instruction:
        if instruction >= len(self.base.opcode):
            return Instruction(Op.BR, [])
        decoded = self.base.decode(instruction)
        if decoded.incoming is None:
            return decoded
        join = self.base.block_of(instruction)
        split_nodes = self._find_split_nodes()
        seen: dict[int, int] = {}
        incoming = []
        for source in decoded.incoming:
            nodes = split_nodes.get((source, join), [])
            turn = seen[source] = seen.get(source, -1) + 1
            incoming.append(nodes[turn] if turn < len(nodes) else source)
        return Instruction(Op.PHI, decoded.operands, incoming=incoming)

    def metadata(self, instruction: i64, kind: i64) -> Metadata | None:
        is_added = instruction >= len(self.base.opcode)
        return None if is_added else self.base.metadata(instruction, kind)

    def _find_split_nodes(self) -> dict[tuple[int, int], list[int]]:
        """Return, by the two ends of an edge, the added nodes that it now runs through."""
        if self._split_nodes is None:
            self._split_nodes = {}
            cfg = self.base.cfg
            target: vec[i64] = self.cfg.target
            for block in range(cfg.block_count):
                for edge in range(cfg.first_edge[block], cfg.first_edge[block + 1]):
                    if target[edge] != cfg.target[edge]:
                        ends = (int(block), int(cfg.target[edge]))
                        self._split_nodes.setdefault(ends, []).append(target[edge])
        return self._split_nodes
