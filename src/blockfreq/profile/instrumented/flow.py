"""The graph that instrumentation works on: the CFG, its split edges, and a virtual node.

Nodes and edges that come from the `Cfg` keep their ids, so counts need no translating back. Each
added node has one edge out, and stands for a block that LLVM creates:

- A block that an `indirectbr` and other branches both reach is a *split target*, because an
  `indirectbr` edge cannot be split. It gets two predecessors: LLVM's `X` is the indirect one,
  `X.clone` is the direct one, and `X.split` is our original node.
- A critical edge that needs a counter is led through a node of its own.

It matches `SplitIndirectBrCriticalEdges` in LLVM 22's Transforms/Utils/BreakCriticalEdges.cpp, and
`computeCFGHash` in Transforms/Instrumentation/PGOInstrumentation.cpp.
"""

from __future__ import annotations

import struct
import zlib
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE, group_by
from blockfreq.graph.cfg import Cfg
from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Op

OUTSIDE: Final = NONE  # where the entry edge starts and exit edges end

_EH_PADS: Final = (Op.LANDINGPAD, Op.CATCHPAD, Op.CLEANUPPAD, Op.CATCHSWITCH)


@final
class FlowGraph:
    def __init__(self, body: Body) -> None:
        cfg = body.cfg
        self.body = body
        self.block_count = cfg.block_count
        self.source = vec[i64]([0] * cfg.edge_count)  # by edge
        self.target = cfg.target[:]  # by edge
        self.out_edge = vec[i64]()  # by added node, counting from `block_count`: its edge out
        # By block: the node of its indirect predecessor. That of the direct one is the next.
        self.split_targets: dict[int, int] = {}
        self.indirect_targets: list[int] = []  # blocks
        self.edges = vec[i64]()  # in the order in which LLVM lists them, before any is split
        self._split_edges = vec[i64]()
        for block in range(cfg.block_count):
            for edge in range(cfg.first_edge[block], cfg.first_edge[block + 1]):
                self.source[edge] = block
        self._split_indirect_targets()
        self.nodes = self._file_order()  # before any edge is split
        self._list_edges()

    def node_count(self) -> i64:
        return self.block_count + len(self.out_edge)

    def out_degree(self, node: i64) -> i64:
        return self.body.cfg.out_degree(node) if node < self.block_count else 1

    def last_opcode(self, node: i64) -> i64:
        if node >= self.block_count:
            return Op.BR
        return i64(self.body.opcode[self.body.terminator(node)])

    def first_opcode(self, node: i64) -> i64:
        """Return the opcode of the first instruction that is not a phi."""
        if node >= self.block_count:
            return Op.BR
        index = self.body.first_instruction[node]
        while self.body.opcode[index] == Op.PHI:
            index += 1
        return i64(self.body.opcode[index])

    def is_eh_pad(self, node: i64) -> bool:
        return self.first_opcode(node) in _EH_PADS

    def split(self, edge: i64) -> i64:
        """Lead an edge through a new node, and return that node."""
        node = self._add_node(self.target[edge])
        self.target[edge] = node
        self._split_edges = append(self._split_edges, edge)
        return node

    def final_order(self) -> vec[i64]:
        """Return all nodes in file order. LLVM puts each new block straight after its source."""
        if not len(self._split_edges):
            return self.nodes
        sources = vec[i64]([self.source[edge] for edge in self._split_edges])
        splits = group_by(sources, self.node_count())
        order = vec[i64]()
        for node in self.nodes:
            order = append(order, node)
            for slot in range(splits.first[node + 1] - 1, splits.first[node] - 1, -1):
                order = append(order, self.target[self._split_edges[splits.item[slot]]])
        return order

    def as_cfg(self) -> Cfg:
        cfg = self.body.cfg
        first_edge = cfg.first_edge[:]
        target = self.target[: cfg.edge_count]
        for edge in self.out_edge:
            target = append(target, self.target[edge])
            first_edge = append(first_edge, len(target))
        return Cfg(first_edge, target)

    def shape_checksum(self) -> int:
        """Return the checksum of where each edge leads. Call it before any edge is split."""
        number = vec[i64]([0] * self.node_count())  # by node, in order of appearance, from 1
        numbered: i64 = 0
        targets: list[int] = []
        for edge in self.edges:
            source = self.source[edge]
            target = self.target[edge]
            if source != OUTSIDE and not number[source]:
                numbered += 1
                number[source] = numbered
            if target != OUTSIDE and not number[target]:
                numbered += 1
                number[target] = numbered
            if source != OUTSIDE and target != OUTSIDE:
                targets.append(number[target])
        return _checksum(struct.pack(f"<{len(targets)}I", *targets))

    def _add_edge(self, source: i64, target: i64) -> i64:
        self.source = append(self.source, source)
        self.target = append(self.target, target)
        return len(self.source) - 1

    def _add_node(self, successor: i64) -> i64:
        node = self.node_count()
        self.out_edge = append(self.out_edge, self._add_edge(node, successor))
        return node

    def _split_indirect_targets(self) -> None:
        cfg = self.body.cfg
        targets: dict[int, None] = {}
        for block in range(cfg.block_count):
            if self.last_opcode(block) == Op.INDIRECTBR:
                for edge in range(cfg.first_edge[block], cfg.first_edge[block + 1]):
                    targets[cfg.target[edge]] = None
        if not targets:
            return
        self.indirect_targets = list(targets)
        entering = group_by(cfg.target, cfg.block_count)
        for target in self.indirect_targets:
            edges = entering.of(target)
            opcodes = [self.last_opcode(self.source[edge]) for edge in edges]
            direct = opcodes.count(Op.BR) + opcodes.count(Op.SWITCH)
            if direct and direct == len(opcodes) - 1 and not self.is_eh_pad(target):
                indirect_node = self.split_targets[target] = self._add_node(target)
                direct_node = self._add_node(target)
                for edge in edges:
                    is_indirect = self.last_opcode(self.source[edge]) == Op.INDIRECTBR
                    self.target[edge] = indirect_node if is_indirect else direct_node

    def _file_order(self) -> vec[i64]:
        if self.out_degree(0) == 0:
            return vec[i64]([0])  # LLVM does not look at the dead blocks of such a function
        order = vec[i64]()
        has_splits = bool(self.split_targets)
        for block in range(self.block_count):
            if has_splits and block in self.split_targets:
                order = append(order, self.split_targets[block])
            order = append(order, block)
        for indirect_node in self.split_targets.values():
            order = append(order, indirect_node + 1)
        return order

    def _list_edges(self) -> None:
        first_edge = self.body.cfg.first_edge
        edges = vec[i64]([self._add_edge(OUTSIDE, 0)])
        for node in self.nodes:
            if node >= self.block_count:
                edges = append(edges, self.out_edge[node - self.block_count])
            elif self.out_degree(node) == 0:
                edges = append(edges, self._add_edge(node, OUTSIDE))
            else:
                for edge in range(first_edge[node], first_edge[node + 1]):
                    edges = append(edges, edge)
        self.edges = edges


def function_hash(shape_checksum: int, selects: int, calls: int, memory: int, edges: int) -> int:
    """Return the hash of a function with these numbers of sites and edges."""
    sizes = _checksum(struct.pack("<4Q", selects, calls, memory, edges))
    return ((sizes << 28) + shape_checksum) % 2**60


def _checksum(data: bytes) -> int:
    return zlib.crc32(data) ^ 0xFFFF_FFFF  # CRC-32 without its last inversion
