"""Looking through the calls that one version makes and the other has inlined."""

from __future__ import annotations

import math
from collections import Counter
from typing import Final, Protocol, final

from mypy_extensions import i64

from blockfreq.audit.compare.effects import FunctionEffects
from blockfreq.audit.compare.hashing import combine, hash_of, hash_of_number
from blockfreq.audit.compare.sites import CALL, RETURN, Site, branch_of, calls_by_callee, total_runs
from blockfreq.graph.adjacency import NONE

_ROUNDING: Final = 1e-3
_MAX_CALLEES: Final = 200  # that are looked through in one function
_MAX_PAIRS: Final = 10_000  # of calls to one callee, that are tried against each other
_MAX_GROWTH: Final = 10  # beyond which so much was pruned that the callees say little of the result


@final
class CalleeSummary:
    """What inlining a function can bring into its caller. It is far smaller than its sites."""

    def __init__(self, effects: FunctionEffects) -> None:
        self.weights = {branch_of(site).weights for site in effects.branches.values()}
        self.callees = list(dict.fromkeys(_named_by(effects.sites)))


class Callees(Protocol):
    """The functions of one version, by name. Each is None if the version does not define it."""

    def effects(self, name: str) -> FunctionEffects | None: ...

    def summary(self, name: str) -> CalleeSummary | None: ...


def with_inlined_callees(
    effects: FunctionEffects, other: FunctionEffects, callees: Callees
) -> list[Site]:
    """Return the sites of a function, with those of each callee whose calls `other` has absorbed.

    A callee's sites run as often as it is called here and no longer there.
    """
    sites, calls = effects.sites, effects.calls
    if _is_looped(effects, other):
        name = effects.function.name
        sites = _as_loop(sites, calls[name], other.calls.get(name, []))
        calls = calls_by_callee(sites)
    if all(len(other.calls.get(callee, ())) >= len(each) for callee, each in calls.items()):
        return sites
    expansion = _Expansion(sites, other, callees)
    for _ in range(min(len(other.sites), _MAX_CALLEES)):  # in case callees call each other
        if expansion.size > _MAX_GROWTH * len(other.sites) or not expansion.inline_one_callee():
            break
    return expansion.sites()


def has_lost_calls(effects: FunctionEffects, other: FunctionEffects) -> bool:
    """Tell whether `other` has fewer calls to some function that the module defines."""
    module = effects.function.module
    return module is not None and any(
        name in module and len(other.calls.get(name, ())) < len(calls)
        for name, calls in effects.calls.items()
    )


def has_resolved_calls(sites: list[Site], other: list[Site]) -> bool:
    """Tell whether `other` has made direct some calls that are indirect among `sites`."""
    was, now = _indirect_calls(sites), _indirect_calls(other)
    may_be_promoted = any(call.prof is not None for call in was)  # which leaves the indirect call
    is_changed = may_be_promoted or len(now) < len(was)
    return is_changed and total_runs(was) > total_runs(now) + _ROUNDING


def inherited_weights(
    old: FunctionEffects, new: FunctionEffects, callees: Callees
) -> set[tuple[float, ...]]:
    """Return the weights that inlining can have copied into `new`, or none if no call has gone.

    This does not rely on telling which calls were inlined, which recursion makes uncertain.
    """
    weights: set[tuple[float, ...]] = set()
    if len(new.branches) <= len(old.branches):
        return weights
    gone = _on_lines_with_fewer(old.sites, new.sites)
    pending = [name for name in dict.fromkeys(_named_by(gone)) if callees.summary(name) is not None]
    seen = set(pending)
    if pending:
        weights |= CalleeSummary(old).weights
    for visited, name in enumerate(pending):  # which grows on the way
        if visited > _MAX_CALLEES + len(new.sites):  # or each search would cover the whole program
            break
        callee = callees.summary(name)
        if callee is not None:
            weights |= callee.weights
            for called in callee.callees:
                if called not in seen:
                    seen.add(called)
                    pending.append(called)
    return weights


