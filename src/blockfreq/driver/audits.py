"""The jobs behind `check` and `score`."""

from __future__ import annotations

from functools import partial

from blockfreq.audit.check.audit import ModuleChecks, check_module, merge_checks
from blockfreq.audit.finding import Findings
from blockfreq.audit.score import FunctionScore, Score, merge_scores, score_function
from blockfreq.driver.context import Context
from blockfreq.driver.diagnostics import Kind
from blockfreq.driver.task import ModuleContext
from blockfreq.program.linkage import ModuleSummary, summarize_module
from blockfreq.support.errors import InvalidValueError


def check_program(context: Context, min_count: float) -> Findings:
    findings = merge_checks(context.summarize(partial(check_task, min_count)), min_count)
    findings.warnings = context.conclude(without=Kind.FUNCTION)
    return findings


def check_task(min_count: float, context: ModuleContext) -> ModuleChecks:
    return check_module(context.module, context.analyses(), context.options, min_count)


def score_program(context: Context) -> Score:
    if context.options.profile is None:
        raise InvalidValueError("score needs a profile; make one with `blockfreq record`")
    return merge_scores(context.summarize(_score_task))._replace(warnings=context.conclude())


def _score_task(context: ModuleContext) -> ModuleSummary[FunctionScore]:
    return summarize_module(context.module, map(score_function, context.analyses()))
