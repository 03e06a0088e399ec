"""The job behind `hints`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from blockfreq.analysis.options import Options
from blockfreq.audit.hints.counting import Known, ModuleHints, count_hints, may_have_lost_hints
from blockfreq.audit.hints.records import Hints
from blockfreq.audit.hints.screening import Screen
from blockfreq.audit.hints.verdicts import merge_hints
from blockfreq.driver.context import Context
from blockfreq.driver.task import ModuleContext
from blockfreq.ir.module import Module
from blockfreq.ir.origin import Origin
from blockfreq.program.linkage import summarize_module
from blockfreq.support.errors import ToolError


def hints_task(context: ModuleContext) -> ModuleHints:
    """Return a module's hints and conditions, and keep the diagnostics of its functions."""
    profile, module = context.options.profile, context.module
    binding = None if profile is None else profile.bind(module, context.options.inference)
    known: Known = {}
    for function in context.functions():
        body = function.read_body()
        measurement = None if binding is None else binding.measure(function, body)
        context.diagnostics.count(function, body, measurement)
        if measurement is not None:
            known[function.name] = body, measurement
    return count_hints(module, context.options, partial(_preprocess, module.origin), None, known)


def suspect_hints(module: Module, options: Options, screen: Screen, known: Known) -> ModuleHints:
    """Return a module's hints with their counts, and those conditions that can have a finding."""
    if options.profile is None and not may_have_lost_hints(module):
        return ModuleHints(summarize_module(module, ()), [], 0)
    return count_hints(module, options, partial(_preprocess, module.origin), screen, known)


def judge_hints(context: Context, modules: Sequence[ModuleHints], min_count: float) -> Hints:
    """Return the verdicts on a program's hints, and warn of the sources that have changed."""
    for path in sorted({path for module in modules for path in module.changed}):
        context.diagnostics.warn(
            f"{path} has changed since the build, so the hints of the units that hold it are not "
            "judged. Build and run again"
        )
    return merge_hints(modules, context.options.profile, min_count)


def _preprocess(origin: Origin | None) -> str | None:
    from blockfreq.toolchain.preprocess import preprocess

    if origin is None or not origin.command:
        return None
    try:
        return preprocess(origin.command, origin.directory)
    except ToolError:  # as when a generated header is gone. The files that are left will do
        return None
