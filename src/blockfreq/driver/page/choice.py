"""Which functions go into a page that is one file, and so cannot hold all of a large program."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from blockfreq.driver.page.catalog import Catalog
from blockfreq.support.limits import MAX_PAGE_NAMES

# What a page holds unless the user says otherwise: a few MB, and seconds of work.
_DEFAULT_FUNCTIONS = 1_000
_DEFAULT_BLOCKS = 12_000
_FIRST_OF_EACH = 50  # of the hottest functions and of the linked ones, before any others


def choose_functions(
    catalog: Catalog, matching: Sequence[int], linked: Sequence[int], top: int | None
) -> list[int]:
    """Return those to show in full: the `top` hottest, or else as many as fit.

    If the user has named some, these are the `matching` ones, and then their callers and callees.
    Otherwise the hottest come first, beside those that are `linked` from the overview.
    """
    hottest = matching or range(len(catalog.functions))
    if top is not None and not matching:
        return list(hottest[: top or None])
    if not matching:
        first = [*hottest[:_FIRST_OF_EACH], *linked[:_FIRST_OF_EACH]]
        return sorted(_as_many_as_fit(catalog, [*first, *hottest]))
    named = _as_many_as_fit(catalog, matching) if top is None else matching[: top or None]
    return sorted({*named, *_as_many_as_fit(catalog, _neighbours(catalog, set(named)))})


def choose_listed(catalog: Catalog, chosen: Sequence[int], linked: Sequence[int]) -> list[int]:
    """Return those to list by name, so that no link from a chosen function is dead."""
    hottest = range(min(len(catalog.functions), MAX_PAGE_NAMES))
    return sorted({*chosen, *linked, *_neighbours(catalog, set(chosen)), *hottest})


def _neighbours(catalog: Catalog, functions: set[int]) -> list[int]:
    """Return their callers and callees, those with the most calls first."""
    calls: dict[int, float] = {}
    for caller, callees in enumerate(catalog.calls.callees):
        for callee, count in callees.items():
            if (caller in functions) != (callee in functions):
                other = callee if caller in functions else caller
                calls[other] = calls.get(other, 0.0) + count
    return sorted(calls, key=lambda other: -calls[other])


def _as_many_as_fit(catalog: Catalog, candidates: Iterable[int]) -> list[int]:
    chosen: list[int] = []
    blocks = 0
    for number in dict.fromkeys(candidates):
        if blocks >= _DEFAULT_BLOCKS or len(chosen) == _DEFAULT_FUNCTIONS:
            break
        chosen.append(number)
        blocks += min(catalog.entries[number].blocks, _DEFAULT_BLOCKS // 10)
    return chosen
