"""Finding one function in a whole program."""

from __future__ import annotations

from typing import NamedTuple

from blockfreq.analysis.views import Analysis
from blockfreq.driver.context import Context
from blockfreq.driver.task import ModuleContext
from blockfreq.program.linkage import ModuleSummary, prevailing, summarize_module
from blockfreq.support.errors import InvalidValueError, NotFoundError

_MAX_CANDIDATES = 5  # that an error names


class _Candidate(NamedTuple):
    name: str
    linkage: str
    calls: int | None
    analysis: Analysis


def sole_analysis(context: Context) -> Analysis:
    """Return that of the one function that the options choose, or raise if there are several."""
    candidates = prevailing(context.summarize(_candidates, is_local=True))
    context.conclude()
    if not candidates:
        raise NotFoundError("the input defines no function")
    if len(candidates) > 1:
        names = ", ".join(candidate.name for candidate in candidates[:_MAX_CANDIDATES])
        more = ", ..." if len(candidates) > _MAX_CANDIDATES else ""
        raise InvalidValueError(
            f"this takes one function, not {len(candidates):,} ({names}{more}); "
            "choose it with --function, and name only the file that defines it"
        )
    return candidates[0].analysis


def _candidates(context: ModuleContext) -> ModuleSummary[_Candidate]:
    found = (_Candidate(a.name, a.function.linkage, a.entry_count, a) for a in context.analyses())
    return summarize_module(context.module, found)
