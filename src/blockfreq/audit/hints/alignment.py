"""Pairing the sites in a function with the tokens that they were made from.

A site's location names one token, unless it comes from a macro's body: all of that has the location
of the macro's use. There we pair in order, but only if both sides have equally many, since clang
emits nothing for a test that it can decide itself.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from blockfreq.audit.hints.sites import Site


def align(
    choices: Iterable[tuple[Site, set[int]]], order: Callable[[int], int]
) -> Iterator[tuple[Site, list[int]]]:
    """Yield each site with its token, or with all that it may be. Sites come in file order."""
    choices = list(choices)
    taken = {(site.front, *tokens) for site, tokens in choices if len(tokens) == 1}
    groups: dict[tuple[object, ...], list[Site]] = defaultdict(list)
    left: dict[tuple[object, ...], list[int]] = {}
    for site, tokens in choices:
        if len(tokens) < 2:
            yield site, list(tokens)
            continue
        free = sorted({t for t in tokens if (site.front, t) not in taken} or tokens, key=order)
        key = site.front, *free
        groups[key].append(site)
        left[key] = free
    for key, sites in groups.items():
        is_even = len(sites) == len(left[key])
        for number, site in enumerate(sites):
            yield site, [left[key][number]] if is_even else left[key]
