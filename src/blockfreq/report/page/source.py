"""The source lines of one function, with their heat, and their links to its blocks.

Only the lines around its code go into the page. Inlined code links both to its own line and to
each call that it was inlined through.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import TypeAlias

from librt import vecs  # spelled so, it does not mark this module for compiling

from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location, inline_frames, start_of
from blockfreq.ir.instructions import Op
from blockfreq.program.lines import weigh_lines
from blockfreq.report.drawing.sketch import Sketch
from blockfreq.report.drawing.wording import clip
from blockfreq.report.page.packing import Json
from blockfreq.source.files import SourceFiles
from blockfreq.support.formatting import printable

_File: TypeAlias = tuple[str, str]  # a directory and a name
_Line: TypeAlias = tuple[_File, int]

_CONTEXT = 2  # lines shown before and after code
_LONGEST_GAP = 40  # of lines without code, such as a comment, that is shown inside the function
_LINE_LENGTH = 300
_TAB_WIDTH = 4


class SourceExcerpt:
    """`instructions` lists, by block, those that the page shows."""

    def __init__(
        self, sketches: Sequence[Sketch], instructions: dict[int, list[int]], files: SourceFiles
    ) -> None:
        function = sketches[0].analysis.function
        self._body = sketches[0].analysis.body
        self._sketches = sketches
        self._blocks: dict[_Line, dict[int, None]] = {}  # the blocks with code from each line

        own = function.read_subprogram()
        self._own_lines: list[_Line] = []  # those that are the function's, and not inlined into it
        furthest: dict[_File, Location] = {}
        if own is not None and own.line:
            start = start_of(own)
            self._own_lines.append(_line_of(start))
            self._blocks[_line_of(start)] = {0: None}
            furthest[own.directory, own.file] = start
        for block, numbers in instructions.items():
            # A phi has the line of its variable's declaration, which is not where it runs.
            locations = (self._body.location(n) for n in numbers if self._body.opcode[n] != Op.PHI)
            for frame in chain.from_iterable(map(_frames, locations)):
                file, number = line = _line_of(frame)
                self._blocks.setdefault(line, {})[block] = None
                if frame.inlined_at is None:
                    self._own_lines.append(line)
                if file not in furthest or number > furthest[file].line:
                    furthest[file] = frame
        ir_path = "" if function.module is None else function.module.path
        self._files = {file: files.read(place, ir_path) for file, place in furthest.items()}
        # Each line's place among those that the page shows.
        self._shown = {line: index for index, line in enumerate(self._choose_lines())}

    def place(self, location: Location | None) -> int | None:
        """Return the place among `lines` of the one that stands for a location."""
        frame = self._own_frame(location)
        return None if frame is None else self._shown[_line_of(frame)]

    def main_place(self, block: int) -> int | None:
        return self.place(_main_location(self._body, block)[0])

    def caption(self, block: int) -> str:
        """Return the number and the code of a block's main line, or "" if there is no text."""
        location, is_call = _main_location(self._body, block)
        frame = self._own_frame(location)
        if frame is None:
            return ""
        text = self._text(_line_of(frame))[:_LINE_LENGTH]
        if is_call:  # so that in `if (x) f();` the two blocks read differently
            text = text[max(0, frame.column - 1) :]
        text = " ".join(text.partition(" // ")[0].split()).removeprefix("} ").removesuffix(" {")
        return f"{frame.line}: {text}" if text else ""

    def files(self) -> list[Json]:
        return [
            {"name": printable(os.path.normpath(name)), "note": printable(file.note)}
            for (_, name), file in self._files.items()
        ]

    def lines(self) -> list[Json]:
        if not self._shown:
            return []
        file_numbers = {file: index for index, file in enumerate(self._files)}
        weighed = [(sketch, self._runs(sketch)) for sketch in self._sketches]
        return [
            {
                "file": file_numbers[line[0]],
                "number": line[1],
                "text": clip(self._text(line).expandtabs(_TAB_WIDTH), _LINE_LENGTH),
                "blocks": list(self._blocks.get(line, ())),
                "heat": [sketch.heat(runs[line]) for sketch, runs in weighed if line in runs],
            }
            for line in self._shown
        ]

    def _own_frame(self, location: Location | None) -> Location | None:
        """Return the innermost frame in the function's own file, and not in a library's header."""
        frames = [frame for frame in _frames(location) if _line_of(frame) in self._shown]
        return next((frame for frame in frames if frame.file == frames[-1].file), None)

    def _runs(self, sketch: Sketch) -> dict[_Line, float]:
        amounts = vecs.vec[float]([float(amount) for amount in sketch.amounts])
        return {_line_of(line.location): line.runs for line in weigh_lines(self._body, amounts)}

    def _text(self, line: _Line) -> str:
        lines = self._files[line[0]].lines
        return lines[line[1] - 1] if line[1] <= len(lines) else ""

    def _choose_lines(self) -> list[_Line]:
        numbers: dict[_File, set[int]] = {file: set() for file in self._files}
        for file, number in self._blocks:
            last = min(number + _CONTEXT, len(self._files[file].lines))
            numbers[file].update([number], range(max(1, number - _CONTEXT), last + 1))
        for (file, before), (next_file, after) in pairwise(sorted(set(self._own_lines))):
            has_text = file == next_file and after <= len(self._files[file].lines)
            if has_text and after - before <= _LONGEST_GAP:
                numbers[file].update(range(before, after))
        return [(file, number) for file in numbers for number in sorted(numbers[file])]


def _frames(location: Location | None) -> Iterator[Location]:
    """Yield a location and the calls that it was inlined through, less those without a line."""
    return (frame for frame in inline_frames(location) if frame.line > 0)


def _line_of(location: Location) -> _Line:
    return (location.directory, location.file), location.line


def _main_location(body: Body, block: int) -> tuple[Location | None, bool]:
    """Return where a block's test, first call or start is, and whether that is a call."""
    if body.cfg.out_degree(block) > 1:
        return body.branch_location(block), body.opcode[body.terminator(block)] == Op.INVOKE
    start = None
    for instruction in body.instructions(block):
        opcode, location = body.opcode[instruction], body.location(instruction)
        if opcode != Op.PHI and location is not None and location.line:
            if opcode == Op.CALL and not body.callee_name(instruction).startswith("llvm."):
                return location, True
            start = start or location
    return start, False
