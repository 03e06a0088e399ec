"""What a hint on a test would be worth, as the taken jumps that it may save.

A hint pays by making the usual successor the next block. So its worth is the runs that go that way,
less what the others then lose, times the chance that LLVM puts another block there today. That
chance follows from the guess and the shape, as in `MachineBlockPlacement::selectBestSuccessor`:
the likelier successor comes next, but one that other paths also lead to must have over 80%.

Later passes rotate loops, copy tails and make selects, so the chances here are no certainties. They
are rounded from callgrind's counts on the tuning programs of docs/figures.md.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from blockfreq.audit.hints.records import MIN_RIGHT_SHARE, Condition, Hints

# Moving a rare block out of line costs it two jumps, so below two thirds nothing is gained.
MIN_USEFUL_SHARE = 2 / 3
HOT_PROBABILITY = 0.8  # LLVM's bar, past which a successor comes next in any shape

_MIN_STATED = 0.85  # safely past that bar
_MIN_CERTAIN_SHARE = 0.99  # from here on a plain hint is no great overstatement
_MAX_TIE = 0.01  # how far from even a guess may be, and still favour neither side


def rank_conditions(hints: Hints, min_share: float = MIN_RIGHT_SHARE) -> list[Condition]:
    """Return those that deserve a hint, the best first.

    Each workload must see one outcome in `min_share` of the runs. No two of them overlap.
    """

    def worth(condition: Condition) -> float:
        is_busy = condition.counts.runs >= hints.min_hot_runs
        return _saved_jumps(condition) if is_busy and least_share(condition) >= min_share else 0

    ranked = []
    for whole, operands in _with_operands(hints):
        parts = [(max(0, worth(each)), each) for each in operands]
        if not operands or any(each.guess is None for each in operands):  # LLVM has merged them
            ranked.append((worth(whole), whole))
        elif _covers(whole, operands):
            ranked.append((max(worth(whole), sum(saved for saved, _ in parts)), whole))
        else:
            ranked += parts
    return [each for saved, each in sorted(ranked, key=lambda pair: -pair[0]) if saved > 0]


def _with_operands(hints: Hints) -> Iterator[tuple[Condition, list[Condition]]]:
    by_line = defaultdict(list)
    for operand in hints.operands:
        if (span := operand.written.condition_span) is not None:
            by_line[span.path, span.line].append((span, operand))
    for whole in hints.conditions:
        outer = whole.written.condition_span
        if outer is None:
            yield whole, []
            continue
        lines = range(outer.line, outer.end_line + 1)
        near = (pair for line in lines for pair in by_line.get((outer.path, line), ()))
        yield whole, [each for span, each in near if outer[1:3] <= span[1:3] < outer[3:]]


def _covers(whole: Condition, operands: Sequence[Condition]) -> bool:
    """Tell whether one hint tells of every operand, as `likely(a && b)` does."""
    operator = "&&" if whole.is_usually_true else "||"
    return least_share(whole) >= _MIN_CERTAIN_SHARE and all(
        each.written.spelling == operator and each.is_usually_true == whole.is_usually_true
        for each in operands
    )


def least_share(condition: Condition) -> float:
    """Return the share of its usual outcome in the workload where that is the least."""
    shares = [counts.share for counts in condition.workloads.values() if counts.runs]
    return min(shares) if condition.is_usually_true else 1 - max(shares)


def stated_probability(condition: Condition) -> float | None:
    """Return the probability that its hint should state, or None if a plain one is near enough.

    A plain hint claims 99.95%, and so keeps LLVM from inlining and unrolling on the other side.
    """
    share = least_share(condition)
    return None if share >= _MIN_CERTAIN_SHARE else max(_MIN_STATED, math.floor(share * 100) / 100)


def _saved_jumps(condition: Condition) -> float:
    counts, guess, is_true = condition.counts, condition.guess, condition.is_usually_true
    usual, rare = max(counts.hits, counts.misses), min(counts.hits, counts.misses)
    is_loop = condition.written.spelling in ("while", "for")
    if is_loop and is_true:
        return 0  # LLVM expects a loop to go on, and the jump back is taken wherever it stands
    if not condition.is_branch:
        return 0  # it takes no jump, and a hint could make it a branch again
    if guess is None:  # it is merged with another test
        return (usual - 2 * rare) * (1 if is_loop else 0.4)
    believed = guess.probability if is_true else 1 - guess.probability
    if believed >= HOT_PROBABILITY:
        return 0
    if guess.joins[is_true]:
        return (usual - 1.5 * rare) * 0.85
    return (usual - rare) * _chance_of_jump(believed, is_true, guess.joins[not is_true])


def _chance_of_jump(believed: float, is_true: bool, is_other_join: bool) -> float:
    """Return how often the usual successor, which has no other predecessor, is not next."""
    if believed < 1 - HOT_PROBABILITY:
        return 0.9
    if believed < 0.5 - _MAX_TIE:
        return 0.2 if is_other_join else 0.8
    if believed < 0.5 + _MAX_TIE:
        return 0.45 if is_true else 0.15
    return 0.1 if is_other_join else 0.25  # it may still have to jump over the other side
