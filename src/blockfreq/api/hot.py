"""`hot`: where a whole program executes its instructions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from blockfreq.api.arguments import as_modules, as_patterns, checked_options, checked_top
from blockfreq.driver.context import Context
from blockfreq.driver.hot import find_hot_spots
from blockfreq.ir.module import Module
from blockfreq.program import hot as ranking
from blockfreq.program.costs import UNITS, HotQuery
from blockfreq.support.errors import InvalidValueError

if TYPE_CHECKING:
    import pandas

    from blockfreq.profile.measurement import Profile


class HotSpots(ranking.HotSpots):
    """Spots, hottest first. `instructions` is the total of the whole program.

    `roots` are the functions that estimates take to be called once. If `is_sampled`, amounts are
    in samples, and only their ratios have a meaning.
    """

    def __init__(self, result: ranking.HotSpots) -> None:
        vars(self).update(vars(result))

    def to_pandas(self) -> pandas.DataFrame:
        """Return a row per spot, with the columns of `hot --format csv`."""
        from blockfreq.report.pandas import spots_frame

        return spots_frame(self)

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
    options = checked_options(functions, profile, solver, inference)
    if by not in UNITS:
        raise InvalidValueError(f"cannot rank by {by!r}; choose from {', '.join(UNITS)}")
    query = HotQuery(by, checked_top(top) or None, options.patterns)
    context = Context(as_modules(modules), options)
    return HotSpots(find_hot_spots(context, query, as_patterns(roots)))


def to_callgrind(
    modules: Module | Iterable[Module],
    *,
    roots: str | Sequence[str] = (),
    functions: str | Sequence[str] = (),
    profile: Profile | None = None,
    solver: str = "llvm",
    inference: str = "profi",
) -> str:
    """Return the lines, calls and jumps of each function, in callgrind's format.

    The arguments are those of `hot`, and a function's own cost is its `instructions` there.
    """
    from blockfreq.driver.callgrind import export_callgrind

    context = Context(as_modules(modules), checked_options(functions, profile, solver, inference))
    return export_callgrind(context, as_patterns(roots))
