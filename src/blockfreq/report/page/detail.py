"""All that the page knows of one function.

Whatever differs between the measurement and the guess is a list with an item for each, in that
order. A function without a measurement has only the guess.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from blockfreq.analysis.analyze import static_guess
from blockfreq.analysis.views import Analysis, Block
from blockfreq.audit.finding import Finding
from blockfreq.ir.body import Body
from blockfreq.ir.demangle import short_name
from blockfreq.ir.instructions import Op
from blockfreq.report.drawing.layout import Layout, LayoutRequest
from blockfreq.report.drawing.paint import paint
from blockfreq.report.drawing.pruning import choose_blocks
from blockfreq.report.drawing.sketch import Arrow, Sketch
from blockfreq.report.drawing.wording import clip, short_number, short_percent
from blockfreq.report.page.instructions import (
    DESCRIPTION_NOTE,
    edge_conditions,
    is_described,
    join_conditions,
    spell_instructions,
)
from blockfreq.report.page.packing import Json
from blockfreq.report.page.source import SourceExcerpt
from blockfreq.report.table import describe_flags
from blockfreq.report.terminal import PLAIN
from blockfreq.source.files import SourceFiles
from blockfreq.support.formatting import format_frequency, printable
from blockfreq.support.limits import MAX_PAGE_BLOCKS, MAX_PAGE_INSTRUCTIONS

_NAME_LENGTH = 200
_INSTRUCTION_LENGTH = 400
_MAX_CASE_LINES = 1_000
_MAX_WAYS = 400  # out of one block, likeliest first


class Detail:
    """`link` gives the page's number for a function that is called from here, if it has one."""

    def __init__(
        self,
        analysis: Analysis,
        findings: Sequence[Finding],
        files: SourceFiles,
        link: Callable[[str], int | None],
    ) -> None:
        self._analysis = analysis
        self._link = link
        analyses = [analysis, static_guess(analysis)] if analysis.is_measured else [analysis]
        self._sketches = [Sketch(each) for each in analyses]
        self._findings = [
            (finding, analysis[finding.block].id if finding.block in analysis else None)
            for finding in findings
        ]
        self._marks = Counter(block for _, block in self._findings if block is not None)
        blocks = choose_blocks(self._sketches[0], MAX_PAGE_BLOCKS, self._marks)
        self._instructions = _choose_instructions(analysis.body, blocks)
        self._source = SourceExcerpt(self._sketches, self._instructions, files)
        captions = {block: self._source.caption(block) for block in blocks}
        for sketch in self._sketches:
            sketch.captions = captions
        self.subject = LayoutRequest(self._sketches, self._marks)

    def describe(self, layout: Layout | None) -> Json:
        body = self._analysis.body
        texts = spell_instructions(body, [n for each in self._instructions.values() for n in each])
        return {
            "views": [self._view(sketch, layout) for sketch in self._sketches],
            "notes": [printable(note) for note in self._notes(layout) if note],
            "irNote": DESCRIPTION_NOTE if is_described(body) else "",
            "hottest": self._sketches[0].hottest_first[0],
            "blocks": [self._block(block, texts) for block in self._instructions],
            "files": self._source.files(),
            "lines": self._source.lines(),
            "findings": [
                {
                    "code": finding.code,
                    "message": printable(finding.message),
                    "block": block,
                    "line": self._source.place(finding.location),
                }
                for finding, block in self._findings
            ],
        }

    def _view(self, sketch: Sketch, layout: Layout | None) -> Json:
        if layout is None:
            return {"basis": sketch.basis}
        markup, frame = paint(sketch, layout, self._marks)
        return {"basis": sketch.basis, "svg": markup, "frame": frame._asdict()}

    def _notes(self, layout: Layout | None) -> Iterator[str]:
        analysis = self._analysis
        measurement = analysis.measurement
        if measurement is not None and not analysis.is_measured:
            cause = measurement.detail or f"it is {measurement.match} in the profile"
            yield f"Only a guess: {cause}"
        if layout is not None:
            yield layout.note
        if len(self._instructions) < len(analysis):
            yield f"Only the hottest {len(self._instructions):,} blocks are listed."
        yield from describe_flags(analysis, PLAIN)

    def _block(self, block: int, texts: dict[int, str]) -> Json:
        body = self._analysis.body
        conditions = edge_conditions(body, block)
        first_edge = body.cfg.first_edge[block]
        shown = self._instructions[block]
        ways = list(zip(*(sketch.arrows(block) for sketch in self._sketches), strict=True))
        hidden_ways = max(0, len(ways) - _MAX_WAYS)
        if len(ways) > 2:
            ways = sorted(ways, key=lambda arrows: -arrows[0].probability)[:_MAX_WAYS]
        return {
            "id": block,
            "name": clip(body.label(block), _NAME_LENGTH),
            "line": self._source.main_place(block),
            "heat": [sketch.heat(sketch.amounts[block]) for sketch in self._sketches],
            "facts": [_facts(sketch, block) for sketch in self._sketches],
            "exits": [
                self._exit(arrows, [conditions[edge - first_edge] for edge in arrows[0].edges])
                for arrows in ways
            ],
            "moreExits": hidden_ways,
            "calls": self._calls(shown),
            "code": [[_tidy(texts[n]), self._source.place(body.location(n))] for n in shown],
            "skipped": len(body.instructions(block)) - len(shown),
        }

    def _exit(self, arrows: Sequence[Arrow], conditions: list[str]) -> Json:
        measurement = self._analysis.measurement
        counts = None if measurement is None else measurement.edge_counts
        target = arrows[0].target
        return {
            "target": target,
            "name": clip(self._analysis.body.label(target), _NAME_LENGTH),
            "when": join_conditions(conditions),
            "taken": f"{sum(counts[edge] for edge in arrows[0].edges):,}" if counts else "",
            "odds": [
                [round(arrow.probability, 4), short_percent(arrow.probability), arrow.reason.value]
                for arrow in arrows
            ],
        }

    def _calls(self, instructions: list[int]) -> list[Json]:
        """The direct calls, and what the profile saw calls through pointers reach."""
        body, measurement = self._analysis.body, self._analysis.measurement
        counted = {} if measurement is None else measurement.call_targets
        callees: dict[str, str] = {}
        for call in (n for n in instructions if body.opcode[n] in (Op.CALL, Op.INVOKE)):
            if name := body.callee_name(call):
                callees[name] = ""
            else:
                callees |= {name: f" ({short_number(n)})" for name, n in counted.get(call, ())}
        return [
            {
                "name": clip(short_name(name), _NAME_LENGTH) + count,
                "function": self._link(name),
            }
            for name, count in callees.items()
            if not name.startswith("llvm.")
        ]


