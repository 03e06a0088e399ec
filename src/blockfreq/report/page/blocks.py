"""What the page says of each block: its numbers, its successors, its calls and its code.

Whatever differs between views is a list with an item for each.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from blockfreq.analysis.views import FLAG_NAMES
from blockfreq.report.drawing.heat_graph import Arc, HeatGraph
from blockfreq.report.drawing.labels import clip, short_percent
from blockfreq.report.drawing.time_graph import TimeGraph
from blockfreq.report.names import split_name
from blockfreq.report.page.captions import is_real_call, main_location
from blockfreq.report.page.instructions import edge_conditions, join_conditions
from blockfreq.report.page.packing import Json, rounded
from blockfreq.report.page.source import SourceExcerpt, Statement
from blockfreq.support.formatting import format_amount, format_frequency, printable

_NAME_LENGTH = 200
_MAX_AMOUNT = 1e300  # JSON has no infinity


class BlockCards:
    """`link` gives the page's number for a function that is called from here, if it has one."""

    def __init__(
        self, graphs: Sequence[HeatGraph], source: SourceExcerpt, link: Callable[[str], int | None]
    ) -> None:
        self._graphs = graphs
        self._graph = graphs[0].analysis.graph
        self._measurement = graphs[0].analysis.measurement
        self._source = source
        self._link = link

    def describe(self, block: int, statement: Statement) -> Json:
        """Return a block's card. Keys with nothing to say are left out, to keep pages small."""
        label = printable(self._graph.label(block))
        name = clip(self._graphs[0].name(block), _NAME_LENGTH)
        extent = self._graph.extent(block)
        card: Json = {
            "id": block,
            "name": name,
            "label": None if label == name else label,
            "line": statement.line,
            "columns": statement.columns,
            "caption": clip(self._graphs[0].caption(block), _NAME_LENGTH),
            "address": None if extent is None else f"{extent.start:#x}",
            "heat": [graph.heat(graph.amounts[block]) for graph in self._graphs],
            "costs": [rounded(min(graph.cost(block), _MAX_AMOUNT)) for graph in self._graphs],
            "facts": [_facts(graph, block) for graph in self._graphs],
            "successors": self._successors(block),
            "calls": self._calls(block),
        }
        return {key: value for key, value in card.items() if value or value == 0}

    def _successors(self, block: int) -> list[list[object]]:
        """Return for each its block, its conditions, and by view its count and probability."""
        conditions = edge_conditions(self._graph, block)
        first = self._graph.cfg.first_edge[block]
        measurements = (graph.analysis.measurement for graph in self._graphs)
        counts = [None if each is None else each.edge_counts for each in measurements]
        return [
            [
                arcs[0].target,
                join_conditions([conditions[edge - first] for edge in arcs[0].edges]),
                [sum(each[edge] for edge in arcs[0].edges) if each else None for each in counts],
                [_probability(arc) for arc in arcs],
            ]
            for arcs in zip(*(graph.arcs(block) for graph in self._graphs), strict=True)
        ]

    def _calls(self, block: int) -> list[Json]:
        """Return the direct calls and the measured targets of others, the caption's first."""
        graph = self._graph
        targets = {} if self._measurement is None else self._measurement.call_targets
        sites = [n for n in graph.instructions(block) if is_real_call(graph, n)]
        if len(sites) > 1:
            named = main_location(graph, block)
            sites.sort(key=lambda site: graph.location(site) is not named)
        calls: list[Json] = []
        for site in sites:
            callee = graph.callee(site)
            for symbol, count in [(callee, None)] if callee else targets.get(site, ()):
                function = self._link(symbol)
                call: Json = {"at": site - graph.first_instruction[block], "function": function}
                call["line"] = self._source.own_place(graph.location(site))
                if function is None:
                    call["name"] = clip(str(split_name(symbol)), _NAME_LENGTH)
                calls.append(call if count is None else call | {"count": count})
        return calls


def _probability(arc: Arc) -> tuple[float, str, str] | None:
    if arc.reason is None:
        return None
    return round(arc.probability, 6), short_percent(arc.probability), arc.reason.value


def _facts(graph: HeatGraph, block: int) -> str:
    """Return how often a block runs, and in which loop. If it is measured, all is from counts."""
    if isinstance(graph, TimeGraph):
        return f"{format_amount(graph.amounts[block])} samples"
    analysis, cfg = graph.analysis, graph.analysis.graph.cfg
    count, measurement = analysis.count_of(block), analysis.measurement
    facts = [] if count is None else [f"count {count:,}"]
    if not analysis.is_measured:
        facts.append(f"{format_frequency(graph.amounts[block])} per call")
        facts += FLAG_NAMES[analysis.frequencies.flags[block]]
    elif analysis.entry_count:
        per_call = graph.amounts[block] / analysis.entry_count
        spell = format_frequency if per_call < 1000 else format_amount
        facts.append(f"{spell(per_call)} per call")
    if measurement is not None and measurement.sampled and measurement.sampled[block] is not None:
        facts.append(f"{measurement.sampled[block]:,} sampled")
    if (loop := cfg.loops().innermost[block]) >= 0:
        facts.append(f"in {graph.loop_label(loop)} at depth {cfg.loops().depth[loop]}")
    return " · ".join(facts if cfg.order().rank[block] >= 0 else [*facts, "dead"])
