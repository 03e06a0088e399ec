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
from collections.abc import Iterable

from blockfreq.audit.hints.records import MIN_RIGHT_SHARE, Condition

# Moving a rare block out of line costs it two jumps, so below two thirds nothing is gained.
MIN_USEFUL_SHARE = 2 / 3

_HOT_PROBABILITY = 0.8  # LLVM's bar, past which a successor comes next in any shape
_MIN_STATED = 0.85  # safely past that bar
_MIN_CERTAIN_SHARE = 0.99  # from here on a plain hint is no great overstatement
_MAX_TIE = 0.01  # how far from even a guess may be, and still favour neither side


def rank_conditions(
    conditions: Iterable[Condition], min_runs: float, min_share: float = MIN_RIGHT_SHARE
) -> list[Condition]:
    """Return those that deserve a hint, the best first. Every workload must have `min_share`."""
    busy = (each for each in conditions if each.counts.runs >= min_runs)
    useful = (each for each in busy if least_share(each) >= min_share and saved_jumps(each) > 0)
    return sorted(useful, key=saved_jumps, reverse=True)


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


def saved_jumps(condition: Condition) -> float:
    counts, guess, is_true = condition.counts, condition.guess, condition.is_usually_true
    usual, rare = max(counts.hits, counts.misses), min(counts.hits, counts.misses)
    if condition.written.spelling != "if" and is_true:
        return 0  # LLVM expects a loop to go on, and the jump back is taken wherever it stands
    if guess is None:  # a loop, or an `if` that may have become a select and take no jump at all
        return (usual - 2 * rare) * (0.25 if condition.written.spelling == "if" else 1)
    believed = guess.probability if is_true else 1 - guess.probability
    if believed >= _HOT_PROBABILITY:
        return 0
    if guess.joins[is_true]:
        return (usual - 1.5 * rare) * 0.85
    return (usual - rare) * _chance_of_jump(believed, is_true, guess.joins[not is_true])


def _chance_of_jump(believed: float, is_true: bool, is_other_join: bool) -> float:
    """Return how often the usual successor, which has no other predecessor, is not next."""
    if believed < 1 - _HOT_PROBABILITY:
        return 0.9
    if believed < 0.5 - _MAX_TIE:
        return 0.2 if is_other_join else 0.8
    if believed < 0.5 + _MAX_TIE:
        return 0.45 if is_true else 0.15
    return 0.1 if is_other_join else 0.25  # it may still have to jump over the other side
