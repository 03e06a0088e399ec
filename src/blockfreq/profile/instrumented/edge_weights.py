"""What a counter would cost on each edge, by LLVM 22's static guess.

An edge weighs its expected frequency, and 1000 times that if it is critical, as a counter there
costs a new block. Ties and last bits decide where the counters go, so every rounding here is
LLVM's.

It matches `CFGMST::buildEdges` in Transforms/Instrumentation/CFGMST.h.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, u8, u64

from blockfreq.graph.adjacency import NONE
from blockfreq.graph.probabilities import Probabilities
from blockfreq.graph.reason import Reason
from blockfreq.numeric.digits import U64_MAX, saturating_add
from blockfreq.numeric.probability import DENOMINATOR, ratio, scale
from blockfreq.profile.instrumented.flow import OUTSIDE, FlowGraph

_CRITICAL_FACTOR: Final = 1000


@final
class EdgeWeights:
    """The weights of the edges for the spanning tree. Every array is by edge."""

    def __init__(self, graph: FlowGraph, guess: Probabilities, integer: vec[u64]) -> None:
        count: i64 = len(graph.source)
        self.graph = graph
        self.weight: list[int] = [0] * count
        self.is_critical = vec[u8]([0] * count)
        # Slots of one terminator that lead to one block are parallel.
        self.first_parallel = vec[i64]([NONE] * count)
        self.next_parallel = vec[i64]([NONE] * count)
        self._reason = guess.reason
        self._summed_prob = vec[i64]([0] * count)  # of a group, at its first edge
        self._group_size = vec[i64]([0] * count)  # likewise
        self._group_edges(guess.prob)
        self._weigh(self._node_frequencies(integer))

    def instrument_entry(self) -> None:
        """Make the entry edge the cheapest of all, so that it gets a counter."""
        self.weight[self.graph.edges[0]] = 0
        if self.graph.out_degree(0) == 0:
            self.weight[self.graph.edges[1]] = 0

    def instrument_loop_entries(self) -> None:
        """Make each edge that enters a loop cheap, so that it gets a counter.

        LLVM found its loops before it split any target, so they hold only indirect halves.
        """
        graph = self.graph
        loops = graph.body.cfg.loops()
        for edge in range(graph.body.cfg.edge_count):
            header = graph.body.cfg.target[edge]
            loop = loops.innermost[header]
            if loop == NONE or loops.header[loop] != header:
                continue
            source = graph.source[edge]
            is_inside = loops.contains(loop, source) and source not in graph.split_targets
            if not is_inside and graph.target[edge] == graph.split_targets.get(header, header):
                self.weight[edge] = 1

    def prefer_entry_to_exit(self) -> None:
        """Move a counter from an exit edge to an entry edge that costs about the same.

        A run may never reach the exit.
        """
        graph = self.graph
        if graph.out_degree(0) == 0:
            return
        exit_edge: i64 = NONE  # each is the heaviest of its kind
        first: i64 = NONE
        last: i64 = NONE
        for edge in graph.edges:
            target = graph.target[edge]
            if target == OUTSIDE:
                exit_edge = self._heavier(exit_edge, edge)
            elif graph.out_degree(target) == 0:
                last = self._heavier(last, edge)
            if graph.source[edge] == 0:
                first = self._heavier(first, edge)
        self._swap_if_close(graph.edges[0], exit_edge)
        self._swap_if_close(first, last)

    def _heavier(self, best: i64, edge: i64) -> i64:
        return edge if best == NONE or self.weight[edge] > self.weight[best] else best

    def _swap_if_close(self, early: i64, late: i64) -> None:
        if late == NONE:
            return
        high = self.weight[early]
        low = self.weight[late]
        if low <= high and (2 * high) & U64_MAX < (3 * low) & U64_MAX:
            self.weight[early] = low
            self.weight[late] = (high + 1) & U64_MAX

    def _group_edges(self, prob: vec[i64]) -> None:
        graph = self.graph
        latest = vec[i64]([NONE] * graph.node_count())  # by node: the last edge seen into it
        in_degree = vec[i64]([0] * graph.node_count())
        for edge in range(len(graph.source)):
            source = graph.source[edge]
            target = graph.target[edge]
            if source == OUTSIDE or target == OUTSIDE:
                continue
            first = edge
            previous = latest[target]
            if previous != NONE and graph.source[previous] == source:
                first = self.first_parallel[previous]
                self.next_parallel[previous] = edge
            self.first_parallel[edge] = first
            self._group_size[first] += 1
            self._summed_prob[first] += prob[edge] if edge < len(prob) else DENOMINATOR
            latest[target] = edge
            in_degree[target] += 1
        for edge in range(len(prob)):
            if graph.out_degree(graph.source[edge]) > 1 and in_degree[graph.target[edge]] > 1:
                self.is_critical[edge] = 1

    def _probability(self, edge: i64, split_below: i64) -> i64:
        """Return the probability of an edge and its parallels together.

        An even split is worked out afresh, unless splitting a target has made LLVM store it.
        """
        first = self.first_parallel[edge]
        size = self._group_size[first]
        if size > 1:
            source = self.graph.source[edge]
            reason = self._reason[source]
            is_stored = self.graph.split_targets.get(source, split_below) < split_below
            if (reason is Reason.UNIFORM or reason is Reason.DEAD) and not is_stored:
                return ratio(size, self.graph.out_degree(source))
        return min(self._summed_prob[first], DENOMINATOR)

    def _node_frequencies(self, integer: vec[u64]) -> vec[u64]:
        graph = self.graph
        if not graph.split_targets:
            return integer
        frequency = integer[:]
        for _ in range(len(graph.out_edge)):
            frequency = append(frequency, 0)
        for edge in range(graph.body.cfg.edge_count):
            node = graph.target[edge]
            if node >= graph.block_count:
                # Each of k parallel slots adds the share of all k.
                share = scale(integer[graph.source[edge]], self._probability(edge, node))
                frequency[node] = saturating_add(frequency[node], share)
        for block, indirect_node in graph.split_targets.items():
            whole = integer[block]
            frequency[indirect_node] = whole - min(whole, frequency[indirect_node + 1])
        return frequency

    def _weigh(self, frequency: vec[u64]) -> None:
        graph = self.graph
        for edge in graph.edges:
            source = graph.source[edge]
            runs = frequency[0 if source == OUTSIDE else source]
            if source != OUTSIDE and graph.target[edge] != OUTSIDE:
                if self.is_critical[edge]:
                    fits = runs < u64(U64_MAX) // _CRITICAL_FACTOR
                    runs = runs * _CRITICAL_FACTOR if fits else u64(U64_MAX)
                runs = max(u64(1), scale(runs, self._probability(edge, graph.node_count())))
            self.weight[edge] = int(runs)
