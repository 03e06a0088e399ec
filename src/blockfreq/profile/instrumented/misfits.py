"""Proof that counters were placed on other edges than those we read them onto.

Each edge of the spanning tree cuts off a subtree, and its count is what balances the counters
across that cut. No run gives a negative count, nor a count where no flow can arrive, nor a
`select` that is true more often than its block runs.

But real runs do not conserve flow. A call may never return (`exit`, `longjmp`, an exception), and
`setjmp` returns twice. So each subtree knows whether flow can end in it or begin in it, and
a fault counts only if that cannot explain it. It takes one pass over the tree, and is skipped when
the counts raise no suspicion. It can miss a misfit: many misplaced counters add up all the same.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64, u8

from blockfreq.graph.adjacency import NONE, group_by
from blockfreq.ir.instructions import Op
from blockfreq.profile.instrumented.counts import Counts, unknown_edges
from blockfreq.profile.instrumented.flow import OUTSIDE, FlowGraph
from blockfreq.profile.instrumented.flow_violations import FlowViolations
from blockfreq.profile.instrumented.placement import Placement, Role

# Bits that say why a set of nodes may fail to conserve flow.
_SINK: Final = 1
_SOURCE: Final = 2
_EXITS: Final = 4  # it is a sink only as the process ends

_MAX_EXITS: Final = 100  # in the runs that one profile merges


def find_misfits(
    placement: Placement,
    counts: Counts,
    counters: list[int],
    selects: list[int],
    violations: FlowViolations,
) -> list[tuple[int, int]]:
    """Return each block whose counts no run can give, with its negative count, worst first."""
    graph = placement.graph
    taken = counters[len(placement.counter_nodes) :]
    select_counts = [
        (int(graph.body.block_of(select)), count)
        for select, count in zip(selects, taken, strict=True)
    ]
    if not (
        counts.is_clamped
        or any(count > counts.of_node[block] for block, count in select_counts)
        or _unreached_counts(
            graph, vec[u8]([u8(count > 0) for count in counts.of_edge]), counts.of_edge
        )
    ):
        return []
    tolerance = violations.tolerance(max(counters))
    if tolerance is None:
        return []
    balance = _Balance(placement, counters, violations)
    found = balance.deficits + _unreached_counts(graph, balance.may_run, balance.counted)
    for block, count in select_counts:
        if balance.max_runs[block] >= 0:
            found.append((block, balance.max_runs[block] - count))
    worst: dict[int, int] = {}
    for node, count in sorted(found, key=lambda pair: (pair[1], pair[0])):
        if -count > tolerance:
            worst.setdefault(_block_for(graph, node), count)
    return list(worst.items())


@final
class _Balance:
    """The spanning tree's counts, solved from its leaves, which may come out negative."""

    def __init__(
        self, placement: Placement, counters: list[int], violations: FlowViolations
    ) -> None:
        graph = placement.graph
        self.graph = graph
        self.deficits: list[tuple[int, int]] = []  # (node, count)
        self.counted: list[int] = [0] * len(graph.source)  # by edge; 0 if it is derived
        self.may_run = vec[u8]([1] * len(graph.source))  # by edge; 0 if it surely never ran
        self.max_runs: list[int] = [-1] * graph.node_count()  # by node; -1 if there is no bound
        self._inward, self._outward = unknown_edges(placement)
        self._imbalance = vec[u8]([0] * graph.node_count())  # by node, and then by its subtree
        self._mark_calls(violations)
        self._read_counters(placement, counters, violations)
        self._solve_tree()

    def _mark_calls(self, violations: FlowViolations) -> None:
        body = self.graph.body
        for block in range(self.graph.block_count):
            for index in body.instructions(block):
                if body.opcode[index] in (Op.CALL, Op.INVOKE):
                    name = body.callee_name(index)
                    if violations.may_not_return(name):
                        self._imbalance[block] |= _SINK if violations.may_escape() else _EXITS
                    if violations.returns_twice(name):
                        self._imbalance[block] |= _SINK | _SOURCE

    def _read_counters(
        self, placement: Placement, counters: list[int], violations: FlowViolations
    ) -> None:
        graph = self.graph
        own_imbalance = self._imbalance[:]
        is_lossy = self._in_lossy_loop(violations)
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
                    self._add_imbalance(target, own_imbalance[source])
                    is_exact = is_exact and not own_imbalance[source] & _SOURCE
            if is_exact:
                self.may_run[edge] = u8(self.counted[edge] > 0)
            else:  # more may have passed than we know of
                self._add_imbalance(source, _SINK)
                self._add_imbalance(target, _SOURCE)
            if role != Role.IGNORED:
                self._set_count(edge, self.counted[edge])

    def _in_lossy_loop(self, violations: FlowViolations) -> vec[u8]:
        """Return, by block, whether its counters may have lost increments.

        Optimised loops count in registers, and lose those counts if a call never returns.
        """
        count = self.graph.block_count
        is_lossy = vec[u8]([0] * count)
        if violations.may_escape():
            loops = self.graph.body.cfg.loops()
            for loop in range(loops.count):
                if loops.parent[loop] == NONE:
                    blocks = loops.blocks(loop)
                    if any(self._imbalance[block] for block in blocks):
                        for block in blocks:
                            is_lossy[block] = 1
        return is_lossy

    def _add_imbalance(self, node: i64, imbalance: u8) -> None:
        if node != OUTSIDE:
            self._imbalance[node] |= imbalance

    def _set_count(self, edge: i64, count: int) -> None:
        self._inward.set_count(self.graph.target[edge], edge, count)
        self._outward.set_count(self.graph.source[edge], edge, count)

    def _solve_tree(self) -> None:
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
                explained = self._imbalance[node] & (_SOURCE if leaves else _SINK | _EXITS)
                if not explained:  # then the true count is no larger
                    self.max_runs[node] = max(0, full.known_sum[node])
                    self.may_run[edge] = u8(count != 0)
                if (count < 0 and not explained) or (count < -_MAX_EXITS and explained == _EXITS):
                    source = graph.source[edge]
                    self.deficits.append((0 if source == OUTSIDE else source, count))
                self._set_count(edge, count)
                imbalance = self._imbalance[node]
                node = graph.target[edge] if leaves else graph.source[edge]
                self._add_imbalance(node, imbalance)


def _unreached_counts(
    graph: FlowGraph, may_run: vec[u8], counts: list[int]
) -> list[tuple[int, int]]:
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
        node = graph.target[graph.out_edge[node - graph.block_count]]
    return node
