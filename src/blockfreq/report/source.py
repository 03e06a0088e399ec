"""`show --format source`: a function's source lines, with how often each runs and why.

Under a line stands a row for each way out of its branches. Code that was inlined counts at its
call, and is then listed under its own function's name.
"""

from __future__ import annotations

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from blockfreq.analysis.analyze import static_guess
from blockfreq.analysis.lines import Line, weigh_lines
from blockfreq.analysis.outline import block_runs
from blockfreq.analysis.views import Analysis
from blockfreq.graph.reason import Reason
from blockfreq.ir.debug import Location, Subprogram
from blockfreq.ir.demangle import demangle
from blockfreq.ir.instructions import Op
from blockfreq.ir.module import Module
from blockfreq.report.source_files import SourceFile, SourceFiles
from blockfreq.report.table import describe_flags, heading, render_table
from blockfreq.report.terminal import (
    BOLD,
    CYAN,
    DIM,
    YELLOW,
    Style,
    align,
    format_amount,
    format_frequency,
    format_probability,
    heat_ink,
    printable,
)

_NO_LINES = "no source lines here; compile with -g or -gline-tables-only"
_LONGEST_GAP = 30  # lines without code that are still shown between two that have some
_NOTABLE_UNWINDING = 0.001  # every call that may throw is a branch, and few are worth a row

# A source function, and a file that holds some of its lines: more than one, if it has an #include.
_Section = tuple[Subprogram | None, str]


class _Way(NamedTuple):
    """The edges from one branch to one block."""

    odds: str
    guessed_odds: str
    text: str


def render_source(folders: tuple[str, ...], style: Style, analysis: Analysis) -> bytes:
    listing = _Listing(analysis, style)
    if not listing.sections:
        note = "".join(f"  {line}\n" for line in style.indented().wrap(_NO_LINES, YELLOW))
        return render_table(analysis, style) + note.encode()
    files = _source_files(folders, analysis.function.module)
    lines = [*listing.render(files), *describe_flags(analysis, style.indented())]
    return "\n  ".join([heading(analysis, style), *lines]).encode() + b"\n"


@lru_cache(maxsize=1)  # so that a file is read once for a module, and not for each function
def _source_files(folders: tuple[str, ...], module: Module | None) -> SourceFiles:
    return SourceFiles(folders)


