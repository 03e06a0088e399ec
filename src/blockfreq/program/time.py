"""Where the time went, by function, loop, block or source line.

Functions and lines come from the program's own symbols and debug information, so they need no IR,
and they cover every sample. Loops and blocks are those of the IR. All amounts are in samples.
"""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from librt.vecs import vec

from blockfreq.analysis.selection import matching_patterns
from blockfreq.analysis.views import Analysis
from blockfreq.ir.debug import Location, inline_frames, start_of
from blockfreq.profile.perf.times import SymbolTime, Times
from blockfreq.program.costs import HotQuery, RegionCost, block_costs, loop_costs
from blockfreq.program.hot import HotSpots, Spot
from blockfreq.program.summary import FunctionSummary, summarize_function
from blockfreq.support.errors import InvalidValueError

_WITHOUT_BLOCKS = "functions that the input lacks, or that have no lines"


class FunctionTime(NamedTuple):
    """What is kept of a function of the IR in which samples fell. It pickles."""

    file: str
    name: str
    location: Location | None
    symbols: list[int]  # its places in `Times.symbols`
    regions: list[RegionCost] | None  # its loops or blocks; None if its time is not on blocks


def function_time(analysis: Analysis, by: str, top: int | None) -> FunctionTime | None:
    """Return a function's time with its hottest regions, or None if it has no samples."""
    measurement, function = analysis.measurement, analysis.function
    if measurement is None or not measurement.timed_symbols or function.module is None:
        return None
    regions: list[RegionCost] | None = None
    if measurement.time is not None:
        graph = analysis.graph
        runs = vec[float]([time / int(graph.size(at)) for at, time in enumerate(measurement.time)])
        regions = block_costs(analysis, runs, top) if by == "block" else []
        if by == "loop":
            regions = loop_costs(analysis, runs, [0.0] * graph.cfg.loops().count, top)
    source = function.read_subprogram()
    location = None if source is None else start_of(source)
    symbols = measurement.timed_symbols
    return FunctionTime(function.module.path, function.name, location, symbols, regions)


def summarize_time(analysis: Analysis, times: Times) -> FunctionSummary:
    """Return a function's summary with its samples as its cost. Each call counts as not made."""
    summary = summarize_function(analysis, 0, vec[float]([0.0] * len(analysis)), False)
    period = sum(symbol.periods.total() for symbol in _symbols_of(analysis, times))
    return summary._replace(instructions=times.in_samples(period), is_capped=False)


def line_times(analysis: Analysis, times: Times) -> list[RegionCost]:
    """Return the samples of each source line in one function."""
    here = os.getcwd()  # to which the paths of spots are relative
    return [
        RegionCost(None, at._replace(directory=here), 0, spot.instructions, spot.own_instructions)
        for spot in line_spots(times, _symbols_of(analysis, times))
        if (at := spot.location) is not None
    ]


def _symbols_of(analysis: Analysis, times: Times) -> list[SymbolTime]:
    measurement = analysis.measurement
    return [times.symbols[index] for index in measurement.timed_symbols] if measurement else []


def rank_time(times: Times, functions: Sequence[FunctionTime], query: HotQuery) -> HotSpots:
    """Return the spots that took most time. Of several copies of a function, the first counts."""
    homes: dict[int, FunctionTime] = {}
    for function in functions:
        if function.symbols[0] not in homes:
            homes |= dict.fromkeys(function.symbols, function)
    chosen = {
        index: symbol
        for index, symbol in enumerate(times.symbols)
        if not query.patterns or matching_patterns(symbol.name, query.patterns)
    }
    outside = Counter[str]()
    for index, symbol in enumerate(times.symbols):
        if symbol.binary not in times.build_ids:
            outside[symbol.binary] += symbol.periods.total()
        elif query.by in ("loop", "block") and (index not in homes or homes[index].regions is None):
            outside[_WITHOUT_BLOCKS] += symbol.periods.total()
    spots: Iterable[Spot]
    if query.by == "function":
        spots = (_symbol_spot(times, symbol, homes.get(at)) for at, symbol in chosen.items())
    elif query.by == "line":
        spots = line_spots(times, chosen.values())
    else:
        owners = (homes[at] for at in chosen if at in homes and homes[at].symbols[0] == at)
        spots = (spot for function in owners for spot in _region_spots(times, function))
    ranked = sorted(spots, key=lambda spot: -spot.share)[: query.top]
    result = HotSpots(ranked, query.by, times.sample_count, [], True, [])
    result.times = times
    result.outside = [(name, period / times.period) for name, period in outside.most_common()]
    return result


def line_spots(times: Times, symbols: Iterable[SymbolTime]) -> list[Spot]:
    """Return a spot for each source line, and one for each function's time that has no line.

    Inlined code counts at its own line, and again at each call on the way out.
    """
    whole, own = Counter[tuple[str, int]](), Counter[tuple[str, int]]()
    places: dict[tuple[str, int], tuple[str, Location]] = {}
    spots = []
    for symbol in symbols:
        without_line = 0
        for location, period in symbol.periods.items():
            frames = {(at.file, at.line): at for at in inline_frames(location) if at.line}
            for key, frame in frames.items():
                places.setdefault(key, (symbol.binary, frame))
                whole[key] += period
            if frames:
                own[next(iter(frames))] += period
            else:
                without_line += period
        if without_line:
            amount = times.in_samples(without_line)
            spots.append(_spot(times, symbol.binary, symbol.name, None, None, amount, amount))
    for key, (binary, frame) in places.items():
        name = frame.subprogram.name if frame.subprogram else ""
        place = _readable(frame._replace(column=0, discriminator=0, inlined_at=None))
        amounts = times.in_samples(whole[key]), times.in_samples(own[key])
        spots.append(_spot(times, binary, name, None, place, *amounts))
    return spots


def require_lines(times: Times) -> None:
    """Raise if no sample has a source line."""
    if not any(any(symbol.periods) for symbol in times.symbols):
        raise InvalidValueError(
            "no sample has a source line; build the program with -g or -gline-tables-only "
            "(rustc: -Cdebuginfo=1), and record it again"
        )


def _symbol_spot(times: Times, symbol: SymbolTime, home: FunctionTime | None) -> Spot:
    amount = times.in_samples(symbol.periods.total())
    sources = [at.subprogram for at in symbol.own_locations if at.subprogram and at.subprogram.line]
    location = _readable(start_of(sources[0])) if sources else None
    if home is None:
        return _spot(times, symbol.binary, symbol.name, None, location, amount, amount)
    return _spot(times, home.file, symbol.name, None, home.location or location, amount, amount)


def _region_spots(times: Times, function: FunctionTime) -> Iterator[Spot]:
    for block, location, _, amount, own_amount, _ in function.regions or ():
        if amount:
            yield _spot(times, function.file, function.name, block, location, amount, own_amount)


def _spot(
    times: Times,
    file: str,
    function: str,
    block: str | None,
    location: Location | None,
    amount: float,
    own_amount: float,
) -> Spot:
    share = amount / times.sample_count
    return Spot(
        file, function, block, location, math.nan, None, amount, own_amount, share, False, ()
    )


def _readable(location: Location) -> Location:
    """Return a location whose path is relative, if its file is below the working directory."""
    path, here = os.path.normpath(location.file), os.path.join(os.getcwd(), "")
    return location._replace(file=path.removeprefix(here))
