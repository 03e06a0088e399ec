"""The branches of a function, placed on the user's own source lines.

A library's code is no use to list: it is folded into the line that calls it. Of its branches, only
those are kept that decide where the user's code goes on, such as the test of an iterator's end.
"""

from __future__ import annotations

import os
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from blockfreq.analysis.views import Analysis
from blockfreq.graph.reason import Reason
from blockfreq.ir.debug import Location, Subprogram
from blockfreq.ir.instructions import Op
from blockfreq.support.formatting import format_probability, printable

_NOTABLE_UNWINDING = 0.001  # every call that may throw is a branch, and few are worth a row
_PROJECT_DEPTH = 2  # files of one project share so many leading folders, as in /home/ada


class Way(NamedTuple):
    """The edges from one branch to one block."""

    odds: str
    guessed_odds: str
    text: str


class Branches:
    """`guess` is the same function without its profile, if it has one."""

    def __init__(self, analysis: Analysis, guess: Analysis | None, own: Subprogram | None) -> None:
        self.left_out = 0
        self._analysis = analysis
        self._guess = guess
        self._own = own
        # Unrolling and inlining copy a branch, so those that read alike are counted.
        self._by_line: dict[tuple[str, int], Counter[tuple[Way, ...]]] = {}
        for block in analysis.body.cfg.order().blocks:
            self._add(block)

    def ways(self, file: str, line: int) -> list[Way]:
        ways = []
        for (first, *rest), copies in self._by_line.get((file, line), {}).items():
            times = f", {copies} copies" if copies > 1 else ""
            ways += [first._replace(text=first.text + times), *rest]
        return ways

    def is_library(self, location: Location) -> bool:
        """Tell whether code was inlined from outside the tree that the function itself is in."""
        own = self._own
        if own is None or location.subprogram == own:
            return False
        ours = _folders(own.directory, own.file)[: _PROJECT_DEPTH + 1]
        return _folders(location.directory, location.file)[: len(ours)] != ours

    def _add(self, block: int) -> None:
        analysis, body = self._analysis, self._analysis.body
        edges_by_target: dict[int, list[int]] = {}
        for edge in body.cfg.out_edges(block):
            edges_by_target.setdefault(body.cfg.target[edge], []).append(edge)
        location = body.branch_location(block) if len(edges_by_target) > 1 else None
        if location is None:
            return
        is_call = body.opcode[body.terminator(block)] == Op.INVOKE
        if is_call and analysis.shares[body.cfg.first_edge[block] + 1] < _NOTABLE_UNWINDING:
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
        ways = tuple(
            Way(*self._odds(block, edges), f"-> {target}")
            for target, edges in zip(targets, edges_by_target.values(), strict=True)
        )
        self._by_line.setdefault((branch.file, branch.line), Counter())[ways] += 1

    def _odds(self, block: int, edges: list[int]) -> tuple[str, str]:
        def odds(analysis: Analysis) -> str:
            return format_probability(min(1.0, sum(analysis.shares[edge] for edge in edges)))

        if self._guess is None:
            return odds(self._analysis), ""
        was_reached = self._analysis.probabilities.reason[block] is Reason.PROFILE
        return odds(self._analysis) if was_reached else "-", odds(self._guess)

    def _outside_libraries(self, location: Location) -> Location:
        while location.inlined_at is not None and self.is_library(location):
            location = location.inlined_at
        return location

    def _stays_on_one_line(self, branch: Location, targets: list[int]) -> bool:
        starts = (self._start(branch, target) for target in targets)
        return len({(start.file, start.line) for start in starts if start is not None}) < 2

    def _start(self, branch: Location, block: int) -> Location | None:
        """Return where a block starts: if it can be, as seen from the branch's own function."""
        start = frame = self._analysis.body.block_location(block)
        while frame is not None and frame.subprogram != branch.subprogram:
            frame = frame.inlined_at
        return frame if frame and frame.line else start and self._outside_libraries(start)

    def _describe_target(self, branch: Location, block: int) -> str:
        start = self._start(branch, block)
        if start is None:
            return printable(f"%{self._analysis.body.label(block)}")
        if start.file != branch.file:
            return printable(str(start))
        column = f":{start.column}" if start.line == branch.line and start.column else ""
        return f"line {start.line}{column}"


@lru_cache(maxsize=256)
def _folders(directory: str, file: str) -> list[str]:
    """The first is "" for an absolute path, and "." for any other."""
    path = os.path.normpath(os.path.join(directory, file))
    return (path if os.path.isabs(path) else f"./{path}").split("/")[:-1]
