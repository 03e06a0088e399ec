"""The hottest functions, loops, blocks or source lines of a whole program."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple, overload

from blockfreq.analysis.options import Diagnostics, checked_settings
from blockfreq.analysis.selection import as_modules, as_patterns, matches_symbol
from blockfreq.ir.debug import Location
from blockfreq.ir.demangle import demangle
from blockfreq.ir.module import Module
from blockfreq.program.costs import (
    UNITS,
    FunctionCosts,
    HotQuery,
    RegionCost,
    group_surveys,
    is_sampled,
    survey_modules,
)
from blockfreq.program.totals import FunctionTotal, solve_program
from blockfreq.support.errors import InvalidValueError, NotFoundError

if TYPE_CHECKING:
    import pandas

    from blockfreq.profile.measurement import Profile

_HEAT = attrgetter("instructions")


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
    """Spots, hottest first. `instructions` is the total of the whole program.

    `roots` are the functions that estimates take to be called once. If `is_sampled`, amounts are
    in samples, and only their ratios have a meaning.
    """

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

    def to_pandas(self) -> pandas.DataFrame:
        """Return a row per spot, with the columns of `hot --format csv`."""
        from blockfreq.report.pandas import spots_frame

        return spots_frame(self)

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

    def __repr__(self) -> str:
        from blockfreq.report.hot import summarize_spots

        return summarize_spots(self)


def hot(
    modules: Module | Iterable[Module],
    *,
    by: str = "function",
    top: int | None = None,
    roots: str | Sequence[str] = (),
    functions: str | Sequence[str] = (),
    profile: Profile | None = None,
    solver: str = "llvm",
    inference: str = "profi",
) -> HotSpots:
    """Rank each "function", "loop", "block" or "line" by the IR instructions executed in it.

    Counts come from `profile`, or else from the IR's entry counts. Without them, calls are
    estimated from one call of each of `roots`: by default `main`, or else the exported functions.
    `functions` keeps only the spots inside those functions. Both take names or globs.
    """
    settings = checked_settings((), profile, solver, inference)
    if by not in UNITS:
        raise InvalidValueError(f"cannot rank by {by!r}; choose from {', '.join(UNITS)}")
    if top is not None and not (isinstance(top, int) and top >= 0):
        raise InvalidValueError(f"top must be a count, or 0 or None for all, not {top!r}")
    request = HotQuery(by, top or None, as_patterns(functions))
    diagnostics = Diagnostics()
    surveys = survey_modules(as_modules(modules), request, settings, diagnostics)
    spots = rank_spots(surveys, request, as_patterns(roots), is_sampled(settings))
    spots.warnings += diagnostics.warnings
    if diagnostics.no_match_advice and not diagnostics.profile_matches["matched"]:
        spots.warnings.append(diagnostics.no_match_advice)
    return spots


def rank_spots(
    surveys: Iterable[FunctionCosts], request: HotQuery, roots: Sequence[str], is_sampled: bool
) -> HotSpots:
    modules, pieces = group_surveys(surveys)
    program = solve_program(modules, roots)
    for pattern in request.patterns:
        if not any(matches_symbol(function.name, pattern) for function in program.functions):
            raise NotFoundError(f"no function that the input defines matches {pattern!r}")
    whole = sum(function.instructions for function in program.functions)
    spots: Iterable[Spot] = (
        _scale(piece, function, modules[function.module].path, whole)
        for function in program.functions
        for piece in pieces[function.module][function.position]
    )
    if request.by == "line":
        spots = _merge_lines(spots)
    if request.top is None:
        ranked = sorted(spots, key=_HEAT, reverse=True)
    else:
        from heapq import nlargest

        ranked = nlargest(request.top, spots, key=_HEAT)
    if request.by == "line" and program.functions and not ranked:
        raise InvalidValueError("the IR has no source lines; compile with -g or -gline-tables-only")
    return HotSpots(ranked, request.by, whole, program.roots, is_sampled, program.warnings)


def _scale(piece: RegionCost, function: FunctionTotal, file: str, whole: float) -> Spot:
    calls = function.calls if function.is_estimate else 1.0
    return Spot(
        file,
        function.name,
        piece.block,
        piece.location,
        piece.runs * calls,
        piece.trips,
        piece.instructions * calls,
        piece.own_instructions * calls,
        piece.instructions * calls / whole if whole else 0.0,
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
