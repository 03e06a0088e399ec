"""The hottest functions, loops, blocks or source lines of a whole program."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, overload

from blockfreq.ir.debug import Location
from blockfreq.ir.demangle import demangle
from blockfreq.program.costs import HotQuery, ModuleCosts, RegionCost
from blockfreq.program.totals import FunctionTotal, Program, solve_program
from blockfreq.source.ownership import is_library
from blockfreq.support.errors import InvalidValueError

if TYPE_CHECKING:
    from blockfreq.profile.perf.times import Times


class Spot(NamedTuple):
    """A function, loop, block or source line, and its part in the whole program."""

    file: str  # of the IR
    function: str  # its symbol; for a line, that of the function in whose text it stands
    block: str | None  # a block's label, or that of a loop's header
    location: Location | None
    runs: float  # calls of a function, or runs of a block, a loop's header or a line
    trips: float | None  # of a loop: runs of its header for each time that it is entered
    instructions: float  # executed in it, with inner loops and inlined calls, but not other calls
    own_instructions: float  # without inner loops, and for a line without inlined calls
    share: float  # its `instructions`, as a part of the program's
    is_estimate: bool
    flags: tuple[str, ...]  # "recursive" or "capped", where a bound stands in for infinity

    @property
    def demangled(self) -> str:
        return demangle(self.function)


class HotSpots(Sequence[Spot]):
    """Spots, hottest first, and what they are parts of."""

    def __init__(
        self,
        spots: list[Spot],
        by: str,
        instructions: float,
        roots: list[str],
        is_sampled: bool,
        warnings: list[str],
    ) -> None:
        self._spots = spots
        self.by = by
        self.instructions = instructions
        self.roots = roots
        self.is_sampled = is_sampled
        self.warnings = warnings
        self.is_machine_code = False  # so that its instructions are not those of IR
        self.times: Times | None = None  # if the amounts are samples of time
        self.outside: list[tuple[str, float]] = []  # then each other binary, with its share
        # Where the user's own code is listed first: each library function, with its share.
        self.library_functions: list[tuple[str, float]] = []

    @property
    def is_time(self) -> bool:
        return self.times is not None

    @overload
    def __getitem__(self, index: int) -> Spot: ...
    @overload
    def __getitem__(self, index: slice) -> list[Spot]: ...
    def __getitem__(self, index: int | slice) -> Spot | list[Spot]:
        return self._spots[index]

    def __iter__(self) -> Iterator[Spot]:
        return iter(self._spots)

    def __len__(self) -> int:
        return len(self._spots)


def rank_spots(
    modules: Sequence[ModuleCosts], query: HotQuery, roots: Sequence[str], is_sampled: bool
) -> HotSpots:
    """Return the hottest regions of a program, once each function's calls are known."""
    program = solve_program([module.summary for module in modules], roots)
    ranked = rank_regions(program, modules, query)
    if query.by == "line" and program.functions and not ranked:
        raise InvalidValueError("the IR has no source lines; compile with -g or -gline-tables-only")
    whole = sum(function.instructions for function in program.functions)
    spots = HotSpots(ranked, query.by, whole, program.roots, is_sampled, program.warnings)
    spots.is_machine_code = any(module.is_machine_code for module in modules)
    spots.library_functions = [
        (each.name, each.instructions / whole)
        for each in program.functions
        if each.instructions and (flags := modules[each.module].is_library) and flags[each.position]
    ]
    return spots


def rank_regions(program: Program, modules: Sequence[ModuleCosts], query: HotQuery) -> list[Spot]:
    """Return the regions of a solved program as spots, hottest first.

    In a captured build, those that ran in the user's own code come before all others.
    """
    puts_own_first = any(module.is_library is not None for module in modules)

    def rank(spot: Spot) -> tuple[bool, float]:
        is_last = puts_own_first and spot.location is not None and is_library(spot.location)
        return bool(spot.instructions) and not is_last, spot.instructions

    whole = sum(function.instructions for function in program.functions)
    spots: Iterable[Spot] = (
        _scale(region, function, modules[function.module].summary.path, whole)
        for function in program.functions
        for region in modules[function.module].regions[function.position]
    )
    if query.by == "line":
        spots = _merge_lines(spots)
    if query.top is None:
        return sorted(spots, key=rank, reverse=True)
    from heapq import nlargest

    return nlargest(query.top, spots, key=rank)


def _scale(region: RegionCost, function: FunctionTotal, file: str, whole: float) -> Spot:
    calls = function.calls if function.is_estimate else 1.0
    return Spot(
        file,
        function.name,
        region.block,
        region.location,
        region.runs * calls,
        region.trips,
        region.instructions * calls,
        region.own_instructions * calls,
        region.instructions * calls / whole if whole else 0.0,
        function.is_estimate,
        function.flags,
    )


def _merge_lines(spots: Iterable[Spot]) -> Iterable[Spot]:
    """Add up each line over the functions that it was inlined or instantiated in."""
    paths: dict[tuple[str, str], str] = {}  # modules may reach one header by different ways
    lines: dict[tuple[str, int], Spot] = {}
    for spot in spots:
        assert spot.location is not None
        file, directory, line = spot.location[:3]
        if (directory, file) not in paths:
            paths[directory, file] = os.path.normpath(os.path.join(directory, file))
        key = (paths[directory, file], line)
        held = lines.get(key)
        source = spot.location.subprogram
        if held is None:
            name = "" if source is None else source.linkage_name or source.name
            lines[key] = spot._replace(function=name or spot.function)
        elif spot.instructions:
            lines[key] = held._replace(
                runs=held.runs + spot.runs,
                instructions=held.instructions + spot.instructions,
                own_instructions=held.own_instructions + spot.own_instructions,
                share=held.share + spot.share,
                is_estimate=held.is_estimate or spot.is_estimate,
                flags=tuple(sorted({*held.flags, *spot.flags})),
            )
    return lines.values()
