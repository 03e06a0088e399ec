"""Finding the branch that a lost hint was meant for, in the IR that the profile counts.

For a source, hints are seen in the front end's IR and counts some passes later. By then a branch
may have been inlined, and inverted with its ways swapped. It keeps its source position, though,
and its ways keep their names or some of their code.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from blockfreq.analysis.views import Analysis
from blockfreq.audit.check.lost_hints import LostHint
from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location, inline_frames
from blockfreq.ir.module import Function
from blockfreq.program.lines import weigh_lines
from blockfreq.program.summary import block_runs

_INLINED_SUFFIX = re.compile(r"(\.i\d*)+$")


class HintBranchMap:
    def __init__(self, hints: Iterable[LostHint]) -> None:
        self._hints: dict[object, list[LostHint]] = defaultdict(list)
        self._by_function: dict[Function, list[LostHint]] = defaultdict(list)
        self._line_runs: dict[tuple[str, int], float] = {}
        self._runs: Counter[LostHint] = Counter()
        self.guessed: dict[LostHint, float] = {}  # LLVM's probability for the expected way
        for hint in hints:
            self._by_function[hint.function].append(hint)
            if hint.expected_slot is not None:
                block = hint.body.block_of(hint.instruction)
                self._hints[_key(hint.function, hint.body, block)].append(hint)

    def note_guesses(self, guess: Analysis) -> None:
        cfg = guess.body.cfg
        for block in range(cfg.block_count if self._hints else 0):
            if (found := self.find(guess.function, guess.body, block)) is not None:
                hint, slot = found
                self.guessed.setdefault(hint, guess.shares[cfg.first_edge[block] + slot])

    def count(self, analysis: Analysis) -> None:
        """Take note of how often the hints ran in one measured function."""
        function, body, runs = analysis.function, analysis.body, block_runs(analysis, None)
        if function in self._by_function:
            for hint in self._by_function[function]:
                self._runs[hint] += int(runs[hint.body.block_of(hint.instruction)])
        elif self._by_function and function.module and function.module.origin:
            for block in range(body.cfg.block_count):
                if (found := self.find(function, body, block)) is not None:
                    self._runs[found[0]] += int(runs[block])
            for line in weigh_lines(body, runs):
                key = line.location.file, line.location.line
                self._line_runs[key] = self._line_runs.get(key, 0.0) + line.runs

    def runs(self, hint: LostHint) -> float | None:
        """Return the measured runs of its test, or failing that of its line."""
        if hint in self._runs:
            return self._runs[hint]
        at = hint.location
        return None if at is None else self._line_runs.get((at.file, at.line))

    def find(self, function: Function, body: Body, block: int) -> tuple[LostHint, int] | None:
        """Return the hint that was meant for a block's branch, and the slot that it expects."""
        if not self._hints or body.cfg.out_degree(block) != 2:
            return None
        for hint in self._hints.get(_key(function, body, block), ()):
            assert hint.expected_slot is not None
            if hint.function is function:
                return hint, hint.expected_slot
            first, second = _ways(hint.body, hint.body.block_of(hint.instruction))
            now_first, now_second = _ways(body, block)
            kept = len(first & now_first) + len(second & now_second)
            swapped = len(first & now_second) + len(second & now_first)
            if kept != swapped:
                return hint, hint.expected_slot ^ (swapped > kept)
        return None


def _key(function: Function, body: Body, block: int) -> object:
    if function.module is not None and function.module.origin is None:
        return function.name, block
    location = body.location(body.terminator(block))
    return (function.name, body.label(block)) if location is None else _position(location)


def _ways(body: Body, block: int) -> list[set[object]]:
    """Return what each successor can be known by: its name, and where its code comes from."""
    ways = []
    for way in body.cfg.successors.of(block):
        marks: set[object] = {_INLINED_SUFFIX.sub("", body.label(way))}
        for instruction in body.instructions(way):
            marks.update(map(_position, inline_frames(body.location(instruction))))
        ways.append(marks)
    return ways


def _position(location: Location) -> tuple[str, int, int]:
    return location.file, location.line, location.column
