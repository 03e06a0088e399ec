"""What a whole program asks of a loop: its trips, whether to believe them, and its place.

LLVM takes the way to `exit` or `abort` to be all but impossible. So a loop that has no other way
out, be it in an error handler, gets a million trips or two billion, and would outweigh the whole
program. Such a guess is cut to what LLVM gives an endless loop.
"""

from __future__ import annotations

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.analysis.views import Analysis
from blockfreq.graph.adjacency import NONE
from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location

ENDLESS_TRIPS: Final = 4096.0


def count_trips(analysis: Analysis, runs: vec[float]) -> list[float]:
    """Return, by loop, the runs of its header for each entry; 0 if it is never entered."""
    cfg = analysis.body.cfg
    loops = cfg.loops()
    counts = None if analysis.measurement is None else analysis.measurement.edge_counts
    entries = [0.0] * loops.count
    for source in range(cfg.block_count):
        for edge in range(cfg.first_edge[source], cfg.first_edge[source + 1]):
            loop = loops.innermost[cfg.target[edge]]
            is_header = loop != NONE and loops.header[loop] == cfg.target[edge]
            if is_header and not loops.contains(loop, source):
                # Most loops have a preheader, which spares us the shares of every edge.
                share = 1.0 if cfg.out_degree(source) == 1 else analysis.shares[edge]
                entries[loop] += float(counts[edge]) if counts else runs[source] * share
    return [runs[loops.header[n]] / amount if amount else 0.0 for n, amount in enumerate(entries)]


def cap_guessed_trips(analysis: Analysis, runs: vec[float], trips: list[float]) -> bool:
    """Lower `runs` and `trips` in place, and tell whether any loop had need of it."""
    if analysis.is_measured or max(trips, default=0.0) <= ENDLESS_TRIPS:
        return False
    cfg = analysis.body.cfg
    loops = cfg.loops()
    is_guessed = [True] * loops.count  # every exit is; recorded weights may give any number
    for block in range(cfg.block_count):
        if not analysis.probabilities.reason[block].is_guess:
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


def loop_location(body: Body, loop: i64) -> Location | None:
    """A header often starts with inlined code. The loop is in the frame that holds all of it."""
    loops = body.cfg.loops()
    header = loops.header[loop]
    latches = [b for b in body.cfg.predecessors().of(header) if loops.contains(loop, b)]
    ends = [body.block_location(header), *[body.branch_location(latch) for latch in latches]]
    inside = [body.block_location(block) for block in loops.own_blocks().of(loop)]
    chains = [_outermost_first(place) for place in ends + inside if place is not None]
    if not chains:
        return None
    depth = 0
    while all(len(chain) > depth + 1 and chain[depth] is chains[0][depth] for chain in chains):
        depth += 1
    frames = [chain[depth] for chain in chains[: max(1, len(ends) - ends.count(None))]]
    return min(frames, key=lambda frame: (frame.line == 0, frame.line))


def _outermost_first(location: Location) -> list[Location]:
    chain = [location]
    while (call := chain[-1].inlined_at) is not None:
        chain.append(call)
    return chain[::-1]
