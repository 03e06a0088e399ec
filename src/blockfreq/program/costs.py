"""What is kept of each function on the one pass over a program. Any process can make it.

Scaling a function by its calls keeps the order of its blocks and loops, so only its hottest few
can reach the top of the whole program, and the rest are dropped at once.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

from librt.vecs import vec

from blockfreq.analysis.options import Diagnostics, Options, analyze_module
from blockfreq.analysis.selection import matches
from blockfreq.analysis.views import Analysis
from blockfreq.graph.adjacency import NONE
from blockfreq.ir.debug import Location
from blockfreq.ir.module import Module
from blockfreq.program.lines import start_of, weigh_lines
from blockfreq.program.linkage import ModuleSummary
from blockfreq.program.loops import cap_guessed_trips, count_trips, loop_location
from blockfreq.program.summary import (
    FunctionSummary,
    block_runs,
    recorded_calls,
    summarize_function,
)

UNITS: Final = ("function", "loop", "block", "line")


class HotQuery(NamedTuple):
    by: str = "function"  # one of `UNITS`
    top: int | None = None
    patterns: tuple[str, ...] = ()  # the functions whose pieces are wanted; none means all


class RegionCost(NamedTuple):
    """A function, or a loop, block or line of it, in the unit of its `FunctionSummary`."""

    block: str | None
    location: Location | None
    runs: float
    instructions: float
    own_instructions: float
    trips: float | None = None


class FunctionCosts(NamedTuple):
    module: ModuleSummary | None  # on the first function of each, with `functions` still empty
    outline: FunctionSummary
    pieces: list[RegionCost]


def function_costs(request: HotQuery, is_sampled: bool, analysis: Analysis) -> FunctionCosts:
    function = analysis.function
    calls = recorded_calls(analysis, is_sampled)
    runs = block_runs(analysis, calls)
    trips = count_trips(analysis, runs) if analysis.body.cfg.loops().count else []
    outline = summarize_function(analysis, calls, runs, cap_guessed_trips(analysis, runs, trips))
    module = function.module
    opening = None
    if module is not None and function is module.functions[0]:
        opening = ModuleSummary(module.path, module.source_filename, module.aliases, [])
    if request.patterns and not any(matches(function, pattern) for pattern in request.patterns):
        return FunctionCosts(opening, outline, [])
    if request.by == "function":
        pieces = [_whole(analysis, outline)]
    elif request.by == "loop":
        pieces = _loops(analysis, runs, trips, request.top)
    elif request.by == "block":
        pieces = _blocks(analysis, runs, request.top)
    else:
        pieces = _lines(analysis, runs)
    return FunctionCosts(opening, outline, pieces)


def survey_modules(
    modules: Iterable[Module], request: HotQuery, settings: Options, diagnostics: Diagnostics
) -> Iterator[FunctionCosts]:
    """Every function has its part in the call graph, whatever the patterns in `settings`."""
    for module in modules:
        for analysis in analyze_module(module, settings._replace(patterns=()), diagnostics):
            yield function_costs(request, is_sampled(settings), analysis)


def is_sampled(settings: Options) -> bool:
    return settings.profile is not None and settings.profile.kind == "sample"


def group_surveys(
    surveys: Iterable[FunctionCosts],
) -> tuple[list[ModuleSummary], list[list[list[RegionCost]]]]:
    """Return the modules, and the pieces by module and function."""
    modules: list[ModuleSummary] = []
    pieces: list[list[list[RegionCost]]] = []
    for survey in surveys:
        if survey.module is not None:
            modules.append(survey.module)
            pieces.append([])
        modules[-1].functions.append(survey.outline)
        pieces[-1].append(survey.pieces)
    return modules, pieces


def _whole(analysis: Analysis, outline: FunctionSummary) -> RegionCost:
    source = analysis.function.read_subprogram()
    location = None if source is None else start_of(source)
    calls = 1.0 if outline.calls is None else float(outline.calls)
    return RegionCost(None, location, calls, outline.instructions, outline.instructions)


def _executed(analysis: Analysis, runs: vec[float]) -> list[float]:
    first = analysis.body.first_instruction
    return [runs[block] * float(first[block + 1] - first[block]) for block in range(len(runs))]


def _hottest(amounts: list[float], top: int | None) -> list[int]:
    return sorted(range(len(amounts)), key=amounts.__getitem__, reverse=True)[:top]


def _blocks(analysis: Analysis, runs: vec[float], top: int | None) -> list[RegionCost]:
    body = analysis.body
    executed = _executed(analysis, runs)
    return [
        RegionCost(body.label(b), body.block_location(b), runs[b], executed[b], executed[b])
        for b in _hottest(executed, top)
    ]


def _loops(
    analysis: Analysis, runs: vec[float], trips: list[float], top: int | None
) -> list[RegionCost]:
    body = analysis.body
    loops = body.cfg.loops()
    if loops.count == 0:
        return []
    own = [0.0] * loops.count
    for block, amount in enumerate(_executed(analysis, runs)):
        if loops.innermost[block] != NONE:
            own[loops.innermost[block]] += amount
    whole = list(own)
    for loop in reversed(range(len(own))):
        if loops.parent[loop] != NONE:
            whole[loops.parent[loop]] += whole[loop]
    pieces = []
    for loop in _hottest(whole, top):
        header = loops.header[loop]
        label, location = body.label(header), loop_location(body, loop)
        pieces.append(
            RegionCost(label, location, runs[header], whole[loop], own[loop], trips[loop] or None)
        )
    return pieces


def _lines(analysis: Analysis, runs: vec[float]) -> list[RegionCost]:
    return [
        RegionCost(
            None,
            line.location._replace(column=0, discriminator=0, inlined_at=None),
            line.runs,
            line.instructions,
            line.own_instructions,
        )
        for line in weigh_lines(analysis.body, runs)
    ]
