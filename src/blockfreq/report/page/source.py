"""The source lines of one function, and their links to its blocks.

Only the lines around its code go into the page. Inlined code links both to its own line and to
the calls that it was inlined through.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple, TypeAlias

from blockfreq.analysis.views import Analysis
from blockfreq.ir.debug import Location, inline_frames, start_of
from blockfreq.ir.inline_tree import FrameFinder
from blockfreq.report.drawing.labels import clip
from blockfreq.report.page.captions import main_location, statement_at
from blockfreq.report.page.packing import Json
from blockfreq.source.files import SourceFiles
from blockfreq.source.ownership import is_library
from blockfreq.support.formatting import printable

SourceLine: TypeAlias = tuple[str, int]  # a full path and a line number

_CONTEXT = 2  # lines shown before and after code
_MAX_GAP = 40  # of lines without code, such as a comment, that is shown inside the function
_MAX_LINKED_FRAMES = 32  # of one instruction; more would be quadratic in the depth of inlining
_LINE_LENGTH = 500
_TAB_WIDTH = 4


class Statement(NamedTuple):
    """The source that stands for a block."""

    line: int | None = None  # its place among the excerpt's lines
    columns: tuple[int, int] | None = None  # in the text as shown, if it shares its line
    caption: str = ""


class SourceExcerpt:
    """The lines of the given instructions, which are listed by block, and those of `remarks`."""

    def __init__(
        self,
        analysis: Analysis,
        instructions: Mapping[int, Sequence[int]],
        remarks: Iterable[Location],
        files: SourceFiles,
    ) -> None:
        function = analysis.function
        self._graph = analysis.graph
        self._last: dict[str, Location] = {}  # by path: the last line that is wanted of it
        self._blocks: dict[SourceLine, dict[int, None]] = {}  # the blocks with code from each line
        self._own_lines: set[SourceLine] = set()  # those that are not inlined into the function

        own = function.read_subprogram()
        own_file = None if own is None else own.file
        self._own_frames = FrameFinder(
            lambda frame: frame.line > 0 and (frame.file == own_file or frame.inlined_at is None)
        )
        self.first_line = None if own is None or not own.line else self._add(start_of(own), 0)
        self._add_instructions(instructions)
        for location in remarks:
            self._add(location, None)

        ir_path = "" if function.module is None else function.module.path
        self._files = {path: files.read(last, ir_path) for path, last in self._last.items()}
        self._places = {line: place for place, line in enumerate(self._choose_lines())}

    @property
    def shown(self) -> list[SourceLine]:
        return list(self._places)

    def has_code(self, line: SourceLine) -> bool:
        return bool(self._blocks.get(line))

    def place(self, location: Location | None) -> int | None:
        """Return the place of a location's own line among those shown."""
        return None if location is None else self._places.get(line_of(location))

    def own_place(self, location: Location | None) -> int | None:
        """Return the place of the innermost frame that is in the function's own file."""
        return self.place(self._own_frames.find(location))

    def statement(self, block: int) -> Statement:
        frame = self._own_frames.find(main_location(self._graph, block))
        place = self.place(frame)
        if frame is None or place is None:
            return Statement()
        text = self._text(line_of(frame))[:_LINE_LENGTH]
        span = statement_at(text, frame.column)
        code = " ".join(text[span].split())
        columns = len(_as_shown(text[: span.start])), len(_as_shown(text[: span.stop]))
        is_shared = len(self._blocks[line_of(frame)]) > 1
        return Statement(place, columns if is_shared else None, code and f"{frame.line}: {code}")

    def files(self) -> list[Json]:
        return [
            {
                "name": printable(os.path.normpath(self._last[path].file)),
                "note": printable(file.note),
                "isLibrary": is_library(self._last[path]),
            }
            for path, file in self._files.items()
        ]

    def lines(self) -> list[Json]:
        file_numbers = {path: number for number, path in enumerate(self._files)}
        return [
            {
                "file": file_numbers[line[0]],
                "number": line[1],
                "text": _as_shown(self._text(line)),
                "blocks": list(self._blocks.get(line, ())),
            }
            for line in self._places
        ]

    def _add_instructions(self, instructions: Mapping[int, Sequence[int]]) -> None:
        graph = self._graph
        calls: dict[int, Location] = {}  # by id: those that have their line by now
        for block, numbers in instructions.items():
            previous = None
            for number in numbers:
                # A phi has the line of its variable's declaration, which is not where it runs.
                location = None if graph.is_phi(number) else graph.location(number)
                if location is None or location is previous:
                    continue
                for frame in islice(inline_frames(location), _MAX_LINKED_FRAMES):
                    self._add(frame, block)
                self._add(self._own_frames.find(location) or location, block)
                previous, call = location, location.inlined_at
                while call is not None and id(call) not in calls:
                    self._add(calls.setdefault(id(call), call), block)
                    call = call.inlined_at

    def _add(self, frame: Location, block: int | None) -> SourceLine | None:
        if not frame.line:
            return None
        path, _ = line = line_of(frame)
        blocks = self._blocks.setdefault(line, {})
        if block is not None:
            blocks[block] = None
            if frame.inlined_at is None:
                self._own_lines.add(line)
        if path not in self._last or frame.line > self._last[path].line:
            self._last[path] = frame
        return line

    def _text(self, line: SourceLine) -> str:
        lines = self._files[line[0]].lines
        return lines[line[1] - 1] if line[1] <= len(lines) else ""

    def _choose_lines(self) -> list[SourceLine]:
        numbers: dict[str, set[int]] = {path: set() for path in self._files}
        for path, number in self._blocks:
            last = min(number + _CONTEXT, len(self._files[path].lines))
            numbers[path].update([number], range(max(1, number - _CONTEXT), last + 1))
        for (path, before), (next_path, after) in pairwise(sorted(self._own_lines)):
            has_text = path == next_path and after <= len(self._files[path].lines)
            if has_text and after - before <= _MAX_GAP:
                numbers[path].update(range(before, after))
        return [(path, number) for path in numbers for number in sorted(numbers[path])]


def line_of(location: Location) -> SourceLine:
    """Return a location's line. Modules may reach one header by different paths."""
    return _full_path(location.directory, location.file), location.line


@lru_cache(maxsize=1024)
def _full_path(directory: str, file: str) -> str:
    return os.path.normpath(os.path.join(directory, file))


def _as_shown(text: str) -> str:
    return clip(text.expandtabs(_TAB_WIDTH), _LINE_LENGTH)
