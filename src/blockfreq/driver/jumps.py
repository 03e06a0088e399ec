"""The job behind `jumps`."""

from __future__ import annotations

from collections.abc import Iterator

from blockfreq.analysis.analyze import analyze_function
from blockfreq.audit.machine.jumps import FunctionJumps, TakenJumps, explain_jumps
from blockfreq.driver.context import Context
from blockfreq.driver.diagnostics import Kind
from blockfreq.driver.task import ModuleContext
from blockfreq.profile.callgrind.profile import CallgrindBinding, CallgrindProfile
from blockfreq.profile.callgrind.reader import HOW_TO_RUN
from blockfreq.support.errors import InputError, InvalidValueError


def find_taken_jumps(context: Context, top: int | None) -> TakenJumps:
    """Return the `top` jumps by the context's profile, which must be callgrind's."""
    profile = context.options.profile
    if profile is None:
        raise InvalidValueError(
            f"the jumps of which run? Give --run ARGS, or as --profile the output of `{HOW_TO_RUN}`"
        )
    if not isinstance(profile, CallgrindProfile):
        raise InputError(profile.path, f"counts no jumps; give the output of `{HOW_TO_RUN}`")
    result = TakenJumps(context.stream(_jumps_task), top)
    in_all = sum(counts.taken_jumps for counts in profile.objects.values())
    result.elsewhere = max(0, in_all - result.taken)
    result.warnings = context.conclude(without=Kind.NOTE)
    return result


def _jumps_task(context: ModuleContext) -> Iterator[FunctionJumps]:
    """Yield the taken jumps of each chosen function that ran.

    Only what ran is disassembled, which in a large program is little.
    """
    module, options = context.module, context.options
    assert options.profile is not None
    binding = options.profile.bind(module, options.inference)
    assert isinstance(binding, CallgrindBinding)
    had_profile = any(function.entry_count for function in module)
    for function in filter(binding.has_run, context.functions()):
        analysis = analyze_function(function, options)
        context.diagnostics.count_analysis(analysis)
        yield explain_jumps(analysis, had_profile)
