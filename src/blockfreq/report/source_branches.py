"""The branches of a function, placed on the user's own source lines.

A library's code is no use to list: it is folded into the line that calls it. Of its branches, only
those are kept that decide where the user's code goes on, such as the test of an iterator's end.
"""

from __future__ import annotations

from collections import Counter
from itertools import islice
from typing import NamedTuple

from blockfreq.analysis.views import Analysis
from blockfreq.graph.reason import Reason
from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location, Subprogram, inline_frames
from blockfreq.ir.inline_tree import FrameFinder
from blockfreq.ir.instructions import Op
from blockfreq.source.ownership import is_library
from blockfreq.support.formatting import format_probability, printable

_NOTABLE_UNWINDING = 0.001  # every call that may throw is a branch, and few are worth a row
_MAX_FRAMES = 64  # of a successor's start, that are searched for the branch's own function


class Successor(NamedTuple):
    """The edges from one branch to one block."""

    probability: str
    guessed_probability: str
    text: str


class Branches:
    """The branches by source line. `guess` is the function without its profile, if it has one."""

    def __init__(self, analysis: Analysis, guess: Analysis | None, own: Subprogram | None) -> None:
        self.left_out = 0
        self._analysis = analysis
        self._guess = guess
        self._own = own
        self._user_frames = FrameFinder(lambda f: f.inlined_at is None or not self.is_library(f))
        # Unrolling and inlining copy a branch, so those that read alike are counted.
        self._by_line: dict[tuple[str, int], Counter[tuple[Successor, ...]]] = {}
        for block in analysis.graph.cfg.order().blocks:
            self._add(block)

    def successors(self, file: str, line: int) -> list[Successor]:
        successors = []
        for (first, *rest), copies in self._by_line.get((file, line), {}).items():
            times = f", {copies} copies" if copies > 1 else ""
            successors += [first._replace(text=first.text + times), *rest]
        return successors

    def is_library(self, location: Location) -> bool:
        """Tell whether code is a library's, in a function that is the user's own."""
        return self._own is not None and is_library(location) and not is_library(self._own)

    def _add(self, block: int) -> None:
        analysis, graph = self._analysis, self._analysis.graph
        edges_by_target: dict[int, list[int]] = {}
        for edge in graph.cfg.out_edges(block):
            edges_by_target.setdefault(graph.cfg.target[edge], []).append(edge)
        location = graph.branch_location(block) if len(edges_by_target) > 1 else None
        if location is None:
            return
        is_call = isinstance(graph, Body) and graph.opcode[graph.terminator(block)] == Op.INVOKE
        if is_call and analysis.shares[graph.cfg.first_edge[block] + 1] < _NOTABLE_UNWINDING:
            return
        branch = self._outside_libraries(location)
        targets = [self._describe_target(branch, target) for target in edges_by_target]
        if branch is not location and self._stays_on_one_line(branch, list(edges_by_target)):
            self.left_out += 1
            return
        why = str((self._guess or analysis).probabilities.reason[block])
        if branch is not location and location.subprogram is not None:
            why += f", in {printable(location.subprogram.name.partition('<')[0])}"
        targets[0] += f"  ({why})" if self._guess is None else f"  (guess: {why})"
        successors = tuple(
            Successor(*self._probabilities(block, edges), f"-> {target}")
            for target, edges in zip(targets, edges_by_target.values(), strict=True)
        )
        self._by_line.setdefault((branch.file, branch.line), Counter())[successors] += 1

    def _probabilities(self, block: int, edges: list[int]) -> tuple[str, str]:
        def spell(analysis: Analysis) -> str:
            return format_probability(min(1.0, sum(analysis.shares[edge] for edge in edges)))

        if self._guess is None:
            return spell(self._analysis), ""
        was_reached = self._analysis.probabilities.reason[block] is Reason.PROFILE
        return spell(self._analysis) if was_reached else "-", spell(self._guess)

    def _outside_libraries(self, location: Location) -> Location:
        return self._user_frames.find(location) or location

    def _stays_on_one_line(self, branch: Location, targets: list[int]) -> bool:
        starts = (self._start(branch, target) for target in targets)
        return len({(start.file, start.line) for start in starts if start is not None}) < 2

    def _start(self, branch: Location, block: int) -> Location | None:
        """Return where a block starts: if it can be, as seen from the branch's own function."""
        start = self._analysis.graph.block_location(block)
        frames = islice(inline_frames(start), _MAX_FRAMES)
        frame = next((frame for frame in frames if frame.subprogram == branch.subprogram), None)
        return frame if frame and frame.line else start and self._outside_libraries(start)

    def _describe_target(self, branch: Location, block: int) -> str:
        start = self._start(branch, block)
        if start is None:
            return printable(f"%{self._analysis.graph.label(block)}")
        if start.file != branch.file:
            return printable(str(start))
        column = f":{start.column}" if start.line == branch.line and start.column else ""
        return f"line {start.line}{column}"
