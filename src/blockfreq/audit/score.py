"""`score`: how well each of LLVM's rules predicts a real run.

The measures are those of Ball and Larus, "Branch prediction for free", which GCC's developers
also use. A rule predicts the successor that it makes likeliest. It is scored on the branches that
it decides, each weighted by how often it ran, and beside it stands the best that any static
prediction could do.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from blockfreq.analysis.views import Analysis
from blockfreq.audit.beliefs import Beliefs
from blockfreq.audit.coverage import why_unmeasured
from blockfreq.audit.finding import Unjudged
from blockfreq.graph.reason import Reason
from blockfreq.program.linkage import ModuleSummary, prevailing
from blockfreq.source.ownership import comes_after_own_code


class RuleScore(NamedTuple):
    """The hit rate and coverage of one rule. Rates lie between 0 and 1."""

    rule: str  # a `Reason`, or "all"
    branches: int  # that it decided and that ran
    executions: int
    coverage: float  # its share of all executions of branches
    hit_rate: float  # the share of its executions that took the successor it predicted
    best_rate: float  # the hit rate of predicting each branch's most frequent successor


class Score(NamedTuple):
    """The score of each rule in a run, and how many functions that rests on."""

    rules: list[RuleScore]  # by coverage, largest first
    total: RuleScore
    judged: int
    not_judged: list[Unjudged]
    warnings: list[str]  # what the command prints beside the score


class _Outcome(NamedTuple):
    """How often one branch ran, and how often its prediction was right."""

    executions: int
    hits: float
    best_hits: int


class FunctionScore(NamedTuple):
    name: str
    linkage: str
    calls: int | None
    outcomes: list[tuple[str, _Outcome]]  # each with its rule
    skip_reason: str | None
    comes_late: bool  # among those that were not judged


def score_function(analysis: Analysis) -> FunctionScore:
    """Return how often each branch's prediction was right in the profile. It pickles."""
    assert analysis.measurement is not None
    cause = why_unmeasured(analysis.measurement)
    outcomes = [] if cause else list(_outcomes(analysis))
    linkage = analysis.function.linkage
    comes_late = bool(cause) and comes_after_own_code(analysis.function)
    return FunctionScore(analysis.name, linkage, analysis.entry_count, outcomes, cause, comes_late)


def merge_scores(modules: Sequence[ModuleSummary[FunctionScore]]) -> Score:
    """Return the score of a program, in which each inline function counts once."""
    functions = prevailing(modules)
    by_rule: dict[str, list[_Outcome]] = {}
    for function in functions:
        for rule, outcome in function.outcomes:
            by_rule.setdefault(rule, []).append(outcome)
    in_order = sorted(functions, key=lambda each: each.comes_late)
    skipped = [Unjudged(each.name, each.skip_reason) for each in in_order if each.skip_reason]
    every = [outcome for outcomes in by_rule.values() for outcome in outcomes]
    executions = sum(outcome.executions for outcome in every)
    rules = [_rate(rule, outcomes, executions) for rule, outcomes in by_rule.items()]
    rules.sort(key=lambda rule: (-rule.executions, rule.rule))
    return Score(rules, _rate("all", every, executions), len(functions) - len(skipped), skipped, [])


def _outcomes(analysis: Analysis) -> Iterator[tuple[str, _Outcome]]:
    """Yield each branch that ran, with its rule. Successors that tie share the prediction."""
    beliefs = Beliefs(analysis)
    for guessed, measured in zip(beliefs.guess, analysis, strict=True):
        believed: Counter[int] = Counter()
        taken: Counter[int] = Counter()
        for guess, edge in zip(guessed.edges, measured.edges, strict=True):
            believed[edge.target.id] += guess.numerator
            taken[edge.target.id] += edge.count or 0
        if len(taken) > 1 and taken.total():
            threshold = max(believed.values()) - len(guessed.edges)  # each slot was rounded
            predicted = [taken[to] for to in believed if believed[to] >= threshold]
            hits = sum(predicted) / len(predicted)
            rule = Reason.HINT if beliefs.is_hinted(guessed.id) else guessed.reason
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
