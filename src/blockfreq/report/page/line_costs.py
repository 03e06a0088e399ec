"""The numbers beside each source line, which are those of `hot --by line` for one function."""

from __future__ import annotations

from blockfreq.program.costs import HotQuery, RegionCost, function_costs
from blockfreq.program.lines import weigh_lines
from blockfreq.program.summary import block_runs
from blockfreq.report.drawing.colours import level_of
from blockfreq.report.drawing.heat_graph import HeatGraph
from blockfreq.report.drawing.labels import TIMES, short_number
from blockfreq.report.page.packing import Json
from blockfreq.report.page.source import SourceExcerpt
from blockfreq.support.formatting import format_amount


def describe_lines(graph: HeatGraph, source: SourceExcerpt) -> list[Json | None]:
    """Return the cost, heat and runs of each line shown, or None for one that has no code.

    `part` is a line's share of the function's cost. Guesses are per call.
    """
    analysis = graph.analysis
    if not source.shown:
        return []
    summary, regions = function_costs(analysis, HotQuery("line"), is_sampled=False)
    calls = 1 if summary.calls is None else summary.calls
    whole = summary.instructions
    if not (calls or analysis.is_measured):  # the IR says that it is never called
        calls, whole = 1, 0
        lines = weigh_lines(analysis.graph, block_runs(analysis, None))
        regions = [RegionCost(None, n.location, n.runs, n.instructions, 0) for n in lines]

    def spell(amount: float) -> str:
        if analysis.is_measured:
            return format_amount(amount)
        return TIMES + short_number(amount / calls)

    costs = {source.line_of(each.location): each for each in regions if each.location is not None}
    if source.first_line is not None:
        costs.setdefault(source.first_line, RegionCost(None, None, calls, 0, 0))
    peak = max((cost.instructions for cost in costs.values()), default=0)
    return [
        {
            "cost": spell(cost.instructions) if cost.location else "",
            "level": level_of(cost.instructions, peak),
            "part": float(f"{cost.instructions / (whole or peak or 1):.6g}"),
            "runs": spell(cost.runs),
        }
        if (cost := costs.get(line))
        else None
        for line in source.shown
    ]
