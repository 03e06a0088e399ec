"""Capping the guessed trip counts of loops, and finding a loop's source location.

LLVM takes an edge to `exit` or `abort` to be all but impossible. So a loop that has no other exit,
even one in an error handler, gets a million trips or two billion, and would outweigh the whole
program. Such a guess is capped at what LLVM gives an infinite loop.
"""

from __future__ import annotations

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.analysis.views import Analysis
from blockfreq.graph.adjacency import NONE
from blockfreq.graph.reason import Reason
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.debug import Location, inline_frames
from blockfreq.ir.inline_tree import InlineTree

ENDLESS_TRIPS: Final = 4096.0


def cap_guessed_trips(analysis: Analysis, runs: vec[float], trips: list[float]) -> bool:
    """Cap guessed `trips` and their `runs` in place, and tell whether any were too high."""
    if analysis.is_measured or max(trips, default=0.0) <= ENDLESS_TRIPS:
        return False
    cfg = analysis.graph.cfg
    loops = cfg.loops()
    is_guessed = [True] * loops.count  # every exit is; recorded weights may give any number
    # Machine code does not say where its probabilities came from, but a profile leaves a count.
    has_profile = analysis.entry_count is not None
    for block in range(cfg.block_count):
        reason = analysis.probabilities.reason[block]
        if not reason.is_guess and (has_profile or reason is not Reason.MACHINE):
            for edge in range(cfg.first_edge[block], cfg.first_edge[block + 1]):
                loop = loops.innermost[block]
                while loop != NONE and not loops.contains(loop, cfg.target[edge]):
                    is_guessed[loop] = False
                    loop = loops.parent[loop]
    scale = [1.0] * loops.count
    for loop in range(loops.count):
        if loops.parent[loop] != NONE:
            scale[loop] = scale[loops.parent[loop]]
        if is_guessed[loop] and trips[loop] > ENDLESS_TRIPS:
            scale[loop] *= ENDLESS_TRIPS / trips[loop]
            trips[loop] = ENDLESS_TRIPS
    for block in range(cfg.block_count):
        if loops.innermost[block] != NONE:
            runs[block] *= scale[loops.innermost[block]]
    return min(scale) < 1.0


def loop_location(graph: BlockGraph, loop: i64, calls: InlineTree) -> Location | None:
    """Return a loop's line in the frame that holds all of it, as a header may begin inlined."""
    loops = graph.cfg.loops()
    header = loops.header[loop]
    latches = [b for b in graph.cfg.predecessors().of(header) if loops.contains(loop, b)]
    ends = [graph.block_location(header), *[graph.branch_location(latch) for latch in latches]]
    inside = [graph.block_location(block) for block in loops.own_blocks().of(loop)]
    places = [place for place in ends + inside if place is not None]
    if not places:
        return None
    call = calls.common_call(places)
    frames = [_frame_in(call, place) for place in places[: max(1, len(ends) - ends.count(None))]]
    return min(frames, key=lambda frame: (frame.line == 0, frame.line))


def _frame_in(call: Location | None, location: Location) -> Location:
    return next(frame for frame in inline_frames(location) if frame.inlined_at is call)
