"""`check`: what is wrong with the profile data in IR, and with its hints and guesses in a run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from blockfreq.analysis.analyze import analyze_function
from blockfreq.analysis.options import Options
from blockfreq.analysis.selection import matching_patterns
from blockfreq.analysis.views import Analysis
from blockfreq.audit.check import contradictions, fit, saturation, weights
from blockfreq.audit.check.context import CheckContext, ModuleFacts
from blockfreq.audit.check.hint_branches import HintBranchMap
from blockfreq.audit.check.lost_hints import LostHint, find_lost_hints
from blockfreq.audit.finding import Finding, Findings, Unjudged
from blockfreq.ir.module import Module
from blockfreq.program.linkage import ModuleSummary, prevailing, summarize_module

MIN_COUNT = 10

# In order: a check that goes by the run comes after `fit`, which may reject it.
CHECKS = (
    weights.CHECK,
    saturation.CHECK,
    fit.CHECK,
    contradictions.CHECK,
)


class FunctionChecks(NamedTuple):
    name: str
    linkage: str
    calls: int | None
    results: list[list[object]]  # by check: its findings and evidence
    skip_reason: str | None


class ModuleChecks(NamedTuple):
    summary: ModuleSummary[FunctionChecks]
    lost_hints: list[Finding]


def check_module(
    module: Module, analyses: Iterable[Analysis], options: Options, min_count: float
) -> ModuleChecks:
    """Run every check on these analyses of a module's functions. The result pickles."""
    lost = find_lost_hints(module)
    binding = None if options.profile is None else options.profile.bind(module, options.inference)
    facts = ModuleFacts(min_count, _has_sample_summary(module), HintBranchMap(lost), binding)
    summary = summarize_module(module, (_check_function(each, facts) for each in analyses))
    patterns = options.patterns
    chosen = (h for h in lost if not patterns or matching_patterns(h.function.name, patterns))
    return ModuleChecks(summary, [_lost_finding(hint, facts.hint_branches) for hint in chosen])


def merge_checks(modules: Sequence[ModuleChecks], min_count: float) -> Findings:
    """Return the findings of a program, in which each inline function counts once."""
    functions = prevailing([module.summary for module in modules])
    found: list[Finding] = []
    evidence: list[list[object]] = [[] for _ in CHECKS]
    for function in functions:
        for gathered, results in zip(evidence, function.results, strict=True):
            found += (result for result in results if isinstance(result, Finding))
            gathered += (result for result in results if not isinstance(result, Finding))
    for check, gathered in zip(CHECKS, evidence, strict=True):
        found += check.conclude(gathered, min_count)
    lost: dict[object, Finding] = {}  # by spot, since modules share headers
    for finding in (finding for module in modules for finding in module.lost_hints):
        lost[_spot(finding)] = max(lost.get(_spot(finding), finding), finding, key=_cost)
    # A hint that is both lost and wrong is to be removed, not to be made to work.
    wrong = {_spot(finding) for finding in found if finding.code == "wrong-hint"}
    found += [finding for spot, finding in lost.items() if spot not in wrong]
    skipped = [Unjudged(each.name, each.skip_reason) for each in functions if each.skip_reason]
    return Findings(found, len(functions) - len(skipped), skipped)


def _check_function(analysis: Analysis, facts: ModuleFacts) -> FunctionChecks:
    context = CheckContext(analysis, facts)
    facts.hint_branches.note_guesses(context.guess)
    results = [list(check.inspect(context)) for check in CHECKS]
    if context.run is not None:
        facts.hint_branches.count(analysis)
    linkage, calls = analysis.function.linkage, analysis.entry_count
    return FunctionChecks(analysis.name, linkage, calls, results, context.skip_reason)


def _lost_finding(hint: LostHint, branches: HintBranchMap) -> Finding:
    runs = branches.runs(hint)
    if runs is None:
        block = hint.body.block_of(hint.instruction)
        frequency = analyze_function(hint.function, Options()).frequencies.freq[block]
        runs = frequency * (hint.function.entry_count or 1)
    return hint.finding(runs, branches.guessed.get(hint))


def _cost(finding: Finding) -> float:
    return finding.cost


def _spot(finding: Finding) -> object:
    at = finding.location
    if at is None:
        return finding.file, finding.function, finding.block, finding.line
    return at.directory, at.file, at.line, at.column


def _has_sample_summary(module: Module) -> bool:
    return any(
        flag[1:2] == ("ProfileSummary",) and "SampleProfile" in str(flag[2:])
        for flag in module.read_named_metadata("llvm.module.flags")
    )
