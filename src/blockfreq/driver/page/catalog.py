"""One pass over a program, which keeps what the page lists of each function, and no body."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from blockfreq.analysis.analyze import analyze_function
from blockfreq.analysis.views import Analysis
from blockfreq.audit.check.audit import MIN_COUNT, check_module
from blockfreq.audit.gate.accept import finish_audit
from blockfreq.driver.audits import ModuleChecks, judge_checks
from blockfreq.driver.context import Context
from blockfreq.driver.hints import module_hints
from blockfreq.driver.hot import is_sampled
from blockfreq.driver.module_store import ModuleStore
from blockfreq.driver.task import ModuleContext
from blockfreq.ir.debug import Subprogram
from blockfreq.ir.module import Function
from blockfreq.program.calls import CallCosts
from blockfreq.program.costs import HotQuery, RegionCost, function_costs_by
from blockfreq.program.linkage import ModuleSummary, summarize_module
from blockfreq.program.summary import FunctionSummary
from blockfreq.program.totals import solve_program

MAX_SPOTS = 100  # of each kind, in the overview


class Entry(NamedTuple):
    """What is kept of one function."""

    source: Subprogram | None
    blocks: int
    loops: list[RegionCost]  # the hottest
    lines: list[RegionCost]  # those that run


class ModuleEntries(NamedTuple):
    summary: ModuleSummary[FunctionSummary]
    entries: list[Entry]  # by function
    checks: ModuleChecks


class Catalog:
    """A solved program. A function's number is its place in `functions`, which is by heat."""

    def __init__(self, context: Context, roots: Sequence[str]) -> None:
        self._store = context.store = ModuleStore()
        self.options = context.options
        self.modules = context.summarize(_catalog_task)
        summaries = [module.summary for module in self.modules]
        self.program = solve_program(summaries, roots)
        for warning in self.program.warnings:
            context.diagnostics.warn(warning)
        self.functions = self.program.functions
        self.entries = [self.modules[f.module].entries[f.position] for f in self.functions]
        self.calls = CallCosts(self.program, summaries)
        checks = [module.checks for module in self.modules]
        self.findings = finish_audit(judge_checks(context, checks, MIN_COUNT), "check")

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


def _catalog_task(context: ModuleContext) -> ModuleEntries:
    """Costs and checks share one analysis, unless the solver is not the one that `check` uses."""
    module, options = context.module, context.options
    for_checks = options._replace(patterns=(), solver="llvm")
    summaries: list[FunctionSummary] = []
    entries: list[Entry] = []

    def analyses() -> Iterator[Analysis]:
        for analysis in context.analyses(every=True):
            source = analysis.function.read_subprogram()
            queries = [HotQuery("loop", MAX_SPOTS), HotQuery("line")]
            loops, lines = function_costs_by(analysis, queries, is_sampled(options))
            summaries.append(loops.summary)
            running = [line for line in lines.regions if line.instructions]
            entries.append(Entry(source, len(analysis), loops.regions, running))
            is_same = options.solver == for_checks.solver
            yield analysis if is_same else analyze_function(analysis.function, for_checks)

    functions = check_module(module, analyses(), for_checks, MIN_COUNT)
    checks = ModuleChecks(functions, module_hints(context, lists_all=False))
    return ModuleEntries(summarize_module(module, summaries), entries, checks)
