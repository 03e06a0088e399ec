"""`score`: how well each of LLVM's rules predicts a real run.

The measures are those of Ball and Larus, "Branch prediction for free", which GCC's developers
also use. A rule predicts the way that it makes likeliest. It is scored on the branches that it
decides, each weighted by how often it ran, and beside it stands the best that any fixed choice
for each branch could do.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from blockfreq.analysis.analyze import static_guess
from blockfreq.analysis.options import Diagnostics, Options, checked_settings, require_matches
from blockfreq.analysis.selection import as_modules
from blockfreq.analysis.views import Analysis
from blockfreq.audit.check.context import CheckContext
from blockfreq.audit.finding import Unjudged
from blockfreq.audit.scope import Scope, why_unmeasured
from blockfreq.graph.reason import Reason
from blockfreq.ir.module import Module
from blockfreq.profile.measurement import Profile
from blockfreq.support.errors import InvalidValueError


class RuleScore(NamedTuple):
    """How one rule fared. Rates lie between 0 and 1."""

    rule: str  # a `Reason`, or "all"
    branches: int  # that it decided and that ran
    executions: int
    coverage: float  # its share of all executions of branches
    hit_rate: float  # the share of its executions that went the way it predicted
    best_rate: float  # the hit rate of predicting each branch's most frequent way


class Score(NamedTuple):
    """How each rule fared in a run, and how many functions that rests on."""

    rules: list[RuleScore]  # by coverage, largest first
    total: RuleScore
    judged: int
    not_judged: list[Unjudged]

    def __repr__(self) -> str:
        from blockfreq.report.score import render_score

        return render_score(self, "text").decode().rstrip()


class _Outcome(NamedTuple):
    """How the prediction of one branch fared."""

    executions: int
    hits: float
    best_hits: int


def score(
    module: Module | Iterable[Module],
    profile: Profile,
    *,
    functions: str | Sequence[str] = (),
    inference: str = "profi",
) -> Score:
    """Return each rule's coverage and hit rate in a run, and the best rate possible."""
    settings, diagnostics = checked_settings(functions, profile, "llvm", inference), Diagnostics()
    result = score_modules(as_modules(module), settings, diagnostics)
    require_matches(settings, diagnostics)
    return result


def score_modules(modules: Iterable[Module], settings: Options, diagnostics: Diagnostics) -> Score:
    if settings.profile is None:
        raise InvalidValueError("score needs a profile; make one with `blockfreq record`")
    scope = Scope(settings, diagnostics)
    by_rule: dict[str, list[_Outcome]] = {}
    judged, not_judged = 0, []
    for analysis in (analysis for module in modules for analysis in scope.analyses(module)):
        assert analysis.measurement is not None
        if (cause := why_unmeasured(analysis.measurement)) is not None:
            not_judged.append(Unjudged(analysis.name, cause))
            continue
        judged += 1
        for rule, outcome in _outcomes(analysis):
            by_rule.setdefault(rule, []).append(outcome)
    every = [outcome for outcomes in by_rule.values() for outcome in outcomes]
    executions = sum(outcome.executions for outcome in every)
    rules = [_rate(rule, outcomes, executions) for rule, outcomes in by_rule.items()]
    rules.sort(key=lambda rule: (-rule.executions, rule.rule))
    return Score(rules, _rate("all", every, executions), judged, not_judged)


def _outcomes(analysis: Analysis) -> Iterator[tuple[str, _Outcome]]:
    """Cases of a switch that share a block are one way. Ways that tie share the prediction."""
    context = CheckContext(static_guess(analysis))
    for guessed, measured in zip(context.guess, analysis, strict=True):
        believed: Counter[int] = Counter()
        taken: Counter[int] = Counter()
        for guess, edge in zip(guessed.edges, measured.edges, strict=True):
            believed[edge.target.id] += guess.numerator
            taken[edge.target.id] += edge.count or 0
        if len(taken) > 1 and taken.total():
            least = max(believed.values()) - len(guessed.edges)  # each slot was rounded
            predicted = [taken[way] for way in believed if believed[way] >= least]
            hits = sum(predicted) / len(predicted)
            rule = Reason.HINT if context.is_hinted(guessed.id) else guessed.reason
            yield rule.value, _Outcome(taken.total(), hits, max(taken.values()))


def _rate(rule: str, outcomes: list[_Outcome], all_executions: int) -> RuleScore:
    executions = sum(outcome.executions for outcome in outcomes)
    if not executions:
        return RuleScore(rule, 0, 0, 0.0, 0.0, 0.0)
    hit_rate = sum(outcome.hits for outcome in outcomes) / executions
    best_rate = sum(outcome.best_hits for outcome in outcomes) / executions
    return RuleScore(
        rule, len(outcomes), executions, executions / all_executions, hit_rate, best_rate
    )
