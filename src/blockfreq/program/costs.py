"""What is kept of each function on the one pass over a program. Any process can make it.

Scaling a function by its calls keeps the order of its blocks and loops, so only its hottest few
can reach the top of the whole program, and the rest are dropped at once.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple

from librt.vecs import vec

from blockfreq.analysis.flow import TripCounter
from blockfreq.analysis.selection import matching_patterns
from blockfreq.analysis.views import Analysis
from blockfreq.graph.adjacency import NONE
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.debug import Location, start_of
from blockfreq.ir.inline_tree import InlineTree
from blockfreq.ir.machine.module import MachineModule
from blockfreq.ir.module import Module
from blockfreq.program.lines import weigh_lines
from blockfreq.program.linkage import ModuleSummary, summarize_module
from blockfreq.program.loops import cap_guessed_trips, loop_location
from blockfreq.program.summary import (
    FunctionSummary,
    block_runs,
    recorded_calls,
    summarize_function,
)
from blockfreq.source.ownership import is_captured, is_library_function

UNITS: Final = ("function", "loop", "block", "line")


class HotQuery(NamedTuple):
    by: str = "function"  # one of `UNITS`
    top: int | None = None
    patterns: tuple[str, ...] = ()  # the functions whose regions are wanted; none means all


class RegionCost(NamedTuple):
    """A function, or a loop, block or line of it, in the unit of its `FunctionSummary`."""

    block: str | None
    location: Location | None
    runs: float
    instructions: float
    own_instructions: float
    trips: float | None = None


class FunctionCosts(NamedTuple):
    summary: FunctionSummary
    regions: list[RegionCost]


class ModuleCosts(NamedTuple):
    summary: ModuleSummary[FunctionSummary]
    regions: list[list[RegionCost]]  # by function
    is_machine_code: bool = False
    is_library: list[bool] | None = None  # by function, if the user's own are to come first


def module_costs(module: Module, functions: Iterable[FunctionCosts]) -> ModuleCosts:
    """`functions` are all those of the module, in order."""
    costs = list(functions)
    summary = summarize_module(module, [function.summary for function in costs])
    regions = [function.regions for function in costs]
    is_library = [is_library_function(each) for each in module] if is_captured(module) else None
    return ModuleCosts(summary, regions, isinstance(module, MachineModule), is_library)


def function_costs(analysis: Analysis, query: HotQuery, is_sampled: bool) -> FunctionCosts:
    """Return a function's part in the call graph, and those of its regions that `query` ranks."""
    return function_costs_by(analysis, [query], is_sampled)[0]


def function_costs_by(
    analysis: Analysis, queries: Sequence[HotQuery], is_sampled: bool
) -> list[FunctionCosts]:
    """Return `function_costs` for each query, and do the work that they share once."""
    summary, runs, trips = weigh_function(analysis, is_sampled)
    return [
        FunctionCosts(summary, _regions(analysis, summary, runs, trips, query)) for query in queries
    ]


def weigh_function(
    analysis: Analysis, is_sampled: bool
) -> tuple[FunctionSummary, vec[float], list[float]]:
    """Return a function's summary, the runs of each block in its unit, and each loop's trips."""
    cfg = analysis.graph.cfg
    calls = recorded_calls(analysis, is_sampled)
    runs = block_runs(analysis, calls)
    trips: list[float] = []
    if cfg.loops().count:
        counts = None if analysis.measurement is None else analysis.measurement.edge_counts
        entries = 1.0 if calls is None else float(calls)
        trips = TripCounter(cfg, runs, analysis.shares, counts, entries).of_loops()
    summary = summarize_function(analysis, calls, runs, cap_guessed_trips(analysis, runs, trips))
    return summary, runs, trips


def _regions(
    analysis: Analysis,
    summary: FunctionSummary,
    runs: vec[float],
    trips: list[float],
    query: HotQuery,
) -> list[RegionCost]:
    if query.patterns and not matching_patterns(analysis.name, query.patterns):
        return []
    if query.by == "function":
        return [_whole(analysis, summary)]
    if query.by == "loop":
        return loop_costs(analysis, runs, trips, query.top)
    if query.by == "block":
        return block_costs(analysis, runs, query.top)
    return _lines(analysis, runs)


def _whole(analysis: Analysis, summary: FunctionSummary) -> RegionCost:
    source = analysis.function.read_subprogram()
    location = None if source is None else start_of(source)
    calls = 1.0 if summary.calls is None else float(summary.calls)
    return RegionCost(None, location, calls, summary.instructions, summary.instructions)


def _executed(analysis: Analysis, runs: vec[float]) -> list[float]:
    graph: BlockGraph = analysis.graph
    return [runs[block] * float(graph.size(block)) for block in range(len(runs))]


def _hottest(amounts: list[float], top: int | None) -> list[int]:
    return sorted(range(len(amounts)), key=amounts.__getitem__, reverse=True)[:top]


def block_costs(analysis: Analysis, runs: vec[float], top: int | None) -> list[RegionCost]:
    graph = analysis.graph
    executed = _executed(analysis, runs)
    return [
        RegionCost(graph.label(b), graph.block_location(b), runs[b], executed[b], executed[b])
        for b in _hottest(executed, top)
    ]


def loop_costs(
    analysis: Analysis, runs: vec[float], trips: list[float], top: int | None
) -> list[RegionCost]:
    graph = analysis.graph
    loops = graph.cfg.loops()
    if loops.count == 0:
        return []
    own = [0.0] * loops.count
    for block, amount in enumerate(_executed(analysis, runs)):
        if loops.innermost[block] != NONE:
            own[loops.innermost[block]] += amount
    whole = list(own)
    for loop in reversed(range(len(own))):
        if loops.parent[loop] != NONE:
            whole[loops.parent[loop]] += whole[loop]
    regions = []
    calls = InlineTree()
    for loop in _hottest(whole, top):
        header = loops.header[loop]
        label, location = graph.label(header), loop_location(graph, loop, calls)
        regions.append(
            RegionCost(label, location, runs[header], whole[loop], own[loop], trips[loop] or None)
        )
    return regions


def _lines(analysis: Analysis, runs: vec[float]) -> list[RegionCost]:
    return [
        RegionCost(
            None,
            line.location._replace(column=0, discriminator=0, inlined_at=None),
            line.runs,
            line.instructions,
            line.own_instructions,
        )
        for line in weigh_lines(analysis.graph, runs)
    ]
