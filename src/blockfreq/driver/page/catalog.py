"""Every function of a program with its heat and findings, and which of them fit in the page."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from blockfreq.analysis.selection import matching_patterns
from blockfreq.audit.check.audit import MIN_COUNT
from blockfreq.audit.finding import Finding
from blockfreq.driver.audits import ModuleChecks, check_task, judge_checks
from blockfreq.driver.context import Context
from blockfreq.driver.diagnostics import Diagnostics
from blockfreq.driver.hot import is_sampled
from blockfreq.driver.task import ModuleContext
from blockfreq.ir.module import Function, Module
from blockfreq.program.costs import HotQuery, function_costs
from blockfreq.program.linkage import ModuleSummary, summarize_module
from blockfreq.program.summary import FunctionSummary
from blockfreq.program.totals import FunctionTotal, solve_program
from blockfreq.support.limits import MAX_PAGE_BLOCKS

# What a page holds unless the user says otherwise: a few MB, and seconds of work.
_USUAL_FUNCTIONS = 1_000
_USUAL_BLOCKS = 12_000
_COSTLIEST_FINDINGS = 50  # their functions get in ahead of all but as many of the hottest


class Entry(NamedTuple):
    function: Function
    total: FunctionTotal
    share: float  # of the instructions that the whole program executes
    blocks: int
    findings: list[Finding]


class Catalog(NamedTuple):
    entries: list[Entry]  # hottest first
    paths: list[str]  # by module
    roots: list[str]  # what estimates take to be called once


class _ModuleEntries(NamedTuple):
    module: Module
    summary: ModuleSummary[FunctionSummary]
    sizes: list[int]  # by function, in blocks
    checks: ModuleChecks


def take_catalog(context: Context, roots: Sequence[str]) -> Catalog:
    """Return the functions that the options choose, with their parts in the whole program."""
    modules = [each for each in context.summarize(_catalog_task, is_local=True) if each.sizes]
    program = solve_program([each.summary for each in modules], roots)
    for warning in program.warnings:
        context.diagnostics.warn(warning)
    whole = sum(total.instructions for total in program.functions) or 1
    entries = []
    for total in program.functions:
        module, _, sizes, _ = modules[total.module]
        function, share = module.functions[total.position], total.instructions / whole
        entries.append(Entry(function, total, share, sizes[total.position], []))
    _attach(judge_checks(context, [each.checks for each in modules], MIN_COUNT), entries)
    if patterns := context.options.patterns:
        entries = [entry for entry in entries if matching_patterns(entry.function.name, patterns)]
    return Catalog(entries, [each.module.path for each in modules], program.roots)


def _catalog_task(context: ModuleContext) -> _ModuleEntries:
    module, options = context.module, context.options
    by_llvm = ModuleContext(module, options._replace(solver="llvm"), Diagnostics())
    summaries, sizes = [], []
    for analysis in context.analyses(every=True):
        summaries.append(function_costs(analysis, HotQuery(), is_sampled(options)).summary)
        sizes.append(len(analysis))
    checks = check_task(MIN_COUNT, by_llvm)
    return _ModuleEntries(module, summarize_module(module, summaries), sizes, checks)


def choose_entries(entries: Sequence[Entry], top: int | None) -> list[int]:
    """Return the places of those to show in full: the `top` hottest, or else as many as fit."""
    if top is not None:
        return list(range(len(entries))[: top or None])
    flawed = [place for place, entry in enumerate(entries) if entry.findings]
    flawed.sort(key=lambda place: -max(finding.cost for finding in entries[place].findings))
    places = range(len(entries))
    chosen: list[int] = []
    blocks = 0
    for place in dict.fromkeys(
        [*places[:_COSTLIEST_FINDINGS], *flawed[:_COSTLIEST_FINDINGS], *places]
    ):
        if blocks >= _USUAL_BLOCKS or len(chosen) == _USUAL_FUNCTIONS:
            break
        chosen.append(place)
        blocks += min(entries[place].blocks, MAX_PAGE_BLOCKS)
    return sorted(chosen)


def _attach(findings: Iterable[Finding], entries: list[Entry]) -> None:
    """A finding may be of another module's copy of an inline function."""
    homes: dict[tuple[str | None, str], Entry] = {}
    for entry in entries:
        function = entry.function
        homes.setdefault((None, function.name), entry)
        if function.module is not None:
            homes.setdefault((function.module.path, function.name), entry)
    for finding in findings:
        home = homes.get((finding.file, finding.function)) or homes[None, finding.function]
        home.findings.append(finding)
