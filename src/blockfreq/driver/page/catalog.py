"""Every function of a program with its heat and findings, and which of them fit in the page."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from blockfreq.analysis.options import Diagnostics, Options, analyze_module, require_matches
from blockfreq.analysis.selection import matches
from blockfreq.audit.check.audit import MIN_COUNT, check_modules
from blockfreq.audit.finding import Finding
from blockfreq.ir.module import Function, Module
from blockfreq.program.costs import HotQuery, function_costs, group_surveys, is_sampled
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


def take_catalog(
    modules: Iterable[Module], settings: Options, roots: Sequence[str], diagnostics: Diagnostics
) -> Catalog:
    """Every function has its part in the call graph, but only those that match are listed."""
    inputs = [module for module in modules if module.functions]
    findings = check_modules(inputs, settings._replace(solver="llvm"), Diagnostics(), MIN_COUNT)
    surveys, sizes = [], {}
    for module in inputs:
        for analysis in analyze_module(module, settings._replace(patterns=()), diagnostics):
            surveys.append(function_costs(HotQuery(), is_sampled(settings), analysis))
            sizes[analysis.function] = len(analysis)
    program = solve_program(group_surveys(surveys)[0], roots)
    diagnostics.warnings = (
        program.warnings
    )  # the others are of faulty weights, which are findings here
    whole = sum(total.instructions for total in program.functions) or 1
    entries = []
    for total in program.functions:
        function = inputs[total.module].functions[total.position]
        entries.append(Entry(function, total, total.instructions / whole, sizes[function], []))
    _attach(findings, entries)
    paths = [module.path for module in inputs]
    return Catalog(_matching(entries, settings, diagnostics), paths, program.roots)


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


def _matching(entries: list[Entry], settings: Options, diagnostics: Diagnostics) -> list[Entry]:
    kept = []
    for entry in entries:
        matched = {pattern for pattern in settings.patterns if matches(entry.function, pattern)}
        diagnostics.patterns_matched |= matched
        if matched or not settings.patterns:
            kept.append(entry)
    require_matches(settings, diagnostics)
    return kept
