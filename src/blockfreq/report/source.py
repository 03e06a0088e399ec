"""`show --format source`: a function's source lines, with how often each runs and why.

Under a line stands a row for each successor of its branches. Code that was inlined counts at its
call, and unless it is a library's, it is then listed under its own function's name.
"""

from __future__ import annotations

import os
from functools import lru_cache, partial

from blockfreq.analysis.analyze import static_guess
from blockfreq.analysis.views import Analysis
from blockfreq.ir.debug import Subprogram
from blockfreq.ir.demangle import short_name
from blockfreq.ir.module import Module
from blockfreq.program.lines import Line, weigh_lines
from blockfreq.program.summary import block_runs
from blockfreq.report.format import Format, FormatOptions, joining
from blockfreq.report.source_branches import Branches
from blockfreq.report.table import describe_flags, heading, render_table
from blockfreq.report.terminal import BOLD, CYAN, DIM, YELLOW, Style, align, heat_ink
from blockfreq.source.files import SourceFile, SourceFiles
from blockfreq.support.formatting import format_amount, format_frequency, plural, printable

_NO_LINES = "no source lines here; compile with -g or -gline-tables-only"
_SIDES = ">>><<"
_OPTIONAL_COLUMNS = (3, 2)  # a narrow terminal drops the bar, and then the guess
_MIN_TEXT = 24
_MAX_GAP = 30  # lines without code that are still shown between two that have some


def make_format(options: FormatOptions) -> Format:
    render = partial(render_source, options.source_folders, options.style)
    return Format(render, joining(separator=b"\n"))


def render_source(folders: tuple[str, ...], style: Style, analysis: Analysis) -> bytes:
    listing = _Listing(analysis, style)
    if not listing.sections:
        note = "".join(f"  {line}\n" for line in style.indented().wrap(_NO_LINES, YELLOW))
        return render_table(analysis, style) + note.encode()
    module = analysis.function.module
    lines = listing.render(_source_files(folders, module), "" if module is None else module.path)
    lines += describe_flags(analysis, style.indented())
    return "\n  ".join([heading(analysis, style), *lines]).encode() + b"\n"


@lru_cache(maxsize=1)  # so that a file is read once for a module, and not for each function
def _source_files(folders: tuple[str, ...], module: Module | None) -> SourceFiles:
    return SourceFiles(folders)


