"""Counts that look like data but rest on one of LLVM's stand-ins.

Each is found by solving again without it. The exact solver knows no cap of 4096 trips and no
integer floor of 1, and it takes a weight of 0 at its word, so it can also close the ways that
LLVM only guesses to be rare. Where the answer then moves, the stand-in decided it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from blockfreq.analysis.views import Analysis
from blockfreq.audit.check.context import Check, CheckContext
from blockfreq.audit.finding import Finding
from blockfreq.frequency.frequencies import Flag
from blockfreq.graph.adjacency import NONE
from blockfreq.graph.reason import Reason
from blockfreq.support.formatting import format_amount

_RARE_WAYS = {
    Reason.NORETURN: "a call that never returns",
    Reason.UNWIND: "exception handling",
    Reason.UNREACHABLE: "`unreachable`",
    Reason.COLD: "a cold call",
}
_LONG_TRIPS = 100
_TELLING_RATIO = 1.25
_STARVED_SHARE = 2**-30  # a way with more than this has not come to 1 in 2**31 by rounding


class _Cycle(NamedTuple):
    header: int
    blocks: set[int]


def _inspect(context: CheckContext) -> Iterator[Finding]:
    run = context.measurement
    is_measured = run is not None and run.block_counts is not None  # which replace the stand-ins
    if is_measured or context.guess.entry_count == 0:
        return
    has_data = any(map(context.is_recorded, range(context.cfg.block_count)))
    flags = context.guess.frequencies.flags
    if has_data or any(flag & Flag.CAPPED for flag in flags):
        yield from _endless_loops(context)
    if has_data:
        yield from _guessed_exits(context)
        yield from _overruled_exits(context)
    if has_data or context.guess.entry_count:
        yield from _clamped(context)


def _endless_loops(context: CheckContext) -> Iterator[Finding]:
    cfg, exact = context.cfg, context.exact
    llvm_flags, loops = context.guess.frequencies.flags, cfg.loops()
    headers = set(loops.header)
    seen: set[int] = set()
    for header in cfg.order().blocks:
        if header in seen or not exact.frequencies.freq[header]:
            continue
        if exact.frequencies.flags[header] & Flag.INFINITE:
            blocks = _reached_from(exact, header)
            ways_out = any(way not in blocks for b in blocks for way in cfg.successors.of(b))
            cause = "has weight 0 on every way out" if ways_out else "has no way out"
            remedy = "Profile a run that leaves it" if ways_out else "Read its counts as ratios"
        elif llvm_flags[header] & Flag.CAPPED and header in headers:
            blocks = set(loops.blocks(loops.innermost[header]))
            trips = exact.trip_counter().of_cycle(header, blocks)
            if not 2**31 < trips < math.inf:  # the flag is that of an endless cycle around it
                continue
            cause = f"makes {format_amount(trips)} trips by its weights, which is past LLVM's range"
            remedy = "Use --solver exact"
        else:
            continue
        seen |= blocks
        runs = context.guess.frequencies.freq[header]
        message = (
            f"The loop at {context.label(header)} {cause}. LLVM says that it runs "
            f"{format_amount(runs)} times per call, which is a stand-in for infinity and no "
            f"count. {remedy}."
        )
        first = context.body.first_instruction[header]
        yield context.finding("endless-loop", first, message, context.in_all(runs))


def _reached_from(analysis: Analysis, start: int) -> set[int]:
    cfg = analysis.graph.cfg
    reached, pending = {start}, [start]
    while pending:
        for edge in cfg.out_edges(pending.pop()):
            if analysis.shares[edge] and cfg.target[edge] not in reached:
                reached.add(cfg.target[edge])
                pending.append(cfg.target[edge])
    return reached


def _guessed_exits(context: CheckContext) -> Iterator[Finding]:
    cfg, guessed = context.cfg, context.exact
    rare_edges = {block: _rare_edges(context, block) for block in cfg.order().blocks}
    rare_edges = {block: edges for block, edges in rare_edges.items() if edges}
    if not rare_edges:
        return
    closed = context.solve_with(
        {
            block: [0.0 if edge in rare else guessed.shares[edge] for edge in cfg.out_edges(block)]
            for block, rare in rare_edges.items()
        }
    )

    def leak(block: int) -> float:
        return guessed.frequencies.freq[block] * sum(guessed.shares[e] for e in rare_edges[block])

    blamed: set[int] = set()
    for cycle in _cycles_that_grow(context, closed):
        trips, free_trips = (each.trip_counter().of_cycle(*cycle) for each in (guessed, closed))
        is_limited = trips >= _LONG_TRIPS and free_trips > _TELLING_RATIO * trips
        holders = [block for block in sorted(cycle.blocks) if block in rare_edges]
        if is_limited and holders and any(map(context.is_recorded, cycle.blocks)):
            holder = max(holders, key=leak)
            if holder not in blamed:
                blamed.add(holder)
                edge = rare_edges[holder][0]
                yield _describe_exit(context, cycle.header, holder, edge, trips, free_trips)


def _rare_edges(context: CheckContext, block: int) -> list[int]:
    """Return the edges of a block in a cycle that a rule has made rare, less those into loops."""
    if context.reason[block] not in _RARE_WAYS:
        return []
    cfg, shares = context.cfg, context.exact.shares
    component, loops = cfg.components().component, cfg.loops()
    edges = cfg.out_edges(block)
    if all(component[cfg.target[edge]] != component[block] for edge in edges):
        return []

    def enters_loop(target: int) -> bool:
        loop = loops.innermost[target]
        return loop != NONE and not loops.contains(loop, block)

    usual = max(shares[edge] for edge in edges)
    return [e for e in edges if shares[e] < usual / 10 and not enters_loop(cfg.target[e])]


def _cycles_that_grow(context: CheckContext, closed: Analysis) -> Iterator[_Cycle]:
    """Yield the loops and the irreducible cycles whose counts depend on the rare ways."""
    loops, components = context.cfg.loops(), context.cfg.components()

    def moves(header: int) -> bool:
        before, after = context.exact.frequencies.freq[header], closed.frequencies.freq[header]
        return not math.isclose(before, after, rel_tol=0.1)

    for loop in range(loops.count):
        if moves(loops.header[loop]):
            yield _Cycle(loops.header[loop], set(loops.blocks(loop)))
    for header in filter(moves, context.guess.frequencies.cycle_headers):
        yield _Cycle(header, set(components.members.of(components.component[header])))


def _describe_exit(
    context: CheckContext, header: int, holder: int, edge: int, trips: float, free_trips: float
) -> Finding:
    by_data = "never ends" if math.isinf(free_trips) else f"makes {format_amount(free_trips)}"
    message = (
        f"The loop at {context.label(header)} makes {format_amount(trips)} trips only because LLVM "
        f"guesses that {context.label(holder)} goes to {_RARE_WAYS[context.reason[holder]]} "
        f"({context.label(context.cfg.target[edge])}) once in "
        f"{format_amount(1 / context.exact.shares[edge])} times; by its measured weights "
        f"it {by_data}. Give {context.label(holder)} weights."
    )
    return context.finding_at_end("guessed-exit", holder, message, context.runs(header))


def _overruled_exits(context: CheckContext) -> Iterator[Finding]:
    """LLVM gives a way to `unreachable` one chance in 2**31, even if a run has weighed it."""
    cfg, prob, shares = context.cfg, context.guess.probabilities.prob, context.exact.shares
    loops = cfg.loops()
    for block in cfg.order().blocks:
        loop = loops.innermost[block]
        starved = [e for e in cfg.out_edges(block) if prob[e] == 1 and shares[e] > _STARVED_SHARE]
        if loop == NONE or not starved or not context.is_recorded(block):
            continue
        header = loops.header[loop]
        believed = context.guess.frequencies.freq[header]
        measured = context.exact.frequencies.freq[header]
        if believed > _TELLING_RATIO * measured > 0:
            message = (
                f"LLVM says that the loop at {context.label(header)} runs "
                f"{format_amount(believed)} times per call, because it puts a stand-in for the "
                "weight of the way from "
                f"{context.label(block)} to `unreachable` ({context.label(cfg.target[starved[0]])})"
                f"; by its measured weights it runs {format_amount(measured)} times. Use "
                "--solver exact, and mark the call that ends that way `noreturn`."
            )
            yield context.finding_at_end("guessed-exit", block, message, context.runs(header))


def _clamped(context: CheckContext) -> Iterator[Finding]:
    """LLVM fits a function's frequencies into 54 bits, and raises to 1 whatever falls below."""
    frequencies = context.guess.frequencies
    clamped = [
        block
        for block in context.cfg.order().blocks
        if frequencies.flags[block] & (Flag.CLAMPED | Flag.CAPPED) == Flag.CLAMPED
    ]
    if not clamped:  # or they are inside a capped loop, which has its own finding
        return
    is_entry_clamped = clamped[0] == 0

    def by_integers(block: int) -> float:
        return context.in_all(int(frequencies.integer[block]) / int(frequencies.integer[0]))

    def error(block: int) -> float:
        low, high = context.runs(block), by_integers(block)
        if is_entry_clamped:  # which makes the other counts too low, and not too high
            low, high = high, low
        return high - low if 0 < _TELLING_RATIO * low < high < math.inf else 0.0

    # Every count is a ratio to the entry's integer, so a clamped entry spoils them all.
    victim = max(range(context.cfg.block_count) if is_entry_clamped else clamped, key=error)
    if error(victim) >= 1:
        holder = 0 if is_entry_clamped else victim
        message = (
            f"The frequencies span more than 54 bits, so LLVM raises that of "
            f"{context.label(holder)} to the stand-in 1, and counts "
            f"{format_amount(by_integers(victim))} for {context.label(victim)} where the weights "
            f"give {format_amount(context.runs(victim))}. Use --solver exact for true counts."
        )
        yield context.finding_at_end("clamped-frequency", holder, message, error(victim))


CHECK = Check(
    {
        "endless-loop": "a loop's count is LLVM's stand-in for infinity",
        "guessed-exit": "a guessed way out, and not the data, limits a long measured loop",
        "clamped-frequency": "counts rest on a frequency that LLVM raised to 1",
    },
    _inspect,
)
