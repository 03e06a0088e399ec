"""The job behind `hot`, for a profile that measures time."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from blockfreq.analysis.selection import matching_patterns, require_matches
from blockfreq.driver.context import Context
from blockfreq.driver.profiles.programs import require_sampled
from blockfreq.driver.task import ModuleContext
from blockfreq.profile.measurement import Profile
from blockfreq.program.costs import HotQuery
from blockfreq.program.hot import HotSpots
from blockfreq.program.time import FunctionTime, function_time, rank_time, require_lines
from blockfreq.support.errors import InvalidValueError


def find_time_spots(
    context: Context, profile: Profile, query: HotQuery, roots: Sequence[str]
) -> HotSpots:
    """Return where the time went. The inputs may be the program itself, which needs no IR."""
    times = profile.times
    assert times is not None
    if roots:
        context.diagnostics.warn("roots have no effect here, as time was measured")
    for symbol in times.symbols:  # which the IR need not define
        context.diagnostics.patterns_matched |= matching_patterns(symbol.name, query.patterns)
    programs, has_others = context.set_programs_aside()
    context.diagnostics.programs = len(programs)
    for program in programs:
        require_sampled(program, times, profile.path)
    if query.by != "function":
        require_lines(times)
    if has_others:
        modules = context.summarize(partial(_time_task, query))
        return rank_time(times, [function for module in modules for function in module], query)
    if query.by in ("loop", "block"):
        raise InvalidValueError(
            f"{query.by}s are those of the IR; give the sources of {programs[0]} in its place, or "
            "rank by function or line"
        )
    require_matches(query.patterns, context.diagnostics.patterns_matched)
    return rank_time(times, [], query)


def _time_task(query: HotQuery, context: ModuleContext) -> list[FunctionTime]:
    found = (function_time(each, query.by, query.top) for each in context.analyses(every=True))
    return [function for function in found if function is not None]
