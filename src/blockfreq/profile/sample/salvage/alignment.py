"""Lining up a function's calls with those in its stale record, and moving all else along.

This matches LLVM 22's LongestCommonSequence.h, and `matchNonCallsiteLocs` in
SampleProfileMatcher.cpp.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from blockfreq.profile.sample.records import offset_of, site_at
from blockfreq.support.limits import MAX_SALVAGE_EDITS

Anchor: TypeAlias = tuple[int, str]  # a call's site, and the key of what it calls


def align(
    ours: Sequence[Anchor], theirs: Sequence[Anchor], is_same: Callable[[str, str], bool]
) -> dict[int, int]:
    """Return a longest common subsequence, from our sites to theirs. O((n + m) * edits).

    Myers, "An O(ND) difference algorithm and its variations", 1986. Of several such subsequences
    it finds the one that LLVM does. Past `MAX_SALVAGE_EDITS`, nothing is matched.
    """
    if not ours or not theirs:
        return {}
    # `rounds[d][i]` is a path with d edits, of which i leave out one of ours. It holds where in
    # `ours` its last run of matches starts and ends, and which path of the round before it extends.
    rounds: list[list[tuple[int, int, int]]] = []
    for edits in range(MAX_SALVAGE_EDITS + 1):
        before = rounds[-1] if rounds else [(0, 0, 0)]
        rounds.append([])
        for skipped in range(edits + 1):
            skips_theirs = skipped == 0 or (
                skipped < edits and before[skipped - 1][1] < before[skipped][1]
            )
            parent = skipped if skips_theirs else skipped - 1
            start = end = before[parent][1] + (not skips_theirs)
            lead = 2 * skipped - edits  # of our position over theirs
            while (
                end < len(ours)
                and end - lead < len(theirs)
                and is_same(ours[end][1], theirs[end - lead][1])
            ):
                end += 1
            rounds[-1].append((start, end, parent))
            if end >= len(ours) and end - lead >= len(theirs):
                return {ours[x][0]: theirs[y][0] for x, y in _trace_back(rounds)}
    return {}


def _trace_back(rounds: list[list[tuple[int, int, int]]]) -> list[tuple[int, int]]:
    pairs = []
    skipped = len(rounds[-1]) - 1
    for edits in reversed(range(len(rounds))):
        start, end, parent = rounds[edits][skipped]
        pairs += [(x, x - (2 * skipped - edits)) for x in range(start, end)]
        skipped = parent
    return pairs


def map_locations(sites: Sequence[int], aligned: dict[int, int]) -> dict[int, int]:
    """Return where the record has each of the IR's sites, if elsewhere. They are in source order.

    A site moves as far as the aligned call before it. In the later half of the sites between two
    such calls, one that has not moved yet goes with the call after it.
    """
    moves: dict[int, int] = {}

    def move(site: int, distance: int) -> None:
        if distance:
            moves.setdefault(site, site_at((offset_of(site) + distance) % 2**32, site >> 32))

    distance = 0
    between: list[int] = []
    for site in sites:
        if site not in aligned:
            move(site, distance)
            between.append(site)
            continue
        if aligned[site] != site:
            moves[site] = aligned[site]
        distance = offset_of(aligned[site]) - offset_of(site)
        for earlier in between[(len(between) + 1) // 2 :]:
            move(earlier, distance)
        between = []
    return moves