class _Listing:
    def __init__(self, analysis: Analysis, style: Style) -> None:
        graph = analysis.graph
        guess = static_guess(analysis) if analysis.is_measured else None
        self._style = style.indented()
        self._own = analysis.function.read_subprogram()
        self._calls = analysis.entry_count
        self._branches = Branches(analysis, guess, self._own)
        lines = weigh_lines(graph, block_runs(analysis, self._calls))
        self._is_time = _measure_time(analysis, lines)
        lines = [line for line in lines if not self._branches.is_library(line.location)]
        self._hottest = max((line.runs for line in lines), default=0.0)
        self.sections = _group_lines(lines, self._own)
        guessed = [] if guess is None else weigh_lines(graph, block_runs(guess, self._calls or 0))
        self._guessed = {(line.location.file, line.location.line): line.runs for line in guessed}

        unit = "frequency" if self._calls is None else "count"
        self._rows = [["line", "time" if self._is_time else unit, "guess", "", "|"]]
        self._texts = [("", "")]  # by row: what follows the numbers, and its ink
        self._inks: dict[tuple[int, int], str] = {}
        self._headings: dict[int, str] = {}  # by the row that they stand before

    def render(self, files: SourceFiles, ir_path: str) -> list[str]:
        notes: dict[str, None] = {}
        for (source, name), lines in self.sections.items():
            file = files.read(lines[max(lines)].location, ir_path)
            notes[printable(file.note)] = None
            if len(self._rows) > 1:
                self._headings[len(self._rows)] = _subheading(source, name, source != self._own)
            for number in _lines_to_show(source, name, lines):
                if file.lines or number in lines:
                    self._add_line(name, number, lines.get(number), _text_of(file, number))
        style = self._style
        text = [line for note in notes for line in style.wrap(note, YELLOW)] + self._lay_out()
        if self._branches.left_out:
            branches = plural(self._branches.left_out, "other branch", "es")
            text += style.wrap(f"{branches} in inlined library code; see --format text", DIM)
        return text

    def _add_line(self, file: str, number: int, line: Line | None, text: str) -> None:
        rows = self._rows
        heat = line.runs / self._hottest if line and line.runs else 0.0
        self._inks |= {(len(rows), 0): DIM, (len(rows), 3): heat_ink(heat)}
        rows.append([str(number), *self._amounts(line), self._style.bar(heat), "|"])
        self._texts.append((text, "" if heat else DIM))
        indent = text[: len(text) - len(text.lstrip())]
        for successor in self._branches.successors(file, number) if line else ():
            self._inks |= {(len(rows), 1): CYAN, (len(rows), 2): CYAN}
            odds = [successor.probability, successor.guessed_probability]
            rows.append(["", *(["", odds[0]] if self._is_time else odds), "", "|"])
            self._texts.append((f"{indent}  {successor.text}", CYAN))

    def _amounts(self, line: Line | None) -> list[str]:
        if line is None:
            return ["", ""]
        if self._is_time:
            return [f"{line.runs:.1%}", ""]
        if self._calls is None:
            return [format_frequency(line.runs), ""]
        guessed = self._guessed.get((line.location.file, line.location.line))
        return [f"{line.runs:,.0f}", "" if guessed is None else format_amount(guessed)]

    def _lay_out(self) -> list[str]:
        """Return the rows as lines. The source text is no column: it is cut, and never padded."""
        style = self._style
        used = self._fit_margin(style.width) if style.width else 0
        margins = align(self._rows, _SIDES, style._replace(width=None), self._inks)
        lines = []
        for row, (text, ink) in enumerate(self._texts):
            if row in self._headings:
                lines.append(style.paint(style.clip(self._headings[row]), BOLD))
            lines.append(f"{margins[row]} {style.paint(style.clip(text, used), ink)}".rstrip())
        return lines

    def _fit_margin(self, width: int) -> int:
        """Drop columns while the numbers crowd out the source. Return the cells that they take."""
        for column in _OPTIONAL_COLUMNS:
            if self._margin() > max(width // 2, width - _MIN_TEXT):
                for row in self._rows:
                    row[column] = ""
        return self._margin()

    def _margin(self) -> int:
        return len(align(self._rows, _SIDES)[0]) + 1


def _measure_time(analysis: Analysis, lines: list[Line]) -> bool:
    """Replace each line's runs by its share of the function's time, if that was measured."""
    measurement = analysis.measurement
    if measurement is None or measurement.time is None:
        return False
    shares = measurement.line_shares
    for line in lines:
        line.runs = shares.get((os.path.basename(line.location.file), line.location.line), 0.0)
    return True


def _group_lines(
    lines: list[Line], own: Subprogram | None
) -> dict[tuple[Subprogram | None, str], dict[int, Line]]:
    """Return the lines by source function, `own` first, and by file, as an #include adds one."""
    last = max((line.location.line for line in lines if line.location.subprogram == own), default=0)
    sections: dict[tuple[Subprogram | None, str], dict[int, Line]] = {}
    for line in sorted(lines, key=lambda line: line.location.subprogram != own):
        place = line.location
        # An inlined lambda stays where it was written.
        is_within = own is not None and place.file == own.file and own.line <= place.line <= last
        source = own if is_within else place.subprogram
        sections.setdefault((source, place.file), {})[place.line] = line
    return sections


def _lines_to_show(source: Subprogram | None, file: str, lines: dict[int, Line]) -> list[int]:
    start = [source.line] if source is not None and source.file == file and source.line else []
    shown: list[int] = []
    for number in sorted({*start, *lines}):
        is_near = shown and number - shown[-1] <= _MAX_GAP
        shown += range(shown[-1] + 1 if is_near else number, number + 1)
    return shown


def _subheading(source: Subprogram | None, file: str, is_inlined: bool) -> str:
    if source is None or not is_inlined:
        return printable(f"from {file}")
    name = short_name(source.linkage_name or source.name)
    return printable(f"inlined: {name}  ({file}:{source.line})")


def _text_of(file: SourceFile, number: int) -> str:
    if number > len(file.lines):
        return ""
    return printable(file.lines[number - 1].expandtabs(4).rstrip())
