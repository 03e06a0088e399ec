"""One function's counters, read onto its edges as LLVM 22's `pgo-instr-use` reads them.

1. Rebuild the graph that was instrumented, and find the record that has its hash (flow.py).
2. Lower hints, guess the frequencies, and place the counters by them (placement.py).
3. Derive every count (counts.py), and see whether a real run could have given them (misfits.py).
4. Scale the counts down to weights, and correct the entry count (entry_count.py).

It matches `annotateAllFunctions` and `setBranchWeights` in
Transforms/Instrumentation/PGOInstrumentation.cpp.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, NamedTuple, final

from mypy_extensions import i64

from blockfreq.frequency.frequencies import Frequencies
from blockfreq.frequency.integers import integers_before_18
from blockfreq.frequency.llvm import solve_llvm
from blockfreq.graph.probabilities import Probabilities
from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Op
from blockfreq.numeric.weights import count_scale
from blockfreq.predict.expect import lower_hints
from blockfreq.predict.metadata import read_header_weights
from blockfreq.predict.probabilities import predict
from blockfreq.profile.instrumented.counts import Counts
from blockfreq.profile.instrumented.edge_weights import EdgeWeights
from blockfreq.profile.instrumented.entry_count import corrected_entry_count
from blockfreq.profile.instrumented.flow import FlowGraph, function_hash
from blockfreq.profile.instrumented.flow_violations import FlowViolations
from blockfreq.profile.instrumented.misfits import find_misfits
from blockfreq.profile.instrumented.placement import Placement
from blockfreq.profile.instrumented.sites import Sites
from blockfreq.profile.measurement import Match, Measurement

_WEIGHED: Final = (Op.BR, Op.SWITCH, Op.INDIRECTBR, Op.INVOKE, Op.CALLBR)


class Mode(NamedTuple):
    """What the compiler's version and flags change in the placement of counters."""

    entry_first: bool
    loop_entries: bool
    before_llvm_18: bool


