"""The numbers beside each source line, which are those of `hot --by line` for one function."""

from __future__ import annotations

from blockfreq.program.costs import HotQuery, RegionCost, function_costs
from blockfreq.program.lines import weigh_lines
from blockfreq.program.summary import block_runs
from blockfreq.program.time import line_times
from blockfreq.report.drawing.colours import level_of
from blockfreq.report.drawing.heat_graph import HeatGraph
from blockfreq.report.drawing.time_graph import TimeGraph
from blockfreq.report.page.packing import Json
from blockfreq.report.page.source import SourceExcerpt, line_of
from blockfreq.support.formatting import format_amount


def describe_lines(graph: HeatGraph, source: SourceExcerpt) -> list[Json | None]:
    """Return the cost, heat and runs of each line shown, or None for one that has no code.

    `part` is a line's share of the function's cost. Guesses are per call, and time has no runs.
    """
    if not source.shown:
        return []
    regions, whole, calls = _line_costs(graph)

    def spell(amount: float) -> str:
        if graph.analysis.is_measured:
            return format_amount(amount)
        return graph.spell(amount / (calls or 1))

    costs = {line_of(each.location): each for each in regions if each.location is not None}
    if source.first_line is not None and calls is not None:
        costs.setdefault(source.first_line, RegionCost(None, None, calls, 0, 0))
    peak = max((cost.instructions for cost in costs.values()), default=0)
    return [
        {
            "cost": spell(cost.instructions) if cost.location else "",
            "level": level_of(cost.instructions, peak),
            "part": float(f"{cost.instructions / (whole or peak or 1):.6g}"),
            "runs": "" if calls is None else spell(cost.runs),
        }
        if (cost := costs.get(line))
        else None
        for line in source.shown
    ]


def _line_costs(graph: HeatGraph) -> tuple[list[RegionCost], float, float | None]:
    """Return a function's lines, its whole cost, and the calls that these are of, if known."""
    analysis = graph.analysis
    if isinstance(graph, TimeGraph):
        return line_times(analysis, graph.times), sum(graph.amounts), None
    summary, regions = function_costs(analysis, HotQuery("line"), is_sampled=False)
    if summary.calls == 0 and not analysis.is_measured:  # the IR says that it is never called
        lines = weigh_lines(analysis.graph, block_runs(analysis, None))
        return [RegionCost(None, n.location, n.runs, n.instructions, 0) for n in lines], 0, 1
    return regions, summary.instructions, 1 if summary.calls is None else summary.calls
