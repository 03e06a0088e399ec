"""Holding a change to the profile as it was before any pass.

The rules compare a pass's output with its input. Where earlier passes have made the input wrong, a
change may as well bring it nearer the truth, and is then no fault. So each changed effect is looked
up in the first version of its function, by its source location and its chain of inlined calls.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from blockfreq.audit.compare.changes import Change, Comparison
from blockfreq.audit.compare.sites import (
    BRANCH,
    CALL,
    RETURN,
    Site,
    branch_of,
    outcome_runs,
    total_runs,
)
from blockfreq.audit.compare.versions import Version
from blockfreq.ir.debug import inline_frames

# A caller that makes this share of a function's entries has that function's weights for its own.
_SOLE_CALLER = 0.99
# A function's average is often this far off for one caller, so a smaller change may be a gain.
_CONTEXT_FACTOR = 1.25

_Path = tuple[tuple[int, int], ...]  # lines and columns, from the outermost call inwards


class _Original(NamedTuple):
    """What a site was in the first version."""

    sites: list[Site]  # with runs per entry of the later function; none if it cannot be found
    is_average: bool  # its weights were measured over other callers too


class FirstProfile:
    """One comparison, beside the first version of its function."""

    def __init__(self, first: Version, comparison: Comparison, tolerance: float) -> None:
        self._first = first
        self._name = comparison.new.function.name
        self._entries = first.module[self._name].entry_count or 0
        self._has_lost_callers = (comparison.old.entry_count or 0) < _SOLE_CALLER * self._entries
        self._tolerance = tolerance
        self._before, self._after = map(_by_identity, comparison.sites)
        self._originals: dict[str, dict[Hashable, list[Site]]] = {}  # by function

    def excuses(self, change: Change) -> bool:
        """Tell whether a change may only take back what earlier passes got wrong."""
        if change.threaded is not None and self._has_average(change.site, change.threaded):
            return True  # the test may well go one way for this caller
        if change.site.kind == BRANCH:
            return self._was_resplit(change.basis) and not branch_of(change.site).is_guess
        if change.site.kind == RETURN or change.allowed[0] != change.allowed[1]:
            return False
        # A macro gives several effects one location, so all that are there count.
        copies = {_identity(site): site for site in change.copies}
        first = 0.0
        for key, site in copies.items():
            original, old = self._original(site).sites, self._before.get(key, [])
            # With no location, a copy cannot be told from the like work of an inlined callee.
            if not (original and old) or (site.location is None and len(old) != len(original)):
                return False
            first += total_runs(original)
        before, after = (
            total_runs([site for key in copies for site in side[key]])
            for side in (self._before, self._after)
        )
        return abs(after - first) <= max(abs(before - first), self._tolerance * first)

    def is_slight(self, change: Change) -> bool:
        """Tell whether a change is smaller than what inlining is likely to have made wrong."""
        least, most = sorted((change.before, change.after))
        return most < _CONTEXT_FACTOR * least and self._has_average(change.site, *change.basis[:1])

    def _has_average(self, *sites: Site) -> bool:
        return any(self._original(site).is_average for site in sites)

    def _was_resplit(self, branches: Sequence[Site]) -> bool:
        """Tell whether the copies of a branch no longer split as it was measured to."""
        if len({_identity(branch) for branch in branches}) != 1:
            return False
        was, now = _shares(self._original(branches[0]).sites), _shares(list(branches))
        if not was or len(was) != len(now):
            return False
        pairs = zip(was, now, strict=True)
        return not all(math.isclose(*pair, rel_tol=self._tolerance) for pair in pairs)

    def _original(self, site: Site) -> _Original:
        name, path, runs, is_average = self._name, _path(site), 1.0, self._has_lost_callers
        module = self._first.module
        while True:
            known = self._sites_of(name)
            if sites := known.get((site.kind, path) if path else _identity(site)):
                return _Original([s.with_runs(s.runs * runs) for s in sites], is_average)
            outer = (path[:depth] for depth in range(len(path) - 1, 0, -1))
            calls = next((known[CALL, part] for part in outer if (CALL, part) in known), [])
            if not calls or calls[0].name not in module:
                return _Original([], is_average)
            name, path = calls[0].name, path[len(_path(calls[0])) :]
            runs *= total_runs(calls)
            is_average |= self._entries * runs < _SOLE_CALLER * (module[name].entry_count or 0)

    def _sites_of(self, name: str) -> dict[Hashable, list[Site]]:
        if name not in self._originals:
            effects = self._first.effects(name)
            self._originals[name] = _by_identity([] if effects is None else effects.sites)
        return self._originals[name]


def _by_identity(sites: Iterable[Site]) -> dict[Hashable, list[Site]]:
    groups = defaultdict(list)
    for site in sites:
        groups[_identity(site)].append(site)
    return groups


def _identity(site: Site) -> Hashable:
    return site.kind, _path(site) or (site.name, site.fingerprint, site.constants)


def _path(site: Site) -> _Path:
    return tuple((at.line, at.column) for at in inline_frames(site.location))[::-1]


def _shares(branches: list[Site]) -> list[float]:
    """Return the shares of the outcomes by size, since a test may have been turned round."""
    runs = sorted(outcome_runs(branches).values())
    return [part / sum(runs) for part in runs] if sum(runs) else []
