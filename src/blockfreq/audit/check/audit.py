"""`check`: what is wrong with the profile data in IR, and with its hints and guesses in a run.

The verdicts on hints are those of `hints`, so the two commands cannot contradict each other.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from blockfreq.analysis.options import Options
from blockfreq.analysis.views import Analysis
from blockfreq.audit.check import clones, fit, saturation, weights
from blockfreq.audit.check.context import CheckContext, ModuleFacts
from blockfreq.audit.check.guesses import wrong_guesses
from blockfreq.audit.finding import Finding, Findings, Unjudged
from blockfreq.audit.hints.records import Hints
from blockfreq.ir.module import Module
from blockfreq.program.linkage import ModuleSummary, prevailing, summarize_module
from blockfreq.source.ownership import comes_after_own_code

MIN_COUNT = 10

CHECKS = (weights.CHECK, clones.CHECK, saturation.CHECK, fit.CHECK)


class FunctionChecks(NamedTuple):
    name: str
    linkage: str
    calls: int | None
    findings: list[Finding]
    skip_reason: str | None
    comes_late: bool  # among those that were not judged


def check_module(
    module: Module, analyses: Iterable[Analysis], options: Options, min_count: float
) -> ModuleSummary[FunctionChecks]:
    """Run every check on these analyses of a module's functions. The result pickles."""
    binding = None if options.profile is None else options.profile.bind(module, options.inference)
    facts = ModuleFacts(
        min_count, _has_sample_summary(module), binding, clones.calls_to_clones(module)
    )
    return summarize_module(module, (_check_function(each, facts) for each in analyses))


def skip_all(module: ModuleSummary[FunctionChecks], cause: str) -> ModuleSummary[FunctionChecks]:
    """Return a module's checks with each function counted as not judged. Findings stay."""
    skipped = [each._replace(skip_reason=each.skip_reason or cause) for each in module.functions]
    return module._replace(functions=skipped)


def merge_checks(modules: Sequence[ModuleSummary[FunctionChecks]], hints: Hints) -> Findings:
    """Return the findings of a program, in which each inline function counts once."""
    functions = prevailing(modules)
    found = [finding for function in functions for finding in function.findings]
    found += [*hints.findings, *wrong_guesses(hints)]
    uncertain = {
        h.function: f"a hint is uncertain: {h.uncertainty}" for h in hints if h.is_in_doubt
    }
    in_order = sorted(functions, key=lambda each: each.comes_late)
    causes = ((each.name, each.skip_reason or uncertain.get(each.name)) for each in in_order)
    skipped = [Unjudged(name, cause) for name, cause in causes if cause]
    return Findings(found, len(functions) - len(skipped), skipped)


def _check_function(analysis: Analysis, facts: ModuleFacts) -> FunctionChecks:
    context = CheckContext(analysis, facts)
    findings = [finding for check in CHECKS for finding in check.inspect(context)]
    linkage, calls = analysis.function.linkage, analysis.entry_count
    comes_late = bool(context.skip_reason) and comes_after_own_code(analysis.function)
    return FunctionChecks(analysis.name, linkage, calls, findings, context.skip_reason, comes_late)


def _has_sample_summary(module: Module) -> bool:
    return any(
        flag[1:2] == ("ProfileSummary",) and "SampleProfile" in str(flag[2:])
        for flag in module.read_named_metadata("llvm.module.flags")
    )
