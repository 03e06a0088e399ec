"""How likely each block of an innermost loop is to run in one iteration, as a vectoriser asks.

A vectorised loop runs a conditional block under a mask, and its cost model divides that block's
cost by how rarely it ran before. The header has probability 1, and each block in reverse post-order
adds its own, times that of an edge, to each successor, in 31-bit fixed point. O(blocks + edges).

The cross-check compares this with block frequency over header frequency. The two share only the
edge probabilities, so a fault in either shows.
"""

from __future__ import annotations

from typing import Final, NamedTuple

from blockfreq.analysis.views import Analysis, Block
from blockfreq.frequency.frequencies import Flag
from blockfreq.graph.reason import Reason
from blockfreq.numeric.probability import DENOMINATOR, ratio, wide_ratio

# Older vectorisers take every conditional block to run on half of the iterations.
FLAT_DIVISOR: Final = 2


class VectorBlock(NamedTuple):
    """A block's chance of running in one iteration of its loop."""

    block: Block
    numerator: int | None  # over 2**31; None if it is unknown
    is_guess: bool  # it rests on a heuristic or a hint
    is_predicated: bool  # an iteration can go round without it, so it would need a mask

    @property
    def probability(self) -> float | None:
        return None if self.numerator is None else self.numerator / DENOMINATOR

    @property
    def divisor(self) -> int | None:
        """Header over block, rounded to nearest. None if the probability is unknown or 0."""
        if not self.numerator:
            return None
        return (DENOMINATOR + self.numerator // 2) // self.numerator

    @property
    def flat_divisor(self) -> int:
        """What older vectorisers divide by."""
        return FLAT_DIVISOR if self.is_predicated else 1


class VectorLoop(NamedTuple):
    """An innermost loop."""

    header: Block
    blocks: list[VectorBlock]  # in reverse post-order, so the header is first
    cross_check: bool | None  # None unless the latch is the one block that leaves the loop


def vector_loops(analysis: Analysis, *, weights_only: bool = False) -> list[VectorLoop]:
    """Return the per-iteration probabilities of each innermost loop, in file order.

    With `weights_only`, a block is unknown if a branch before it in the loop has no weights. One
    in or after a cycle with several entries is always unknown, as it can run more than once.
    """
    cfg = analysis.graph.cfg
    loops = cfg.loops()
    innermost = [loop for loop in range(loops.count) if loops.is_innermost(loop)]
    found = []
    for loop in sorted(innermost, key=loops.header.__getitem__):
        order = sorted(loops.blocks(loop), key=cfg.order().rank.__getitem__)
        blocks = _propagate(analysis, order, weights_only)
        verdict = _cross_check(analysis, blocks) if _can_cross_check(analysis, order) else None
        found.append(VectorLoop(blocks[0].block, blocks, verdict))
    return found


def _propagate(analysis: Analysis, order: list[int], weights_only: bool) -> list[VectorBlock]:
    cfg = analysis.graph.cfg
    end = len(order)  # the place of all that ends an iteration: the header, and the exits
    place = {block: index for index, block in enumerate(order) if index}
    numerators = [DENOMINATOR] + [0] * end
    guessed: set[int] = set()
    unknown = {
        place[target]
        for index, block in enumerate(order)
        for target in cfg.successors.of(block)
        if place.get(target, end) <= index
    }
    furthest = 0  # that an edge from an earlier block reaches, without leaving the loop
    may_have_left = False
    blocks = []
    for index, block in enumerate(order):
        is_predicated = furthest > index
        # Where all paths have joined again, the guesses before make no difference.
        is_guess = index in guessed and (is_predicated or may_have_left)
        numerator = None if index in unknown else numerators[index]
        blocks.append(VectorBlock(Block(analysis, block), numerator, is_guess, is_predicated))
        reason = analysis.probabilities.reason[block]
        has_weights = not reason.is_guess or reason is Reason.HINT
        for target, prob in _successor_probabilities(analysis, block).items():
            successor = place.get(target, end)
            if target in place or target == order[0]:
                furthest = max(furthest, successor)
            else:
                may_have_left = True
            share = (numerators[index] * prob + DENOMINATOR // 2) // DENOMINATOR
            numerators[successor] = min(numerators[successor] + share, DENOMINATOR)
            if is_guess or reason.is_guess:
                guessed.add(successor)
            if numerator is None or (weights_only and not has_weights):
                unknown.add(successor)
    return blocks


def _successor_probabilities(analysis: Analysis, block: int) -> dict[int, int]:
    """Return a block's probabilities by successor, scaled so that they add up to 1.

    Parallel edges are summed, and the many roundings of a wide switch miss that sum.
    """
    cfg = analysis.graph.cfg
    sums: dict[int, int] = {}
    for edge in cfg.out_edges(block):
        target = cfg.target[edge]
        sums[target] = sums.get(target, 0) + analysis.probabilities.prob[edge]
    total = sum(sums.values())
    return {target: ratio(prob, total) for target, prob in sums.items()}


def _can_cross_check(analysis: Analysis, order: list[int]) -> bool:
    successors = analysis.graph.cfg.successors
    members = set(order)
    latches = [block for block in order if order[0] in successors.of(block)]
    exiting = [block for block in order if not members.issuperset(successors.of(block))]
    # Exact flow gives a loop that is never entered, or never left, nothing to compare.
    frequencies = analysis.frequencies
    is_finite = frequencies.integer[order[0]] and not frequencies.flags[order[0]] & Flag.INFINITE
    return len(latches) == 1 and latches == exiting and bool(is_finite)


def _cross_check(analysis: Analysis, blocks: list[VectorBlock]) -> bool:
    """Tell whether each probability is its block's frequency over the header's.

    It may be off by one unit for each block's rounding, and one step of the integer frequencies.
    """
    header = blocks[0].block.integer_frequency
    tolerance = len(blocks) + DENOMINATOR // header
    return all(
        abs(numerator - wide_ratio(min(block.integer_frequency, header), header)) <= tolerance
        for block, numerator, _, _ in blocks
        if numerator is not None
    )
