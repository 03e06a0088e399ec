"""The guesses of LLVM's rules that a run contradicts, on the tests that the user wrote.

A guess is wrong when it points the wrong way, not when it is merely too sure. Rules apply to every
branch and claim little, so they must miss clearly, and in busy code.
"""

from __future__ import annotations

from collections.abc import Iterator

from blockfreq.audit.finding import Finding
from blockfreq.audit.hints.findings import finding_for, quote
from blockfreq.audit.hints.records import MIN_GAP, MIN_RIGHT_SHARE, Condition, Guess, Hints
from blockfreq.audit.hints.runs import NO_BELIEF
from blockfreq.graph.reason import Reason
from blockfreq.support.formatting import format_share

CODES = {"wrong-guess": "the run contradicts one of LLVM's heuristics"}

_MIN_MISS_SHARE = 2 / 3
_MAX_EVEN_SHARE = 0.53  # a guess must give more than this to one side to favour it


def wrong_guesses(hints: Hints) -> Iterator[Finding]:
    """Yield a finding for each busy condition that mostly goes against LLVM's guess."""
    for condition in hints.conditions:
        guess, counts = condition.guess, condition.counts
        if guess is None or guess.reason in NO_BELIEF or counts.runs < hints.min_hot_runs:
            continue
        believed = max(guess.probability, 1 - guess.probability)
        misses = counts.misses if guess.probability > 0.5 else counts.hits
        missed = misses / counts.runs
        is_clear = missed >= _MIN_MISS_SHARE and missed - (1 - believed) >= MIN_GAP
        if believed > _MAX_EVEN_SHARE and is_clear:
            message = _describe(condition, guess)
            yield finding_for("wrong-guess", condition.written, condition.ir, message, misses)


def _describe(condition: Condition, guess: Guess) -> str:
    written, counts = condition.written, condition.counts
    if written.condition:
        claim, outcome = f"{quote(written.condition)} to be true", "it was true"
    else:
        claim, outcome = f"this branch to go to {written.successor}", "it went there"
    if guess.reason is Reason.METADATA:
        holder, remedy = "The IR's own profile", "Build again with this profile"
    else:
        holder = f"LLVM's `{guess.reason}` rule ({guess.reason.explanation})"
        remedy = "Build with the profile"
        shares = {each.share > 0.5 for each in condition.workloads.values() if each.runs}
        if len(shares) == 1 and max(counts.share, 1 - counts.share) >= MIN_RIGHT_SHARE:
            remedy += f", or {_how_to_hint(condition)}"
    return (
        f"{holder} expects {claim} {format_share(guess.probability)} of the time, but {outcome} "
        f"{format_share(counts.share)} of the time ({counts.hits:,} of {counts.runs:,}). {remedy}."
    )


def _how_to_hint(condition: Condition) -> str:
    written = condition.written
    if not written.condition:
        return "add a hint"
    if written.location is not None and written.location.file.endswith(".rs"):
        # Stable Rust has no `likely`, and an `if let` has no condition to put one around.
        rare = "false" if condition.is_usually_true else "true"
        return f"call `std::hint::cold_path()` where it is {rare}"
    return f"mark it {'likely' if condition.is_usually_true else 'unlikely'}"
