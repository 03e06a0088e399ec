"""Proof that counters were placed on other edges than those we read them onto.

Each edge of the spanning tree cuts off a subtree, and its count is what balances the counters
across that cut. No run gives a negative count, nor a count where no flow can arrive, nor a
`select` that is true more often than its block runs.

But real runs do not conserve flow. A call may never return (`exit`, `longjmp`, an exception), and
`setjmp` returns twice. So each subtree knows whether flow can leak from it or spring up in it, and
a fault counts only if that cannot explain it. It takes one pass over the tree, and is skipped when
the counts raise no suspicion. It can miss a misfit: many misplaced counters add up all the same.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64, u8

from blockfreq.graph.adjacency import NONE, group_by
from blockfreq.ir.instructions import Op
from blockfreq.profile.instrumented.counts import Counts, open_sides
from blockfreq.profile.instrumented.flow import OUTSIDE, FlowGraph
from blockfreq.profile.instrumented.flow_violations import FlowViolations
from blockfreq.profile.instrumented.placement import Placement, Role

# Ways in which a set of nodes may fail to conserve flow.
_LEAKS: Final = 1
_GAINS: Final = 2
_EXITS: Final = 4  # it leaks only as the process ends

_MAX_EXITS: Final = 100  # in the runs that one profile merges


def find_misfits(
    placement: Placement,
    counts: Counts,
    counters: list[int],
    selects: list[int],
    hazards: FlowViolations,
) -> list[tuple[int, int]]:
    """Return (block, negative count) pairs, the worst first."""
    graph = placement.graph
    taken = counters[len(placement.counter_nodes) :]
    select_counts = [
        (int(graph.body.block_of(select)), count)
        for select, count in zip(selects, taken, strict=True)
    ]
    if not (
        counts.is_mended
        or any(count > counts.of_node[block] for block, count in select_counts)
        or _stranded(graph, vec[u8]([u8(count > 0) for count in counts.of_edge]), counts.of_edge)
    ):
        return []
    tolerance = hazards.tolerance(max(counters))
    if tolerance is None:
        return []
    balance = _Balance(placement, counters, hazards)
    found = balance.deficits + _stranded(graph, balance.may_run, balance.counted)
    for block, count in select_counts:
        if balance.most_runs[block] >= 0:
            found.append((block, balance.most_runs[block] - count))
    worst: dict[int, int] = {}
    for node, count in sorted(found, key=lambda pair: (pair[1], pair[0])):
        if -count > tolerance:
            worst.setdefault(_block_for(graph, node), count)
    return list(worst.items())


@final
class _Balance:
    """Solves the tree from its leaves, with signed counts."""

    def __init__(self, placement: Placement, counters: list[int], hazards: FlowViolations) -> None:
        graph = placement.graph
        self.graph = graph
        self.deficits: list[tuple[int, int]] = []  # (node, count)
        self.counted: list[int] = [0] * len(graph.source)  # by edge; 0 if it is derived
        self.may_run = vec[u8]([1] * len(graph.source))  # by edge; 0 if it surely never ran
        self.most_runs: list[int] = [-1] * graph.node_count()  # by node; -1 if there is no bound
        self._inward, self._outward = open_sides(placement)
        self._flaws = vec[u8]([0] * graph.node_count())  # by node, and then by its subtree
        self._mark_calls(hazards)
        self._read_counters(placement, counters, hazards)
        self._peel()

    def _mark_calls(self, hazards: FlowViolations) -> None:
        body = self.graph.body
        for block in range(self.graph.block_count):
            for index in body.instructions(block):
                if body.opcode[index] in (Op.CALL, Op.INVOKE):
                    name = body.callee_name(index)
                    if hazards.may_not_return(name):
                        self._flaws[block] |= _LEAKS if hazards.may_escape() else _EXITS
                    if hazards.returns_twice(name):
                        self._flaws[block] |= _LEAKS | _GAINS

    def _read_counters(
        self, placement: Placement, counters: list[int], hazards: FlowViolations
    ) -> None:
        graph = self.graph
        own_flaws = self._flaws[:]
        is_lossy = self._in_lossy_loop(hazards)
        counter_in = {int(node): counters[k] for k, node in enumerate(placement.counter_nodes)}
        for edge in range(len(placement.role)):
            role = placement.role[edge]
            source = graph.source[edge]
            target = graph.target[edge]
            if role == Role.DERIVED:
                continue
            is_exact = role == Role.COUNTED
            if is_exact:
                is_in_source = source != OUTSIDE and graph.out_degree(source) <= 1
                node = source if is_in_source else target
                self.counted[edge] = counter_in[node]
                is_exact = not is_lossy[_block_for(graph, node)]
                if is_in_source:  # it is bumped before the block's calls
                    self._add_flaws(target, own_flaws[source])
                    is_exact = is_exact and not own_flaws[source] & _GAINS
            if is_exact:
                self.may_run[edge] = u8(self.counted[edge] > 0)
            else:  # more may have passed than we know of
                self._add_flaws(source, _LEAKS)
                self._add_flaws(target, _GAINS)
            if role != Role.IGNORED:
                self._learn(edge, self.counted[edge])

    def _in_lossy_loop(self, hazards: FlowViolations) -> vec[u8]:
        """Optimised loops count in registers, and lose those counts if a call never returns."""
        count = self.graph.block_count
        is_lossy = vec[u8]([0] * count)
        if hazards.may_escape():
            loops = self.graph.body.cfg.loops()
            for loop in range(loops.count):
                if loops.parent[loop] == NONE:
                    blocks = loops.blocks(loop)
                    if any(self._flaws[block] for block in blocks):
                        for block in blocks:
                            is_lossy[block] = 1
        return is_lossy

    def _add_flaws(self, node: i64, flaws: u8) -> None:
        if node != OUTSIDE:
            self._flaws[node] |= flaws

    def _learn(self, edge: i64, count: int) -> None:
        self._inward.learn(self.graph.target[edge], edge, count)
        self._outward.learn(self.graph.source[edge], edge, count)

    def _peel(self) -> None:
        graph = self.graph
        inward = self._inward
        outward = self._outward
        for start in range(graph.node_count()):
            node = start
            while node != OUTSIDE and inward.unknown[node] + outward.unknown[node] == 1:
                leaves = outward.unknown[node] == 1
                edge = outward.unknown_ids[node] if leaves else inward.unknown_ids[node]
                full, partial = (inward, outward) if leaves else (outward, inward)
                count = full.known_sum[node] - partial.known_sum[node]
                excuses = self._flaws[node] & (_GAINS if leaves else _LEAKS | _EXITS)
                if not excuses:  # then the true count is no larger
                    self.most_runs[node] = max(0, full.known_sum[node])
                    self.may_run[edge] = u8(count != 0)
                if (count < 0 and not excuses) or (count < -_MAX_EXITS and excuses == _EXITS):
                    source = graph.source[edge]
                    self.deficits.append((0 if source == OUTSIDE else source, count))
                self._learn(edge, count)
                flaws = self._flaws[node]
                node = graph.target[edge] if leaves else graph.source[edge]
                self._add_flaws(node, flaws)


def _stranded(graph: FlowGraph, may_run: vec[u8], counts: list[int]) -> list[tuple[int, int]]:
    """Return (node, -count) for each edge with a count that no flow from the entry can reach."""
    leaving = group_by(graph.source, graph.node_count())
    is_reached = vec[u8]([0] * graph.node_count())
    stack = vec[i64]()
    if may_run[graph.edges[0]]:
        is_reached[0] = 1
        stack = append(stack, 0)
    while len(stack):
        stack, node = pop(stack)
        for slot in range(leaving.first[node], leaving.first[node + 1]):
            edge = leaving.item[slot]
            target = graph.target[edge]
            if target != OUTSIDE and may_run[edge] and not is_reached[target]:
                is_reached[target] = 1
                stack = append(stack, target)
    found: list[tuple[int, int]] = []
    for edge in range(len(graph.source)):
        source = graph.source[edge]
        if source != OUTSIDE and not is_reached[source] and counts[edge] > 0:
            found.append((source, -counts[edge]))
    return found


def _block_for(graph: FlowGraph, node: i64) -> i64:
    """Return the node if it is a block, or else the block that it leads to."""
    while node >= graph.block_count:
        node = graph.target[graph.onward[node - graph.block_count]]
    return node
