"""The jobs behind `check` and `score`."""

from __future__ import annotations

from functools import partial

from blockfreq.audit.check.audit import ModuleChecks, check_module, merge_checks
from blockfreq.audit.finding import Finding, Findings
from blockfreq.audit.gate.accept import finish_audit
from blockfreq.audit.score import FunctionScore, Score, merge_scores, score_function
from blockfreq.driver.context import Context
from blockfreq.driver.diagnostics import Kind
from blockfreq.driver.task import ModuleContext
from blockfreq.program.linkage import ModuleSummary, summarize_module
from blockfreq.support.errors import InvalidValueError


def check_program(context: Context, min_count: float) -> Findings:
    findings = merge_checks(context.summarize(partial(check_task, min_count)), min_count)
    return conclude_audit(context, findings, "check")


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
    return check_module(context.module, context.analyses(), context.options, min_count)


def score_program(context: Context) -> Score:
    if context.options.profile is None:
        raise InvalidValueError("score needs a profile; make one with `blockfreq record`")
    return merge_scores(context.summarize(_score_task))._replace(warnings=context.conclude())


def _score_task(context: ModuleContext) -> ModuleSummary[FunctionScore]:
    return summarize_module(context.module, map(score_function, context.analyses()))
