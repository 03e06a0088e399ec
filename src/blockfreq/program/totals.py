"""How often each function of a whole program is called, and how many instructions it runs.

A function with a recorded count keeps it. The rest are estimated, after Wu and Larus ("Static
branch frequency and program profile analysis", 1994):

1. Calls are bound to definitions across modules (linkage.py). An edge's gain is calls per call.
2. Each root is called once, and what counted functions call is injected beside that.
3. Calls through pointers follow a value profile. With none, they are spread over the functions
   that nothing calls by name. Such a function is also called once, if it is not exported or if
   `main` takes its address.
4. The flow is solved, and recursion that makes it diverge is bounded (recursion.py).

Time is linear in the calls, besides the elimination of small cycles. Known flaws: the error of each
guessed trip count multiplies down a chain of calls, and a library's calls of a callback are unseen.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from blockfreq.analysis.selection import matches_symbol
from blockfreq.ir.module import LOCAL_LINKAGES
from blockfreq.program.call_graph import CallGraph
from blockfreq.program.linkage import EXPORTED, Linkage, ModuleSummary
from blockfreq.program.recursion import MAX_CALLS
from blockfreq.program.summary import FunctionSummary
from blockfreq.support.errors import NotFoundError


class FunctionTotal(NamedTuple):
    """One definition's part in the whole program."""

    module: int  # its module's place among the inputs
    position: int  # its place in `Module.functions`
    name: str
    calls: float
    instructions: float  # executed in its own body, over all those calls
    is_estimate: bool
    flags: tuple[str, ...]  # "recursive" or "capped", where a bound replaces infinity


class Program(NamedTuple):
    functions: list[FunctionTotal]  # hottest first, without the copies that a linker would drop
    roots: list[str]  # the functions that estimates take to be called once
    warnings: list[str]


def solve_program(
    modules: Sequence[ModuleSummary[FunctionSummary]], roots: Sequence[str] = ()
) -> Program:
    """Return the calls and instructions of each function of a program.

    `roots` are names or globs. The default is `main`, or else every exported function.
    """
    linkage = Linkage(modules)
    graph = CallGraph(linkage)
    starts = _find_roots(linkage, roots) if roots else _default_roots(linkage)
    estimates, is_bounded = graph.solve(starts, with_callbacks=not roots)
    places = [place for module in modules for place in range(len(module.functions))]
    totals = []
    for number, function in enumerate(linkage.functions):
        if not linkage.prevails(number):
            continue
        is_estimate = function.calls is None
        calls = estimates[number] if function.calls is None else function.calls
        flags = ("recursive",) * is_bounded[number]
        flags += ("capped",) * (function.is_capped or calls == MAX_CALLS)
        instructions = function.instructions * (calls if is_estimate else 1)
        home, place = linkage.home[number], places[number]
        totals.append(
            FunctionTotal(home, place, function.name, calls, instructions, is_estimate, flags)
        )
    totals.sort(key=lambda total: -total.instructions)
    names = [linkage.functions[n].name for n in starts if linkage.functions[n].calls is None]
    warnings = _describe_clashes(linkage.clashes)
    if roots and not names:
        warnings.append("roots have no effect here, as their calls were counted")
    return Program(totals, names, warnings)


def _find_roots(linkage: Linkage[FunctionSummary], patterns: Sequence[str]) -> list[int]:
    names = linkage.kept_names()
    roots: set[int] = set()
    for pattern in patterns:
        found = {number for name, number in names if matches_symbol(name, pattern)}
        if not found:
            raise NotFoundError(f"the root {pattern!r} is no function that the input defines")
        roots |= found
    return sorted(roots)


def _default_roots(linkage: Linkage[FunctionSummary]) -> list[int]:
    kept = {n: function for n, function in enumerate(linkage.functions) if linkage.prevails(n)}
    exported = [n for n, function in kept.items() if function.linkage not in LOCAL_LINKAGES]
    mains = [n for n in exported if kept[n].name == "main"]
    if mains or any(function.calls for function in kept.values()):
        return mains
    return [n for n in exported if kept[n].linkage in EXPORTED]


def _describe_clashes(names: list[str]) -> list[str]:
    distinct = list(dict.fromkeys(names))
    if not distinct:
        return []
    others = f" and {len(distinct) - 1:,} more" if len(distinct) > 1 else ""
    return [
        f"several modules define {distinct[0]}{others}, so the inputs are not one program; "
        "each definition is listed, and calls from elsewhere go to the first"
    ]
