"""A function's instructions, calls and jumps by source line, as callgrind keeps them.

All is put on lines of the function's own file, so that viewers, which list a function once for
each file, show its whole cost in one row. Code that was inlined from another file counts at its
call, and code without a line at the function's first. O(instructions + edges).
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from librt.vecs import vec

from blockfreq.analysis.views import Analysis
from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location
from blockfreq.ir.inline_tree import FrameFinder
from blockfreq.program.summary import follow_value_profile


class Jump(NamedTuple):
    line: int
    target: int  # a line
    taken: float
    runs: float | None  # of the branch, unless it has only this successor


class LineProfile(NamedTuple):
    """Amounts are in the unit of the function's `FunctionSummary`. Without a file, lines are 0."""

    file: str
    first_line: int
    instructions: dict[int, float]  # by line
    calls: dict[tuple[int, str | int], float]  # by line and callee
    jumps: list[Jump]  # those that leave their line


def profile_lines(analysis: Analysis, runs: vec[float]) -> LineProfile:
    """Return a function's profile, given how often each block runs."""
    graph, source = analysis.graph, analysis.function.read_subprogram()
    file = "" if source is None else os.path.normpath(os.path.join(source.directory, source.file))
    profile = LineProfile(file, source.line if source else 0, defaultdict(float), {}, [])
    own = FrameFinder(lambda at: source is not None and at.line > 0 and at.file == source.file)

    def line_of(location: Location | None) -> int:
        frame = own.find(location)
        return profile.first_line if frame is None else frame.line

    counts = None if analysis.measurement is None else analysis.measurement.edge_counts
    for block, amount in enumerate(runs):
        if not amount:
            continue
        for instruction in graph.instructions(block):
            line = line_of(graph.location(instruction))
            profile.instructions[line] += amount
            for callee, count in _callees(analysis, instruction, amount):
                profile.calls[line, callee] = profile.calls.get((line, callee), 0.0) + count
        line, edges = line_of(graph.branch_location(block)), graph.cfg.out_edges(block)
        for edge in edges:
            target = line_of(graph.block_location(graph.cfg.target[edge]))
            taken = counts[edge] if counts else amount * analysis.shares[edge]
            if taken and target != line:
                profile.jumps.append(Jump(line, target, taken, amount if len(edges) > 1 else None))
    return profile


def _callees(analysis: Analysis, call: int, runs: float) -> Iterable[tuple[str | int, float]]:
    """Return what an instruction calls and how often, by the rules of `summarize_function`."""
    graph, measurement = analysis.graph, analysis.measurement
    name = graph.callee(call)
    if name is None or name.startswith("llvm."):
        return ()
    if name:
        return [(name, runs)]
    if measurement is not None and call in measurement.call_targets:
        return measurement.call_targets[call]
    targets: dict[str | int, float] = {}
    if isinstance(graph, Body):
        follow_value_profile(graph, call, runs, targets)
    return targets.items()