@final
class _Expansion:
    """One version's sites, while the callees that the other has inlined are put in one by one."""

    def __init__(self, sites: list[Site], other: FunctionEffects, callees: Callees) -> None:
        self.size: i64 = 0
        self._other = other
        self._callees = callees
        self._sites: list[Site] = []  # with the calls in `_inlined`
        self._inlined: set[Site] = set()
        self._calls: list[Site] = []  # the direct ones that are left
        self._missing: dict[int, int] = {}  # by `_inline_key`: how many more the other version has
        self._missing_total: i64 = 0  # of those above 0
        for site in other.sites:
            self._want(site, 1)
        for site in sites:
            self._add(site)

    def sites(self) -> list[Site]:
        return [site for site in self._sites if site not in self._inlined]

    def inline_one_callee(self) -> bool:
        """Put in the first callee that the other version has inlined, and tell if there was one.

        A call that has gone was inlined if its callee's work has come in, and else was deleted.
        """
        if not self._missing_total:
            return False
        for name, calls in calls_by_callee(self._calls).items():
            remaining = self._other.calls.get(name, [])
            if name == self._other.function.name or not _are_fewer(remaining, calls):
                continue
            callee = self._callees.effects(name)
            if callee is None:
                continue
            work = [site for site in callee.sites if site.kind != RETURN]
            only_passes_on = all(site.kind == CALL for site in work)
            if only_passes_on or any(self._missing.get(_inline_key(site), 0) > 0 for site in work):
                self._replace(_gone(calls, remaining), work)
                return True
        return False

    def _replace(self, calls: list[Site], work: list[Site]) -> None:
        self._inlined.update(calls)
        self._calls = [call for call in self._calls if call not in self._inlined]
        for call in calls:
            self.size -= 1
            self._want(call, 1)
            for site in work:
                self._add(site.called_from(call))

    def _add(self, site: Site) -> None:
        self.size += 1
        self._want(site, -1)
        self._sites.append(site)
        if site.kind == CALL and site.name:
            self._calls.append(site)

    def _want(self, site: Site, more: i64) -> None:
        key: int = _inline_key(site)
        before: i64 = self._missing.get(key, 0)
        self._missing[key] = before + more
        if before > 0 or before + more > 0:
            self._missing_total += more


def _inline_key(site: Site) -> i64:
    """Return the hash of what is left of a site after inlining, whatever the arguments were."""
    key = hash_of(site.kind)
    if site.kind == CALL:
        key = combine(key, hash_of(site.name))
    return key if site.location is None else combine(key, _line(site))


def _is_looped(effects: FunctionEffects, other: FunctionEffects) -> bool:
    """Tell whether the other version has turned some of a function's own calls into jumps."""
    name = effects.function.name
    own, left = effects.calls.get(name, []), other.calls.get(name, [])
    if len(left) >= len(own):
        return False
    here, there = _indirect_calls(effects.sites), _indirect_calls(other.sites)
    is_promoted = total_runs(there) > total_runs(here) + _ROUNDING
    # In a walk of a tree, the call that is left runs about as often per entry as both did.
    has_new_loop = other.cfg.loops().count > effects.cfg.loops().count
    return not is_promoted and (has_new_loop or _are_fewer(left, own))


def _are_fewer(remaining: list[Site], calls: list[Site]) -> bool:
    """Tell whether calls have gone. Those that were only merged are fewer, but run as often."""
    if len(remaining) >= len(calls):
        return False
    return not remaining or not math.isclose(
        total_runs(calls), total_runs(remaining), rel_tol=_ROUNDING
    )


def _named_by(sites: list[Site]) -> list[str]:
    """Return what calls go to, and what they pass: a callback can be inlined with its caller."""
    names = []
    for site in sites:
        if site.kind == CALL:
            names.append(site.name)
            names += [text[1:] for text in site.constants if text and text.startswith("@")]
    return names


def _on_lines_with_fewer(old: list[Site], new: list[Site]) -> list[Site]:
    """Return the old calls on each line that has lost a call to the same function."""
    lost: dict[int, int] = {}
    for sites, more in (old, 1), (new, -1):
        for site in sites:
            if site.kind == CALL:
                key: int = _inline_key(site)
                lost[key] = lost.get(key, 0) + more
    return [site for site in old if site.kind == CALL and lost[_inline_key(site)] > 0]


def _gone(calls: list[Site], remaining: list[Site]) -> list[Site]:
    """Return the calls that are left once each remaining one has claimed the most similar."""
    if len(calls) * len(remaining) > _MAX_PAIRS:
        coldest_first = sorted(calls, key=lambda call: call.runs)
        return _without_lines(coldest_first, remaining)[: len(calls) - len(remaining)]
    calls = calls.copy()
    for kept in remaining:
        distances = [
            (
                _line(call) != _line(kept),
                call.constants != kept.constants,
                abs(call.runs - kept.runs),
            )
            for call in calls
        ]
        del calls[distances.index(min(distances))]
    return calls


def _without_lines(calls: list[Site], remaining: list[Site]) -> list[Site]:
    """Return the calls for which none remains on the same line with the same constants."""
    left = Counter((_line(call), call.constants) for call in remaining)
    gone = []
    for call in calls:
        left[_line(call), call.constants] -= 1
        if left[_line(call), call.constants] < 0:
            gone.append(call)
    return gone


def _indirect_calls(sites: list[Site]) -> list[Site]:
    return [site for site in sites if site.kind == CALL and not site.name]


def _line(site: Site) -> i64:
    """Return the hash of a site's line and column, or NONE."""
    location = site.location
    if location is None:
        return NONE
    return combine(hash_of_number(location.line), hash_of_number(location.column))


def _as_loop(sites: list[Site], own_calls: list[Site], remaining: list[Site]) -> list[Site]:
    """Return the sites as they are once tail calls are jumps, and an entry does a whole chain."""
    gone = _gone(own_calls, remaining)
    again = total_runs(gone)
    if again >= 1:
        return []
    jumps = set(gone)
    return [
        site.with_runs(site.runs / (1 - again))
        for site in sites
        if site not in jumps and site.kind != RETURN
    ]
