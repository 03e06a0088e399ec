"""The sources of probabilities, in the order in which they are applied."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, final

from mypy_extensions import mypyc_attr

from blockfreq.graph.probabilities import Probabilities
from blockfreq.graph.reason import Reason
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.body import Body
from blockfreq.predict.probabilities import apply_rules, blank_probabilities

if TYPE_CHECKING:
    from blockfreq.predict.given import Predictor
    from blockfreq.profile.measurement import Measurement


@final
@mypyc_attr(free_list_len=1)
class Evidence:
    """The inputs of every source of probabilities."""

    def __init__(
        self, graph: BlockGraph, measurement: Measurement | None, predictor: Predictor | None
    ) -> None:
        self.graph = graph
        self.measurement = measurement
        self.predictor = predictor
        self.ignored: list[tuple[int, str]] = []  # each block whose weights have no effect, and why


def _llvm_rules(result: Probabilities, evidence: Evidence) -> None:
    """Decide every branch. A profile's weights count as if LLVM had written them into the IR."""
    graph, measurement = evidence.graph, evidence.measurement
    weights = None if measurement is None else measurement.branch_weights
    if weights or not graph.is_machine_code:  # or else nothing of it would stand
        apply_rules(result, graph, weights, Reason.PROFILE, evidence.ignored)


def _exact_counts(result: Probabilities, evidence: Evidence) -> None:
    """Give the exact solver the 64-bit counts, of which LLVM's weights keep only 32 bits."""
    measurement = evidence.measurement
    if measurement is None or not measurement.is_exact or measurement.edge_counts is None:
        return
    counts = measurement.edge_counts
    for block in measurement.branch_weights:
        edges = evidence.graph.cfg.out_edges(block)
        if any(counts[edge] for edge in edges):
            for edge in edges:
                result.weight[edge] = float(counts[edge])


def _graph_weights(result: Probabilities, evidence: Evidence) -> None:
    if not (isinstance(evidence.graph, Body) or evidence.graph.is_machine_code):
        from blockfreq.predict.given import apply_graph_weights

        apply_graph_weights(result, evidence.graph)


def _machine_probs(result: Probabilities, evidence: Evidence) -> None:
    if evidence.graph.is_machine_code:
        from blockfreq.predict.machine import apply_machine_probs

        apply_machine_probs(result, evidence.graph)


def _predictor(result: Probabilities, evidence: Evidence) -> None:
    if evidence.predictor is not None:
        from blockfreq.predict.given import apply_predictor

        apply_predictor(result, evidence.graph, evidence.predictor)


# Each writes over the branches that it knows better than those before it.
SOURCES: Final[tuple[Callable[[Probabilities, Evidence], None], ...]] = (
    _llvm_rules,
    _exact_counts,
    _graph_weights,
    _machine_probs,
    _predictor,
)


def decide_branches(evidence: Evidence) -> Probabilities:
    """Return every edge's probability, and the reason for it."""
    result = blank_probabilities(evidence.graph.cfg)
    for source in SOURCES:
        source(result, evidence)
    return result
