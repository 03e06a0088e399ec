"""Edge probabilities, bit for bit as LLVM 22's BranchProbabilityInfo gives them.

A live branch takes the first of these that has an answer: weights from the caller, weights in the
IR, the estimated weights of its successors and the loops that they leave, and the compare that it
tests. Any other block splits evenly. Each block keeps the reason for its answer.

It matches `BranchProbabilityInfo::calculate`, `calcMetadataWeights` and `calcEstimatedHeuristics`
in Analysis/BranchProbabilityInfo.cpp.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.graph.cfg import Cfg
from blockfreq.graph.probabilities import NO_WEIGHT, Probabilities
from blockfreq.graph.reason import Reason
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Instruction
from blockfreq.numeric.digits import U32_MAX
from blockfreq.numeric.probability import DENOMINATOR, ratio
from blockfreq.predict.block_weights import EstimatedBlockWeights, cause_of, weight_of
from blockfreq.predict.compares import predict_compare, tested_compare
from blockfreq.predict.loop_flags import LoopFlags, may_set_flag
from blockfreq.predict.metadata import read_branch_weights
from blockfreq.predict.regions import Regions

_DEFAULT_WEIGHT: Final = 0xF_FFFF
_LOOP_TRIP_COUNT: Final = 31


def blank_probabilities(cfg: Cfg) -> Probabilities:
    """Return probability 1 for every edge, which sources then overwrite at each branch."""
    return Probabilities(
        vec[i64]([DENOMINATOR] * cfg.edge_count),
        vec[float]([NO_WEIGHT] * cfg.edge_count),
        [Reason.UNCONDITIONAL] * cfg.block_count,
    )


def predict(
    graph: BlockGraph, weights: dict[int, list[int]] | None = None, reason: Reason = Reason.PROFILE
) -> Probabilities:
    """Return every edge's probability, by `apply_rules` alone."""
    result = blank_probabilities(graph.cfg)
    apply_rules(result, graph, weights, reason, [])
    return result


def apply_rules(
    result: Probabilities,
    graph: BlockGraph,
    weights: dict[int, list[int]] | None,
    reason: Reason,
    ignored: list[tuple[int, str]],
) -> None:
    """Decide every branch in `result`. Without instructions, only the rule for loops applies.

    `weights` gives 32-bit weights by block, which beat the IR's own and are put down to `reason`.
    Each block whose `!prof` weights have no effect is added to `ignored`, with the cause.
    """
    cfg = graph.cfg
    rules: _Rules | None = None
    for block in range(cfg.block_count):
        if cfg.out_degree(block) < 2:
            continue
        if rules is None:
            rules = _Rules(graph, result, ignored)
        given = None if weights is None else weights.get(block)
        result.reason[block] = rules.decide(block, given, reason)