class _Listing:
    def __init__(self, analysis: Analysis, style: Style) -> None:
        self._analysis = analysis
        self._style = style.indented()
        self._own = analysis.function.read_subprogram()
        self._calls = analysis.entry_count
        self._guess = static_guess(analysis) if analysis.is_measured else None
        lines = weigh_lines(analysis.body, block_runs(analysis, self._calls))
        self._hottest = max((line.runs for line in lines), default=0.0)
        self.sections: dict[_Section, dict[int, Line]] = {}
        for line in sorted(lines, key=lambda line: line.location.subprogram != self._own):
            self.sections.setdefault(_section(line.location), {})[line.location.line] = line
        self._guessed: dict[tuple[str, int], float] = {}
        if self._guess is not None:
            for line in weigh_lines(analysis.body, block_runs(self._guess, self._calls or 0)):
                self._guessed[line.location.file, line.location.line] = line.runs
        # Unrolling and inlining copy a branch, so those that read alike are counted.
        self._branches: dict[tuple[str, int], Counter[tuple[_Way, ...]]] = {}
        for block in analysis.body.cfg.order().blocks:
            self._note_branch(block)

    def render(self, files: SourceFiles) -> list[str]:
        module = self._analysis.function.module
        amount = "frequency" if self._calls is None else "count"
        rows = [["line", amount, "guess", "", ""]]
        texts = [("", "")]  # by row: what follows the numbers, and its ink
        inks: dict[tuple[int, int], str] = {}
        notes: dict[str, None] = {}
        for (source, name), lines in self.sections.items():
            numbers = self._lines_to_show(source, name, lines)
            if not numbers:
                continue
            file = files.read(lines[max(lines)].location, "" if module is None else module.path)
            notes[file.note] = None
            if len(rows) > 1:
                rows.append(["-", "", "", "", ""])
                texts.append((_subheading(source, name, source != self._own), BOLD))
            for number in numbers:
                line = lines.get(number)
                if line is None and not file.lines:
                    continue
                heat = line.runs / self._hottest if line and line.runs else 0.0
                inks |= {(len(rows), 0): DIM, (len(rows), 3): heat_ink(heat)}
                rows.append([str(number), *self._amounts(line), self._style.bar(heat), ""])
                text = _text_of(file, number)
                texts.append((text, "" if line and line.runs else DIM))
                indent = text[: len(text) - len(text.lstrip())]
                for way in self._ways(name, number):
                    inks |= {(len(rows), 1): CYAN, (len(rows), 2): CYAN}
                    rows.append(["", way.odds, way.guessed_odds, "", ""])
                    texts.append((f"{indent}  {way.text}", CYAN))
        said = [line for note in notes for line in self._style.wrap(printable(note), YELLOW)]
        return [*said, *self._lay_out(rows, texts, inks)]

    def _lay_out(
        self, rows: list[list[str]], texts: list[tuple[str, str]], inks: dict[tuple[int, int], str]
    ) -> list[str]:
        """The text is not a column, since it is cut at its end, and has no need of padding."""
        style = self._style
        for row in rows:
            row[-1] = "|"
        margins = align(rows, ">>><<", style._replace(width=None), inks)
        used = len(align(rows, ">>><<")[0]) + 1
        lines = []
        for row, margin, (text, ink) in zip(rows, margins, texts, strict=True):
            if row[0] == "-":
                lines.append(style.paint(style.clip(text), ink))
            else:
                lines.append(f"{margin} {style.paint(style.clip(text, used), ink)}".rstrip())
        return lines

    def _lines_to_show(
        self, source: Subprogram | None, name: str, lines: dict[int, Line]
    ) -> list[int]:
        """Of what was inlined from other files, such as a library's, only branches are shown."""
        if self._own is not None and source != self._own and name != self._own.file:
            return sorted(number for number in lines if (name, number) in self._branches)
        start = [source.line] if source is not None and source.file == name and source.line else []
        shown: list[int] = []
        for number in sorted({*start, *lines}):
            is_near = shown and number - shown[-1] <= _LONGEST_GAP
            shown += range(shown[-1] + 1 if is_near else number, number + 1)
        return shown

    def _amounts(self, line: Line | None) -> list[str]:
        if line is None:
            return ["", ""]
        if self._calls is None:
            return [format_frequency(line.runs), ""]
        guessed = self._guessed.get((line.location.file, line.location.line))
        return [f"{line.runs:,.0f}", "" if guessed is None else format_amount(guessed)]

    def _ways(self, file: str, line: int) -> list[_Way]:
        ways = []
        for (first, *rest), copies in self._branches.get((file, line), {}).items():
            times = f", {copies} copies" if copies > 1 else ""
            ways += [first._replace(text=first.text + times), *rest]
        return ways

    def _note_branch(self, block: int) -> None:
        analysis, guess, body = self._analysis, self._guess, self._analysis.body
        edges_by_target: dict[int, list[int]] = {}
        for edge in body.cfg.out_edges(block):
            edges_by_target.setdefault(body.cfg.target[edge], []).append(edge)
        location = body.branch_location(block) if len(edges_by_target) > 1 else None
        if location is None:
            return
        is_call = body.opcode[body.terminator(block)] == Op.INVOKE
        if is_call and analysis.shares[body.cfg.first_edge[block] + 1] < _NOTABLE_UNWINDING:
            return
        reason = analysis.probabilities.reason[block]
        why = str(reason)
        if guess is not None:
            why = f"guess: {guess.probabilities.reason[block]}"
        ways: list[_Way] = []
        for target, edges in edges_by_target.items():
            odds, guessed = _odds(analysis, edges), "" if guess is None else _odds(guess, edges)
            if guess is not None and reason is not Reason.PROFILE:
                odds = "-"  # the run never got here
            text = f"-> {self._describe_target(location, target)}"
            ways.append(_Way(odds, guessed, text if ways else f"{text}  ({why})"))
        self._branches.setdefault((location.file, location.line), Counter())[tuple(ways)] += 1

    def _describe_target(self, branch: Location, block: int) -> str:
        """Name the place where a block starts, as seen from the function that the branch is in."""
        body = self._analysis.body
        start = frame = body.block_location(block)
        if start is None:
            return printable(f"%{body.label(block)}")
        while frame is not None and _section(frame) != _section(branch):
            start, frame = frame, frame.inlined_at
        if frame is None or not frame.line:
            return printable(str(start))
        is_same_line = frame.line == branch.line and frame.column
        return f"line {frame.line}:{frame.column}" if is_same_line else f"line {frame.line}"


def _section(location: Location) -> _Section:
    return location.subprogram, location.file


def _odds(analysis: Analysis, edges: list[int]) -> str:
    return format_probability(min(1.0, sum(analysis.shares[edge] for edge in edges)))


def _subheading(source: Subprogram | None, file: str, is_inlined: bool) -> str:
    if source is None or not is_inlined:
        return printable(f"from {file}")
    name = demangle(source.linkage_name, parameters=False) if source.linkage_name else source.name
    return printable(f"inlined: {name}  ({file}:{source.line})")


def _text_of(file: SourceFile, number: int) -> str:
    if number > len(file.lines):
        return ""
    return printable(file.lines[number - 1].expandtabs(4).rstrip())
