"""What the audits have to say in a page: `check` and `hints` of IR, and `jumps` of machine code."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from blockfreq.analysis.analyze import analyze_function
from blockfreq.analysis.views import Analysis
from blockfreq.audit.check.audit import MIN_COUNT, merge_checks
from blockfreq.audit.finding import Findings
from blockfreq.audit.gate.accept import finish_audit
from blockfreq.driver.audits import ModuleChecks, check_analyses
from blockfreq.driver.context import Context
from blockfreq.driver.hints import judge_hints
from blockfreq.driver.task import ModuleContext
from blockfreq.ir.machine.module import MachineModule
from blockfreq.report.page.remarks import Remark, finding_remark, hint_remarks, jump_remark
from blockfreq.support.formatting import plural

if TYPE_CHECKING:
    from blockfreq.audit.machine.jumps import TakenJump

_MAX_JUMPS = 100
_MAX_CAUSES = 3


class ModuleAudit(NamedTuple):
    checks: ModuleChecks | None  # None if `check` cannot judge the module
    jumps: list[TakenJump]


def audit_module(context: ModuleContext, analyses: Iterable[Analysis]) -> ModuleAudit:
    """Take all the analyses of a module's functions, and run the audits that fit them."""
    module, options = context.module, context.options
    profile = options.profile
    if profile is not None and profile.counts_addresses:
        from blockfreq.audit.machine.jumps import explain_jumps

        had_profile = any(function.entry_count for function in module)
        explained = (explain_jumps(each, had_profile) for each in analyses if each.is_measured)
        return ModuleAudit(None, [jump for function in explained for jump in function.jumps])
    if isinstance(module, MachineModule) or (profile is not None and profile.measures_time):
        for _ in analyses:
            pass
        return ModuleAudit(None, [])
    for_checks = options._replace(patterns=(), solver="llvm")
    if options.solver != for_checks.solver:
        analyses = (analyze_function(each.function, for_checks) for each in analyses)
    checked = ModuleContext(module, for_checks, context.diagnostics, is_alone=context.is_alone)
    return ModuleAudit(check_analyses(checked, analyses, MIN_COUNT), [])


def merge_audits(context: Context, audits: Sequence[ModuleAudit]) -> tuple[list[Remark], str]:
    """Return the remarks on a program, and a sentence on how much of it `check` has judged."""
    jumps = (jump for audit in audits for jump in audit.jumps)
    avoidable = [jump for jump in jumps if jump.cause not in ("layout", "unknown")]
    avoidable.sort(key=lambda jump: -jump.count)
    remarks = list(map(jump_remark, avoidable[:_MAX_JUMPS]))
    checks = [audit.checks for audit in audits if audit.checks is not None]
    if audits and not checks:
        return remarks, "check judged nothing, as it needs LLVM IR, and counts in place of time."
    hints = judge_hints(context, [module.hints for module in checks], MIN_COUNT)
    findings = finish_audit(merge_checks([module.functions for module in checks], hints), "check")
    remarks += map(finding_remark, findings)
    remarks += (remark for hint in hints for remark in hint_remarks(hint, hints.is_sampled))
    return remarks, _describe_coverage(findings)


def _describe_coverage(findings: Findings) -> str:
    kinds = (function.cause.partition(":")[0] for function in findings.not_judged)
    causes = list(dict.fromkeys(kinds))[:_MAX_CAUSES]
    rest = f", and not {len(findings.not_judged):,} ({'; '.join(causes)})" if causes else ""
    return f"check judged {plural(findings.judged, 'function')}{rest}."
