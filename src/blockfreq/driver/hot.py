"""The job behind `hot`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from blockfreq.analysis.options import Options
from blockfreq.driver.context import Context
from blockfreq.driver.task import ModuleContext
from blockfreq.program.costs import HotQuery, ModuleCosts, function_costs, module_costs
from blockfreq.program.hot import HotSpots, rank_spots


def find_hot_spots(context: Context, query: HotQuery, roots: Sequence[str]) -> HotSpots:
    profile = context.options.profile
    if profile is not None and profile.times is not None:
        from blockfreq.driver.time import find_time_spots

        spots = find_time_spots(context, profile, query, roots)
    else:
        modules = context.summarize(partial(_costs_task, query))
        spots = rank_spots(modules, query, roots, is_sampled(context.options))
    for warning in spots.warnings:
        context.diagnostics.warn(warning)
    spots.warnings = context.conclude()
    return spots


def is_sampled(options: Options) -> bool:
    return options.profile is not None and not options.profile.is_exact


def _costs_task(query: HotQuery, context: ModuleContext) -> ModuleCosts:
    """Every function has its part in the call graph, whichever of them are to be listed."""
    sampled = is_sampled(context.options)
    costs = context.map(lambda analysis: function_costs(analysis, query, sampled), every=True)
    return module_costs(context.module, costs)
