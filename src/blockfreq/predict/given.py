"""Weights that the user gives: on the edges of their own graph, or through a predictor."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias

from blockfreq.graph.cfg import Cfg
from blockfreq.graph.probabilities import NO_WEIGHT, Probabilities
from blockfreq.graph.reason import Reason
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.own_graph import OwnGraph, checked_weights, listed
from blockfreq.numeric.probability import DENOMINATOR
from blockfreq.support.errors import InvalidValueError

# Given a block's label and those of its successors, it returns a weight for each, or None to pass.
Predictor: TypeAlias = Callable[[Any, list[Any]], Sequence[float] | None]


def apply_graph_weights(probabilities: Probabilities, graph: BlockGraph) -> None:
    """Decide each branch of a user's own graph that has weights."""
    if not isinstance(graph, OwnGraph):
        return
    cfg = graph.cfg
    for block in range(cfg.block_count):
        weights = [graph.edge_weights[edge] for edge in cfg.out_edges(block)]
        if len(weights) > 1 and NO_WEIGHT not in weights:
            _set_weights(probabilities, cfg, block, weights, Reason.WEIGHTS)


def _set_weights(
    probabilities: Probabilities, cfg: Cfg, block: int, weights: list[float], reason: Reason
) -> None:
    """Decide one block by finite weights with a positive sum."""
    ratios = [weight.as_integer_ratio() for weight in weights]
    common = max(denominator for _, denominator in ratios)  # all are powers of two
    whole = [numerator * (common // denominator) for numerator, denominator in ratios]
    for edge, weight in zip(cfg.out_edges(block), weights, strict=True):
        probabilities.weight[edge] = weight
    total = sum(whole)
    for edge, share in zip(cfg.out_edges(block), whole, strict=True):
        probabilities.prob[edge] = (share * DENOMINATOR + total // 2) // total
    probabilities.reason[block] = reason


def apply_predictor(probabilities: Probabilities, graph: BlockGraph, predictor: Predictor) -> None:
    """Let a predictor decide each live branch that has no weights."""
    cfg = graph.cfg
    labels = [graph.key(block) for block in range(cfg.block_count)]
    for block, reason in enumerate(probabilities.reason):
        if not reason.is_guess or reason in (Reason.HINT, Reason.DEAD):
            continue
        targets = [labels[target] for target in cfg.successors.of(block)]
        answer = predictor(labels[block], targets)
        if answer is not None:
            weights = _checked(answer, labels[block], targets)
            _set_weights(probabilities, cfg, block, weights, Reason.PREDICTOR)


def _checked(answer: Sequence[float], label: Hashable, targets: list[Hashable]) -> list[float]:
    weights = listed(answer)
    if weights is None:
        raise InvalidValueError(
            f"the predictor returned {answer!r} for block {label!r}; return a list of numbers"
        )
    if len(weights) != len(targets):
        raise InvalidValueError(
            f"the predictor returned {len(weights)} values for block {label!r}, "
            f"which has {len(targets)} successors"
        )
    return checked_weights(label, targets, weights)
