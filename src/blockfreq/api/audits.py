"""`check` and `score`: holding what the compiler believes against a run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from blockfreq.api.arguments import as_modules, check_min_count, checked_options
from blockfreq.audit import score as scoring
from blockfreq.audit.check.audit import MIN_COUNT
from blockfreq.audit.finding import Findings
from blockfreq.driver.audits import check_program, score_program
from blockfreq.driver.context import Context
from blockfreq.ir.module import Module

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile


def check(
    module: Module | Iterable[Module],
    profile: Profile | None = None,
    *,
    functions: str | Sequence[str] = (),
    min_count: float = MIN_COUNT,
    inference: str = "profi",
) -> Findings:
    """Return the faults in a module's profile data and hints, costliest first.

    With a `profile`, also return the hints and guesses that the run contradicts, and the functions
    that the profile does not fit. Fewer than `min_count` executions are taken for noise.
    `functions` are names or globs.
    """
    check_min_count(min_count)
    options = checked_options(functions, profile, "llvm", inference)
    return check_program(Context(as_modules(module), options), min_count)


class Score(scoring.Score):
    """How each rule fared in a run, and how many functions that rests on."""

    __slots__ = ()

    def __repr__(self) -> str:
        from blockfreq.report.score import render_score

        return render_score(self, "text").decode().rstrip()


def score(
    module: Module | Iterable[Module],
    profile: Profile | None = None,
    *,
    functions: str | Sequence[str] = (),
    inference: str = "profi",
) -> Score:
    """Return each rule's coverage and hit rate in a run, and the best rate possible."""
    options = checked_options(functions, profile, "llvm", inference)
    return Score(*score_program(Context(as_modules(module), options)))