@final
class _Rules:
    """LLVM's rules for one function. Each writes a block's probabilities, or passes."""

    def __init__(
        self, graph: BlockGraph, result: Probabilities, ignored: list[tuple[int, str]]
    ) -> None:
        regions = Regions(graph.cfg)
        self._body = graph if isinstance(graph, Body) else None
        self._cfg = graph.cfg
        self._prob = result.prob
        self._weight = result.weight
        self._ignored = ignored
        self._regions = regions
        self._estimates = EstimatedBlockWeights(graph, regions)
        self._flags: dict[int, LoopFlags] = {}  # by loop

    def decide(self, block: i64, given: list[int] | None, given_reason: Reason) -> Reason:
        """Set a branch's probabilities by the first rule that applies, and return its reason."""
        body = self._body
        in_ir = read_branch_weights(body, block) if body is not None and given is None else None
        if self._cfg.order().rank[block] == NONE:
            if in_ir is not None:
                self._ignored.append((block, "the entry never reaches this block"))
            self._split_evenly(block)
            return Reason.DEAD
        if given is not None:
            self._from_weights(block, given)
            return given_reason
        if in_ir is not None:
            if in_ir.fault or not any(in_ir.weights):
                self._ignored.append((block, in_ir.fault or "they are all zero"))
            if not in_ir.fault:
                self._from_weights(block, in_ir.weights)
                return Reason.HINT if in_ir.is_hint else Reason.METADATA

        if body is None:
            return self._from_estimates(block, 0) or self._split_evenly(block)
        needs_compare = may_set_flag(body, block)
        compare = tested_compare(body, block) if needs_compare else None
        unlikely_slots: i64 = 0
        if compare is not None:
            unlikely_slots = self._flags_around(body, block).unlikely_successors(block, compare)
        reason = self._from_estimates(block, unlikely_slots)
        if reason is None:
            reason = self._from_compare(
                body, block, compare if needs_compare else tested_compare(body, block)
            )
        return self._split_evenly(block) if reason is None else reason

    def _flags_around(self, body: Body, block: i64) -> LoopFlags:
        loop = self._cfg.loops().innermost[block]
        if loop not in self._flags:
            self._flags[loop] = LoopFlags(body, loop)
        return self._flags[loop]

    def _from_weights(self, block: i64, weights: list[int]) -> None:
        first = self._cfg.first_edge[block]
        slots = self._cfg.out_degree(block)
        unreachable_slots: i64 = 0
        total: i64 = 0
        for slot in range(slots):
            self._prob[first + slot] = weights[slot]
            total += weights[slot]
            if self._leads_to_unreachable(block, first + slot):
                unreachable_slots += 1
        if total:
            for slot in range(slots):
                self._weight[first + slot] = float(weights[slot])
        if total == 0 or unreachable_slots == slots:
            self._split_evenly(block)
        else:
            self._normalise(block, total, 0)
        if 0 < unreachable_slots < slots:
            self._cap_unreachable(block, slots - unreachable_slots)

    def _leads_to_unreachable(self, block: i64, edge: i64) -> bool:
        return weight_of(self._estimates.of_edge(block, self._cfg.target[edge])) == 0

    def _cap_unreachable(self, block: i64, other_slots: i64) -> None:
        """Lower each edge that leads to `unreachable` to 1 in 2**31, and scale up the others."""
        prob = self._prob
        first = self._cfg.first_edge[block]
        end = self._cfg.first_edge[block + 1]
        new_sum: i64 = DENOMINATOR
        old_sum: i64 = 0
        for edge in range(first, end):
            if self._leads_to_unreachable(block, edge):
                prob[edge] = min(prob[edge], 1)
                new_sum -= prob[edge]
            else:
                old_sum = min(old_sum + prob[edge], DENOMINATOR)
        for edge in range(first, end):
            if self._leads_to_unreachable(block, edge):
                continue
            if old_sum:
                prob[edge] = (prob[edge] * new_sum + old_sum // 2) // old_sum
            else:
                prob[edge] = new_sum // other_slots

    def _from_estimates(self, block: i64, unlikely_slots: i64) -> Reason | None:
        cfg = self._cfg
        first = cfg.first_edge[block]
        end = cfg.first_edge[block + 1]
        has_estimate = False
        total: i64 = 0
        for edge in range(first, end):
            weight = weight_of(self._estimates.of_edge(block, cfg.target[edge]))
            if weight and self._regions.exits(block, cfg.target[edge]):
                weight = max(1, _or_default(weight) // _LOOP_TRIP_COUNT)
            if weight and unlikely_slots and unlikely_slots >> (edge - first) & 1:
                weight = max(1, _or_default(weight) // 2)
            has_estimate = has_estimate or weight != NONE
            self._prob[edge] = _or_default(weight)
            total += self._prob[edge]
        if not has_estimate or total == 0:
            return None
        reason = self._explain_estimates(block)
        self._normalise(block, total, 1)
        return reason

    def _explain_estimates(self, block: i64) -> Reason:
        """Return the reason why a block's lightest edge weighs less than its heaviest.

        `prob` holds their weights.
        """
        cfg = self._cfg
        lightest = cfg.first_edge[block]
        heaviest = lightest
        for edge in range(lightest, cfg.first_edge[block + 1]):
            if self._prob[edge] < self._prob[lightest]:
                lightest = edge
            if self._prob[edge] > self._prob[heaviest]:
                heaviest = edge
        if lightest == heaviest:
            return Reason.TIE
        low = self._estimates.of_edge(block, cfg.target[lightest])
        high = self._estimates.of_edge(block, cfg.target[heaviest])
        if _or_default(weight_of(low)) < _or_default(weight_of(high)):
            return cause_of(low)
        return Reason.LOOP if self._regions.exits(block, cfg.target[lightest]) else Reason.LOOP_FLAG

    def _from_compare(self, body: Body, block: i64, compare: Instruction | None) -> Reason | None:
        if compare is None:
            return None
        reason, if_true = predict_compare(body, compare)
        if if_true == NONE:
            return None
        first = self._cfg.first_edge[block]
        self._prob[first] = if_true
        self._prob[first + 1] = DENOMINATOR - if_true
        return reason

    def _normalise(self, block: i64, total: i64, min_weight: i64) -> None:
        """Turn the weights that `prob` holds for a block into probabilities."""
        prob = self._prob
        first = self._cfg.first_edge[block]
        end = self._cfg.first_edge[block + 1]
        if total > U32_MAX:
            divisor = total // U32_MAX + 1
            total = 0
            for edge in range(first, end):
                prob[edge] = max(min_weight, prob[edge] // divisor)
                total += prob[edge]
        for edge in range(first, end):
            prob[edge] = ratio(prob[edge], total)

    def _split_evenly(self, block: i64) -> Reason:
        share = ratio(1, self._cfg.out_degree(block))
        for edge in range(self._cfg.first_edge[block], self._cfg.first_edge[block + 1]):
            self._prob[edge] = share
        return Reason.UNIFORM


def _or_default(weight: i64) -> i64:
    return i64(_DEFAULT_WEIGHT) if weight == NONE else weight