def _choose_instructions(body: Body, blocks: list[int]) -> dict[int, list[int]]:
    """Return them by block. Past the limit, the longest blocks lose their ends but for the last."""
    room = MAX_PAGE_INSTRUCTIONS
    lengths = {}
    for done, block in enumerate(sorted(blocks, key=lambda block: len(body.instructions(block)))):
        lengths[block] = min(len(body.instructions(block)), room // (len(blocks) - done))
        room -= lengths[block]
    return {b: [*body.instructions(b)[: lengths[b] - 1], body.terminator(b)] for b in blocks}


def _facts(sketch: Sketch, number: int) -> str:
    block = Block(sketch.analysis, number)
    facts = [f"{format_frequency(block.frequency)} per call"]
    if block.count is not None:
        facts.append(f"count {block.count:,}")
    if block.sampled_count is not None:
        facts.append(f"{block.sampled_count:,} sampled")
    if block.loop is not None:
        facts.append(f"in {sketch.loop_label(block.loop.id)} at depth {block.loop.depth}")
    facts += block.flags if block.is_reachable else ["dead"]
    return " · ".join(facts)


def _tidy(instruction: str) -> str:
    lines = instruction.expandtabs(2).replace("\r", "").split("\n")
    if len(lines) > _MAX_CASE_LINES:
        lines[_MAX_CASE_LINES - 2 : -1] = ["    …"]
    return "\n".join(clip(line, _INSTRUCTION_LENGTH) for line in lines)
