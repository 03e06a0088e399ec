"""One pass over a program, which keeps what the page lists of each function, and no body."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from blockfreq.analysis.analyze import analyze_function
from blockfreq.analysis.options import Options
from blockfreq.analysis.views import Analysis
from blockfreq.driver.context import Context
from blockfreq.driver.hot import is_sampled
from blockfreq.driver.module_store import ModuleStore
from blockfreq.driver.page.audits import ModuleAudit, audit_module, merge_audits
from blockfreq.driver.task import ModuleContext
from blockfreq.ir.debug import Subprogram
from blockfreq.ir.module import Function
from blockfreq.program.calls import CallCosts
from blockfreq.program.costs import HotQuery, RegionCost, function_costs_by, weigh_function
from blockfreq.program.linkage import ModuleSummary, summarize_module
from blockfreq.program.summary import FunctionSummary
from blockfreq.program.totals import solve_program

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile

MAX_SPOTS = 100  # of each kind, in the overview

_QUERIES = HotQuery("loop", MAX_SPOTS), HotQuery("line")


class Entry(NamedTuple):
    """What is kept of one function."""

    source: Subprogram | None
    blocks: int
    loops: list[RegionCost]  # the hottest
    lines: list[RegionCost]  # those that run


class ModuleEntries(NamedTuple):
    summary: ModuleSummary[FunctionSummary]
    new_summary: ModuleSummary[FunctionSummary]  # by the second profile; without one it is empty
    entries: list[Entry]  # by function
    audit: ModuleAudit


class Catalog:
    """A solved program. A function's number is its place in `functions`, which is by heat.

    Costs are instructions, or samples if the profile has `times`.
    """

    def __init__(self, context: Context, roots: Sequence[str], new_profile: Profile | None) -> None:
        self._store = context.store = ModuleStore()
        self.options = options = context.options
        self.new_profile = new_profile
        self.times = None if options.profile is None else options.profile.times
        self.modules = context.summarize(partial(_catalog_task, new_profile))
        summaries = [module.summary for module in self.modules]
        self.program = solve_program(summaries, roots)
        for warning in self.program.warnings:
            context.diagnostics.warn(warning)
        self.functions = self.program.functions
        self.entries = [self.modules[f.module].entries[f.position] for f in self.functions]
        self.calls = CallCosts(self.program, summaries)
        self.remarks, self.coverage = merge_audits(context, [each.audit for each in self.modules])
        costs = (function.instructions for function in self.functions)
        self.total = sum(costs) if self.times is None else self.times.sample_count

        seen: Counter[tuple[str, str]] = Counter()
        self._copies = []  # by module: how many before it have the same path and source
        for summary in summaries:
            self._copies.append(seen[summary.path, summary.source_filename])
            seen[summary.path, summary.source_filename] += 1

    def read_function(self, number: int) -> Function:
        """Return a function with its body, for which its module may have to be read again."""
        home, position = self.functions[number].module, self.functions[number].position
        summary = self.modules[home].summary
        modules = self._store.read(summary.path)
        alike = [module for module in modules if module.source_filename == summary.source_filename]
        return alike[self._copies[home]].functions[position]

    def close(self) -> None:
        self._store.close()


def _catalog_task(new_profile: Profile | None, context: ModuleContext) -> ModuleEntries:
    """Costs and audits share one analysis of each function."""
    module, options = context.module, context.options
    summaries: list[FunctionSummary] = []
    new_summaries: list[FunctionSummary] = []
    entries: list[Entry] = []

    def analyses() -> Iterator[Analysis]:
        for analysis in context.analyses(every=True):
            function = analysis.function
            summary, loops, lines = _costs(analysis, options, new_profile is not None)
            summaries.append(summary)
            running = [line for line in lines if line.instructions]
            entries.append(Entry(function.read_subprogram(), len(analysis), loops, running))
            if new_profile is not None:
                new = analyze_function(function, options._replace(profile=new_profile))
                new_summaries.append(weigh_function(new, is_sampled=True)[0])
            yield analysis

    audit = audit_module(context, analyses())
    both = summarize_module(module, summaries), summarize_module(module, new_summaries)
    return ModuleEntries(*both, entries, audit)


def _costs(
    analysis: Analysis, options: Options, is_compared: bool
) -> tuple[FunctionSummary, list[RegionCost], list[RegionCost]]:
    """Return a function's summary, loops and lines.

    Of two workloads, one may not have run a program at all. Its functions are then cold, as if a
    sampler had not seen them, and no estimate stands beside the other's counts.
    """
    if options.profile is not None and (times := options.profile.times) is not None:
        from blockfreq.program.time import function_time, line_times, summarize_time

        timed = function_time(analysis, "loop", MAX_SPOTS)
        regions = timed.regions if timed and timed.regions else []
        return summarize_time(analysis, times), regions, line_times(analysis, times)
    loops, lines = function_costs_by(analysis, _QUERIES, is_compared or is_sampled(options))
    return loops.summary, loops.regions, lines.regions
