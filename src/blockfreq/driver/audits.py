"""The jobs behind `check`, `hints` and `score`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from blockfreq.analysis.views import Analysis
from blockfreq.audit.check.audit import FunctionChecks, check_module, merge_checks, skip_all
from blockfreq.audit.finding import Finding, Findings
from blockfreq.audit.gate.accept import finish_audit
from blockfreq.audit.hints.counting import CHANGED, Known, ModuleHints
from blockfreq.audit.hints.records import Hints
from blockfreq.audit.hints.screening import Screen
from blockfreq.audit.score import FunctionScore, Score, merge_scores, score_function
from blockfreq.driver.context import Context
from blockfreq.driver.diagnostics import Kind
from blockfreq.driver.hints import hints_task, judge_hints, suspect_hints
from blockfreq.driver.task import ModuleContext
from blockfreq.program.linkage import ModuleSummary, summarize_module
from blockfreq.support.errors import InvalidValueError


class ModuleChecks(NamedTuple):
    functions: ModuleSummary[FunctionChecks]
    hints: ModuleHints


def check_program(context: Context, min_count: float) -> Findings:
    context.require_counts("check")
    modules = context.summarize(partial(check_task, min_count))
    return conclude_audit(context, judge_checks(context, modules, min_count), "check")


def judge_checks(context: Context, modules: Sequence[ModuleChecks], min_count: float) -> Findings:
    """Return the findings of a program, given what `check_task` made of each module."""
    hints = judge_hints(context, [module.hints for module in modules], min_count)
    functions = [
        skip_all(module.functions, CHANGED) if module.hints.changed else module.functions
        for module in modules
    ]
    return merge_checks(functions, hints)


def hints_of_program(context: Context, min_count: float) -> Hints:
    context.require_counts("hints")
    hints = judge_hints(context, context.summarize(hints_task), min_count)
    hints.findings = conclude_audit(context, hints.findings, "hints")
    return hints


def conclude_audit(context: Context, findings: Findings, audit: str) -> Findings:
    """Return the findings with the job's warnings, and one more if its profile fits nothing."""
    findings.warnings = context.conclude(without=Kind.FUNCTION)
    profile, advice = context.options.profile, context.diagnostics.no_match
    is_reported = any(finding.code == "stale-profile" for finding in findings)
    if profile is not None and advice is not None and not is_reported:
        message = f"This profile fits no function, so nothing was judged. {advice}."
        findings.append(Finding("profile-unmatched", "", None, None, message, 0, file=profile.path))
    return finish_audit(findings, audit)


def check_task(min_count: float, context: ModuleContext) -> ModuleChecks:
    return check_analyses(context, context.analyses(), min_count)


def check_analyses(
    context: ModuleContext, analyses: Iterable[Analysis], min_count: float
) -> ModuleChecks:
    """Run the checks on these analyses of a module's functions, and count its hints."""
    module, options = context.module, context.options
    known: Known = {}

    def noting(analysis: Analysis) -> Analysis:
        if analysis.measurement is not None:
            known[analysis.name] = analysis.body, analysis.measurement
        return analysis

    functions = check_module(module, map(noting, analyses), options, min_count)
    screen = Screen(min_count, context.is_alone)
    return ModuleChecks(functions, suspect_hints(module, options, screen, known))


def score_program(context: Context) -> Score:
    if context.options.profile is None:
        raise InvalidValueError("score needs a profile; make one with `blockfreq record`")
    context.require_counts("score")
    return merge_scores(context.summarize(_score_task))._replace(warnings=context.conclude())


def _score_task(context: ModuleContext) -> ModuleSummary[FunctionScore]:
    return summarize_module(context.module, context.map(score_function))