@final
class Instrumentation:
    """What instrumenting one function would do. It can `place` or `measure` once."""

    def __init__(self, body: Body, is_coroutine: bool) -> None:
        self.sites = Sites(body)
        self._hint_weights: dict[int, list[int]] = {}
        if self.sites.has_hints:
            hints = lower_hints(body)
            self._hint_weights = hints.weights
            body = hints.body
        self._body = body
        self._is_coroutine = is_coroutine
        self._graph = FlowGraph(body)
        self.placement: Placement | None = None  # once it has measured

    def hashes(self) -> list[int]:
        """Return the function's hash, and those that it has if `-fno-builtin` hides `memcmp`s."""
        sites = self.sites
        shape = self._graph.shape_checksum()
        selects, calls, edges = (
            len(sites.selects),
            len(sites.indirect_calls),
            len(self._graph.edges),
        )
        return [
            function_hash(shape, selects, calls, sites.memory_intrinsics + compares, edges)
            for compares in range(sites.memory_compares, -1, -1)
        ]

    def place(self, mode: Mode) -> Placement:
        """Return where the counters go."""
        guess = predict(self._body, self._hint_weights or None)
        frequencies = solve_llvm(self._body.cfg, guess, read_header_weights(self._body))
        return self._place_counters(guess, frequencies, mode)

    def measure(
        self,
        counters: list[int],
        mode: Mode,
        violations: FlowViolations,
        doubt: Callable[[Placement], str | None],
    ) -> Measurement:
        """Return the counts and weights that these counters give.

        `doubt` gives any reason to think that the compiler placed the counters otherwise.
        """
        body = self._body
        old_header_weights = read_header_weights(body)
        guess = predict(body, self._hint_weights or None)
        frequencies = solve_llvm(body.cfg, guess, old_header_weights)
        placement = self.placement = self._place_counters(guess, frequencies, mode)
        needed: i64 = len(placement.counter_nodes) + len(self.sites.selects)
        if len(counters) != needed:
            return Measurement(
                Match.STALE, f"the profile has {len(counters)} counters, and this code has {needed}"
            )
        if not any(counters):
            return _never_run(body)
        if reason := doubt(placement):
            stale = Measurement(Match.STALE, reason)
            stale.max_count = max(counters)
            return stale

        counts = Counts(placement, counters)
        result = Measurement(Match.MATCHED)
        result.calls = counts.of_node[0]
        result.block_counts = counts.of_node[: body.cfg.block_count]
        result.edge_counts = counts.of_edge[: body.cfg.edge_count]
        result.misfits = find_misfits(placement, counts, counters, self.sites.selects, violations)
        result.instruction_weights = self._weigh_selects(counts, counters)
        result.branch_weights = _branch_weights(placement, counts)
        header_weights = {}  # by node
        for block in sorted({*frequencies.cycle_headers, *self._graph.indirect_targets}):
            node = self._graph.split_targets.get(block, block)
            header_weights[node] = result.header_weights[block] = counts.of_node[node]
        result.entry_count = corrected_entry_count(
            counts, self._hint_weights | result.branch_weights, old_header_weights | header_weights
        )
        return result

    def _place_counters(
        self, guess: Probabilities, frequencies: Frequencies, mode: Mode
    ) -> Placement:
        integers = frequencies.integer
        if mode.before_llvm_18:
            integers = integers_before_18(frequencies, self._body.cfg.order().blocks)
        weights = EdgeWeights(self._graph, guess, integers)
        if mode.entry_first:
            weights.instrument_entry()
        if mode.loop_entries:
            weights.instrument_loop_entries()
        weights.prefer_entry_to_exit()
        return Placement(weights, mode.entry_first, self._is_coroutine)

    def _weigh_selects(self, counts: Counts, counters: list[int]) -> dict[int, list[int]]:
        """Return the weights of each `select` that ran.

        This raises a block's count to that of any `select` in it, as LLVM does.
        """
        selects = self.sites.selects
        weights = {}
        for select, taken in zip(selects, counters[len(counters) - len(selects) :], strict=True):
            block = self._body.block_of(select)
            runs = counts.of_node[block] = max(counts.of_node[block], taken)
            if runs:
                weights[select] = _scaled([taken, runs - taken], max(taken, runs - taken))
        return weights


def _never_run(body: Body) -> Measurement:
    result = Measurement(Match.MATCHED)
    result.calls = result.entry_count = 0
    result.block_counts = [0] * body.cfg.block_count
    result.edge_counts = [0] * body.cfg.edge_count
    return result


def _branch_weights(placement: Placement, counts: Counts) -> dict[int, list[int]]:
    graph = placement.graph
    first_edge = graph.body.cfg.first_edge
    written = _as_written(placement, counts) if graph.indirect_targets else counts.of_edge
    weights: dict[int, list[int]] = {}
    for block in range(graph.block_count):
        if graph.out_degree(block) > 1 and counts.of_node[block]:
            first, end = first_edge[block], first_edge[block + 1]
            largest = max(counts.of_edge[first:end])
            if largest and graph.last_opcode(block) in _WEIGHED:
                weights[block] = _scaled(written[first:end], largest)
    return weights


def _as_written(placement: Placement, counts: Counts) -> list[int]:
    """Return each edge's count as LLVM writes it into `!prof`.

    An `indirectbr`'s slots to one block stay unsplit, and LLVM writes all into the first.
    """
    graph = placement.graph
    written = list(counts.of_edge)
    edges = [
        edge
        for edge in placement.ranked
        if edge < graph.body.cfg.edge_count
        and graph.last_opcode(graph.source[edge]) == Op.INDIRECTBR
    ]
    for edge in edges:
        written[edge] = 0
        written[placement.weights.first_parallel[edge]] = counts.of_edge[edge]
    return written


def _scaled(counts: list[int], largest: int) -> list[int]:
    divisor = count_scale(largest)
    return counts if divisor == 1 else [count // divisor for count in counts]
