"""The job behind `hot --format callgrind`."""

from __future__ import annotations

from collections.abc import Sequence

from blockfreq.analysis.selection import matching_patterns
from blockfreq.driver.context import Context
from blockfreq.driver.hot import is_sampled
from blockfreq.driver.task import ModuleContext
from blockfreq.program.calls import CallCosts
from blockfreq.program.costs import weigh_function
from blockfreq.program.line_profile import LineProfile, profile_lines
from blockfreq.program.linkage import ModuleSummary, summarize_module
from blockfreq.program.summary import FunctionSummary
from blockfreq.program.totals import solve_program
from blockfreq.report.callgrind import write_callgrind


def export_callgrind(context: Context, roots: Sequence[str]) -> str:
    """Return a program's lines, calls and jumps in callgrind's format."""
    context.require_counts("hot --format callgrind")
    modules = context.summarize(_lines_task)
    summaries = [summary for summary, _ in modules]
    program = solve_program(summaries, roots)
    for warning in program.warnings:
        context.diagnostics.warn(warning)
    context.conclude()
    patterns = context.options.patterns
    chosen = [
        number
        for number, function in enumerate(program.functions)
        if not patterns or matching_patterns(function.name, patterns)
    ]
    profiles = [modules[function.module][1][function.position] for function in program.functions]
    unit = "sampled IR instructions" if is_sampled(context.options) else "instructions executed"
    calls = CallCosts(program, summaries, divides_all=True)  # the format wants each call's cost
    return write_callgrind(program, calls, profiles, chosen, unit)


def _lines_task(context: ModuleContext) -> tuple[ModuleSummary[FunctionSummary], list[LineProfile]]:
    summaries, profiles = [], []
    for analysis in context.analyses(every=True):
        summary, runs, _ = weigh_function(analysis, is_sampled(context.options))
        summaries.append(summary)
        profiles.append(profile_lines(analysis, runs))
    return summarize_module(context.module, summaries), profiles
