"""All that the page knows of one function. Its views share one layout."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from blockfreq.report.drawing.folding import FoldedGraph, find_folds
from blockfreq.report.drawing.heat_graph import HeatGraph
from blockfreq.report.drawing.layout import Layout, LayoutRequest
from blockfreq.report.drawing.pruning import choose_blocks
from blockfreq.report.drawing.svg_elements import render_graph
from blockfreq.report.page.blocks import BlockCards
from blockfreq.report.page.instructions import (
    choose_instructions,
    listing_note,
    spell_instructions,
)
from blockfreq.report.page.line_costs import describe_lines
from blockfreq.report.page.packing import Json
from blockfreq.report.page.remarks import Remark
from blockfreq.report.page.source import SourceExcerpt, SourceLine
from blockfreq.report.table import describe_flags
from blockfreq.report.terminal import PLAIN
from blockfreq.source.files import SourceFiles
from blockfreq.support.formatting import printable
from blockfreq.support.limits import MAX_PAGE_BLOCKS, MAX_PAGE_DRAWN_BLOCKS


class Detail:
    """Lay out its `request`, and then `describe` it.

    `remarks` are its own, by their number in the page. `remarks_at_line` gives the numbers of those
    that stand at a line in whichever function shows it.
    """

    def __init__(
        self,
        views: Mapping[str, HeatGraph],
        remarks: Mapping[int, Remark],
        remarks_at_line: Mapping[SourceLine, Sequence[int]],
        files: SourceFiles,
        link: Callable[[str], int | None],
    ) -> None:
        self._view_names = list(views)
        self._graphs = graphs = list(views.values())
        self._analysis = analysis = graphs[0].analysis
        self._remarks = remarks
        self._remarks_at_line = remarks_at_line
        self._remark_blocks = {
            number: analysis[remark.block].id
            for number, remark in remarks.items()
            if remark.block in analysis
        }
        self._flawed = [b for n, b in self._remark_blocks.items() if remarks[n].kind == "finding"]
        wanted = {*(graph.costliest_block for graph in graphs), *self._flawed}
        blocks = choose_blocks(graphs[0], MAX_PAGE_BLOCKS, sorted(wanted))
        self._instructions = choose_instructions(analysis.graph, blocks)

        locations = [each.location for each in remarks.values() if each.location is not None]
        every = {block: analysis.graph.instructions(block) for block in blocks}
        self._source = SourceExcerpt(analysis, every, locations, files)
        self._cards = BlockCards(graphs, self._source, link)
        self._statements = {block: self._source.statement(block) for block in blocks}
        captions = {block: statement.caption for block, statement in self._statements.items()}
        for graph in graphs:
            graph.captions = captions

        self._folds = find_folds(graphs[0], wanted)
        drawn = [FoldedGraph(graph, self._folds) for graph in graphs] if self._folds else graphs
        self.request = LayoutRequest(drawn, sorted(wanted), MAX_PAGE_DRAWN_BLOCKS)

    def describe(self, layout: Layout | None) -> Json:
        """Return the function's data, with a picture if it has a layout."""
        graph, source = self._analysis.graph, self._source
        texts = spell_instructions(graph, [n for each in self._instructions.values() for n in each])
        return {
            "views": [self._view(view, layout) for view in range(len(self._graphs))],
            "listingTitle": "Machine code" if graph.is_machine_code else "LLVM IR",
            "listingNote": listing_note(graph),
            "blocks": [
                self._cards.describe(block, self._statements[block])
                | {
                    "size": graph.size(block),
                    "code": [texts[number] for number in shown],
                    "codeLines": [source.own_place(graph.location(number)) for number in shown],
                }
                for block, shown in self._instructions.items()
            ],
            "folds": [fold._asdict() for fold in self._folds],
            "files": source.files(),
            "lines": source.lines(),
            "remarks": list(self._place_remarks()),
        }

    def _place_remarks(self) -> Iterator[tuple[int, int | None, int | None]]:
        """Yield each remark's number, its block, and the place of its line."""
        for number, remark in self._remarks.items():
            yield number, self._remark_blocks.get(number), self._source.place(remark.location)
        for place, line in enumerate(self._source.shown):
            numbers = self._remarks_at_line.get(line, ()) if self._source.has_code(line) else ()
            yield from ((number, None, place) for number in numbers if number not in self._remarks)

    def _view(self, view: int, layout: Layout | None) -> Json:
        graph = self._graphs[view]
        described: Json = {
            "basis": graph.basis,
            "name": self._view_names[view],
            "hottest": graph.costliest_block,
            "lineCosts": describe_lines(graph, self._source),
            "notes": [printable(note) for note in self._notes(view, layout) if note],
        }
        if layout is None:
            return described
        markup, frame = render_graph(self.request.graphs[view], layout, Counter(self._flawed))
        return described | {"svg": markup, "frame": frame._asdict()}

    def _notes(self, view: int, layout: Layout | None) -> Iterator[str]:
        analysis = self._graphs[view].analysis
        measurement = analysis.measurement
        if measurement is not None and len(self._graphs) == 1:
            cause = measurement.detail or f"it is {measurement.match} in the profile"
            yield f"Only a guess: {cause}"
        if measurement is not None and measurement.salvage is not None:
            yield f"Its profile is stale, and was {measurement.salvage.describe()}."
        if layout is not None:
            yield layout.note
        if len(self._instructions) < len(analysis):
            yield f"Only the hottest {len(self._instructions):,} blocks are listed."
        if self._view_names[view] == "guess":
            yield from describe_flags(analysis, PLAIN)
