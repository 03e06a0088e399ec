"""Looking through the calls that one version makes and the other has inlined."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable

from blockfreq.audit.compare.sites import CALL, RETURN, Behaviour, Site

# Returns a version's own definition of a function, if it has one.
Callees = Callable[[str], Behaviour | None]

_MOST_BORROWED_SITES = 100_000


def with_inlined_callees(behaviour: Behaviour, other: Behaviour, callees: Callees) -> list[Site]:
    """Return the sites of a function, with those of each callee whose calls `other` has absorbed.

    A callee's sites run as often as it is called here and no longer there.
    """
    own_name = behaviour.function.name
    theirs = _calls_by_callee(other.sites)
    sites = behaviour.sites
    if len(_calls_by_callee(sites)[own_name]) > len(theirs[own_name]):
        sites = _as_loop(sites, own_name, theirs[own_name])
    ours = Counter((site.kind, site.name) for site in sites)
    if not Counter((site.kind, site.name) for site in other.sites) - ours:
        return sites  # nothing has come in, so any call that has gone was deleted
    for _ in range(len(other.sites)):  # in case callees call each other
        expanded = _expand_one(sites, theirs, callees, own_name)
        if expanded is None or len(expanded) > _MOST_BORROWED_SITES:
            break
        sites = expanded
    return sites


def _expand_one(
    sites: list[Site], theirs: dict[str, list[Site]], callees: Callees, own_name: str
) -> list[Site] | None:
    for name, calls in _calls_by_callee(sites).items():
        is_absorbed = len(calls) > len(theirs[name]) and name != own_name
        callee = callees(name) if is_absorbed else None
        if callee is None:
            continue
        gone = _gone(calls, theirs[name])
        borrowed = [
            site._replace(
                block=call.block,
                instruction=call.instruction,
                runs=site.runs * call.runs if call.runs else 0.0,
                deciders=(),
                is_borrowed=True,
            )
            for call in gone
            for site in callee.sites
            if site.kind != RETURN
        ]
        gone_ids = set(map(id, gone))
        return [site for site in sites if id(site) not in gone_ids] + borrowed
    return None


def _gone(calls: list[Site], remaining: list[Site]) -> list[Site]:
    """Return the calls that are left once each remaining one has claimed the most similar."""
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


def _line(site: Site) -> tuple[int, int] | None:
    return None if site.location is None else (site.location.line, site.location.column)


def _as_loop(sites: list[Site], own_name: str, remaining: list[Site]) -> list[Site]:
    """Once tail calls are jumps, one entry does the work of a whole chain of them."""
    gone = _gone(_calls_by_callee(sites)[own_name], remaining)
    again = sum(call.runs for call in gone)
    if again >= 1:
        return []
    gone_ids = set(map(id, gone))
    return [
        site._replace(runs=site.runs / (1 - again))
        for site in sites
        if id(site) not in gone_ids and site.kind != RETURN
    ]


def _calls_by_callee(sites: list[Site]) -> dict[str, list[Site]]:
    calls = defaultdict(list)
    for site in sites:
        if site.kind == CALL and site.name:
            calls[site.name].append(site)
    return calls
