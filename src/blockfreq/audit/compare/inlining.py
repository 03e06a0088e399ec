"""Looking through the calls that one version makes and the other has inlined."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from blockfreq.audit.compare.effects import FunctionEffects
from blockfreq.audit.compare.sites import BRANCH, CALL, RETURN, Site

# Returns a version's own definition of a function, if it has one.
Callees = Callable[[str], FunctionEffects | None]

_InlineKey = tuple[str, str, tuple[int, int] | None]

_ROUNDING = 1e-3
_MAX_CALLEES = 200  # that are looked through in one function
_MAX_PAIRS = 10_000  # of calls to one callee, that are tried against each other
_MAX_GROWTH = 10  # beyond which so much was pruned that the callees say little of the result


def with_inlined_callees(
    effects: FunctionEffects, other: FunctionEffects, callees: Callees
) -> list[Site]:
    """Return the sites of a function, with those of each callee whose calls `other` has absorbed.

    A callee's sites run as often as it is called here and no longer there.
    """
    own_name = effects.function.name
    theirs = _calls_by_callee(other.sites)
    sites = effects.sites
    is_promoted = _indirect_runs(other.sites) > _indirect_runs(sites) + _ROUNDING
    own, left = _calls_by_callee(sites)[own_name], theirs[own_name]
    # In a walk of a tree, the call that is left runs about as often per entry as both did.
    has_new_loop = len(left) < len(own) and other.cfg.loops().count > effects.cfg.loops().count
    if not is_promoted and (has_new_loop or _are_fewer(left, own)):
        sites = _as_loop(sites, own_name, left)
    if all(name in theirs and len(theirs[name]) >= n for name, n in _count_calls(sites).items()):
        return sites
    wanted = Counter(map(_inline_key, other.sites))
    for _ in range(min(len(other.sites), _MAX_CALLEES)):  # in case callees call each other
        missing = wanted - Counter(map(_inline_key, sites))
        absorbed = _absorbed_calls(sites, theirs, callees, missing, own_name)
        if absorbed is None or len(sites) > _MAX_GROWTH * len(other.sites):
            break
        sites = _expand(sites, *absorbed)
    return sites


def inherited_weights(
    old: FunctionEffects, new: FunctionEffects, callees: Callees
) -> set[tuple[float, ...]]:
    """Return the weights that inlining can have copied into `new`, or none if no call has gone.

    This does not rely on telling which calls were inlined, which recursion makes uncertain.
    """
    if sum(s.kind == BRANCH for s in new.sites) <= sum(s.kind == BRANCH for s in old.sites):
        return set()
    calls = [Counter(_inline_key(s) for s in side.sites if s.kind == CALL) for side in (old, new)]
    gone = calls[0] - calls[1]
    names = dict.fromkeys(_named_by(s for s in old.sites if _inline_key(s) in gone))
    names = dict.fromkeys(filter(callees, names))
    bodies = [old] if names else []
    pending = list(names)
    for name in pending:  # which grows on the way
        callee = callees(name)
        if callee is not None:
            bodies.append(callee)
            called = [name for name in _named_by(callee.sites) if name not in names]
            names |= dict.fromkeys(called)
            pending += called
    return {site.branch.weights for body in bodies for site in body.sites if site.branch}


def _named_by(sites: Iterable[Site]) -> Iterator[str]:
    """Yield what calls go to, and what they pass: a callback can be inlined with its caller."""
    for site in sites:
        if site.kind == CALL:
            yield site.name
            yield from (text[1:] for text in site.constants if text and text.startswith("@"))


def _inline_key(site: Site) -> _InlineKey:
    """Return what is left of a site after inlining, whatever the arguments were."""
    return site.kind, site.name if site.kind == CALL else "", _line(site)


def _absorbed_calls(
    sites: list[Site],
    theirs: dict[str, list[Site]],
    callees: Callees,
    missing: Counter[_InlineKey],
    own_name: str,
) -> tuple[list[Site], FunctionEffects] | None:
    """Return the calls to one callee that were inlined, and the callee.

    A call that has gone was inlined if its callee's work has come in, and else was deleted.
    """
    for name, calls in _calls_by_callee(sites).items() if missing else ():
        callee = callees(name) if _are_fewer(theirs[name], calls) and name != own_name else None
        if callee is None:
            continue
        work = [site for site in callee.sites if site.kind != RETURN]
        only_passes_on = all(site.kind == CALL for site in work)
        if only_passes_on or any(_inline_key(site) in missing for site in work):
            return _gone(calls, theirs[name]), callee
    return None


def _are_fewer(remaining: list[Site], calls: list[Site]) -> bool:
    """Tell whether calls have gone. Those that were only merged are fewer, but run as often."""
    before, after = (sum(call.runs for call in side) for side in (calls, remaining))
    is_merged = bool(remaining) and math.isclose(before, after, rel_tol=_ROUNDING)
    return len(remaining) < len(calls) and not is_merged


def _expand(sites: list[Site], calls: list[Site], callee: FunctionEffects) -> list[Site]:
    gone = set(map(id, calls))
    return [site for site in sites if id(site) not in gone] + [
        site.called_from(call) for call in calls for site in callee.sites if site.kind != RETURN
    ]


def _gone(calls: list[Site], remaining: list[Site]) -> list[Site]:
    """Return the calls that are left once each remaining one has claimed the most similar."""
    if len(calls) * len(remaining) > _MAX_PAIRS:
        calls = sorted(calls, key=lambda call: call.runs)
        return _without_lines(calls, remaining)[: len(calls) - len(remaining)]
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


def _count_calls(sites: list[Site]) -> Counter[str]:
    return Counter(site.name for site in sites if site.kind == CALL and site.name)


def _indirect_runs(sites: list[Site]) -> float:
    return sum(site.runs for site in sites if site.kind == CALL and not site.name)


def _line(site: Site) -> tuple[int, int] | None:
    return None if site.location is None else (site.location.line, site.location.column)


def _as_loop(sites: list[Site], own_name: str, remaining: list[Site]) -> list[Site]:
    """Return the sites as they are once tail calls are jumps, and an entry does a whole chain."""
    gone = _gone(_calls_by_callee(sites)[own_name], remaining)
    again = sum(call.runs for call in gone)
    if again >= 1:
        return []
    gone_ids = set(map(id, gone))
    return [
        site.with_runs(site.runs / (1 - again))
        for site in sites
        if id(site) not in gone_ids and site.kind != RETURN
    ]


def _calls_by_callee(sites: list[Site]) -> dict[str, list[Site]]:
    calls = defaultdict(list)
    for site in sites:
        if site.kind == CALL and site.name:
            calls[site.name].append(site)
    return calls
