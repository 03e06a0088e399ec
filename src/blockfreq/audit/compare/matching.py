"""Which sites of the new version stand for which of the old.

Sites that look alike in every respect form a class. A class with as many sites on each side is
balanced. Any other was touched by cloning, merging or rewriting, so it joins the classes that it
most resembles and does not contradict. The groups that result are the matches: work may have moved
inside one, but not between two, so each one's total can be compared.

Doubt makes a match larger. That can hide a fault, but does not invent one. The time is linear:
where too many classes are candidates to try each pair, they all become one match.
"""

from __future__ import annotations

from collections.abc import Hashable
from math import isclose
from typing import Final, final

from mypy_extensions import i64

from blockfreq.audit.compare.hashing import combine, hash_of, hash_of_number
from blockfreq.audit.compare.sites import BRANCH, CALL, RETURN, STORE, Site, total_runs
from blockfreq.graph.adjacency import NONE
from blockfreq.ir.debug import Location

_MAX_CANDIDATES: Final[i64] = 200
_UNLIKE: Final[i64] = 3  # a distance at which two classes are no partners


@final
class SiteClass:
    """The sites of both versions that nothing tells apart."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.place = NONE if site.kind == RETURN or site.is_interleaved else _place(site.location)
        self.old: list[Site] = []
        self.new: list[Site] = []
        self.group: list[SiteClass] | None = None  # those it has joined, until they are a match

    @property
    def is_balanced(self) -> bool:
        return len(self.old) == len(self.new)

    @property
    def is_one_sided(self) -> bool:
        return not (self.old and self.new)


@final
class Match:
    """Old sites, and the new ones that do their work. Either list may be empty."""

    def __init__(self, classes: list[SiteClass]) -> None:
        first = classes[0]
        self.kind = first.site.kind
        self.classes = classes
        is_alone = len(classes) == 1
        self.old = first.old if is_alone else [site for each in classes for site in each.old]
        self.new = first.new if is_alone else [site for each in classes for site in each.new]
        self.before = total_runs(self.old)
        self.after = total_runs(self.new)

    @property
    def is_pair(self) -> bool:
        """Whether it has one site on each side."""
        return len(self.old) == 1 and len(self.new) == 1


def match_sites(old: list[Site], new: list[Site]) -> list[Match]:
    """Return matches that hold each site of both versions once."""
    classes: dict[int, SiteClass] = {}
    for site in old:
        _class_of(site, classes).old.append(site)
    for site in new:
        _class_of(site, classes).new.append(site)
    by_kind: dict[str, list[SiteClass]] = {}
    for site_class in classes.values():
        by_kind.setdefault(site_class.site.kind, []).append(site_class)
    for same_kind in by_kind.values():
        for part in _partition(same_kind):
            _join_unbalanced(part)
    matches = []
    for site_class in classes.values():
        group = site_class.group
        site_class.group = None  # a cycle, which only the garbage collector would free
        if group is None:
            matches.append(Match([site_class]))
        elif group[0] is site_class:
            matches.append(Match(group))
    return matches


def changed_effects(matches: list[Match]) -> list[Match]:
    """Return the effects that both versions have, without those that plainly run as they did."""
    return [m for m in matches if m.kind != BRANCH and m.old and m.new and not _runs_alike(m)]


def _runs_alike(match: Match) -> bool:
    was, now = match.old[0], match.new[0]
    if not match.is_pair or was.bounds[0] != now.bounds[0] or was.bounds[1] != now.bounds[1]:
        return False
    return was.runs == now.runs or isclose(was.runs, now.runs)


def _class_of(site: Site, classes: dict[int, SiteClass]) -> SiteClass:
    key: int = _identity(site)
    found = classes.get(key)
    if found is None:
        found = classes[key] = SiteClass(site)
    return found


def _identity(site: Site) -> i64:
    identity = combine(combine(site.fingerprint, hash_of(site.kind)), hash_of(site.name))
    for constant in site.constants:
        identity = combine(identity, i64(0) if constant is None else hash_of(constant))
    location = None if site.kind == RETURN else site.location  # returns are merged all the time
    while location is not None:
        place = _place(location)
        identity = combine(identity, hash_of_number(location.line) if place == NONE else place)
        location = location.inlined_at
    return identity


def _place(location: Location | None) -> i64:
    """Return the hash of a location, or NONE if it was merged from two and says nothing.

    Lines count from the function's first, so that edits above it change nothing.
    """
    if location is None or not (location.line and location.column):
        return NONE
    function = location.subprogram
    name = location.file if function is None else function.name
    line = location.line if function is None else location.line - function.line
    return combine(combine(hash_of(name), hash_of_number(line)), hash_of_number(location.column))


def _partition(same_kind: list[SiteClass]) -> list[list[SiteClass]]:
    """Return lists of classes such that each unbalanced one's partners are in its own list."""
    if all(site_class.is_balanced for site_class in same_kind):
        return []
    is_branch = same_kind[0].site.kind == BRANCH
    if not is_branch and len(same_kind) <= _MAX_CANDIDATES:
        return [same_kind]
    parts: dict[Hashable, list[SiteClass]] = {}
    for site_class in same_kind:
        site = site_class.site
        parts.setdefault(site.fingerprint if is_branch else site.name, []).append(site_class)
    return [
        part
        for part in parts.values()
        if len(part) > 1 and not all(site_class.is_balanced for site_class in part)
    ]


def _join_unbalanced(same_kind: list[SiteClass]) -> None:
    unplaced: list[SiteClass] = []
    by_place: dict[int, list[SiteClass]] = {}
    for site_class in same_kind:
        is_placed = site_class.place != NONE
        (by_place.setdefault(site_class.place, []) if is_placed else unplaced).append(site_class)
    unmatched = []
    crowded: set[int] = set()  # the places with too many candidates, which have all been joined
    for site_class in same_kind:
        if site_class.is_balanced:
            continue
        place = site_class.place
        near = same_kind if place == NONE else by_place[place]
        if len(near) > _MAX_CANDIDATES:
            if place not in crowded:
                crowded.add(place)
                for other in near:
                    _join(site_class, other)
            continue
        if place != NONE and 0 < len(unplaced) <= _MAX_CANDIDATES:
            near = near + unplaced
        if not _join_closest(site_class, near) and site_class.is_one_sided:
            unmatched.append(site_class)
    if len(unmatched) > 1:
        _join_moved(unmatched)


def _join_moved(unmatched: list[SiteClass]) -> None:
    """Join what may have moved to another line of the source."""
    for key in (_key_without_line, _key_without_location):
        moved: dict[Hashable, list[SiteClass]] = {}
        for site_class in unmatched:
            if site_class.group is None:
                moved.setdefault(key(site_class.site), []).append(site_class)
        moved.pop(None, None)
        for first, *others in moved.values():
            if any(bool(other.old) != bool(first.old) for other in others):
                for other in others:
                    _join(first, other)


def _key_without_line(site: Site) -> Hashable:
    """Return a key without the line, or a call's arguments: an edit renumbers the strings."""
    location = site.location
    if location is None:
        return None
    what = site.name if site.kind == CALL else (site.fingerprint, site.constants)
    return what, location.subprogram and location.subprogram.name, location.column


def _key_without_location(site: Site) -> Hashable:
    """Return a key without the location, or None for a branch: too many tests are alike."""
    return None if site.kind == BRANCH else (site.name, site.fingerprint, site.constants)


def _join_closest(site_class: SiteClass, near: list[SiteClass]) -> bool:
    """Join a class to all those that resemble it most, and tell whether there were any."""
    has_grown = len(site_class.new) > len(site_class.old)
    least = _UNLIKE - 1
    partners: list[SiteClass] = []
    for other in near:
        if other is site_class or not (other.old if has_grown else other.new):
            continue
        distance = _distance(site_class, other)
        if distance <= least and _may_be_same(site_class.site, other.site):
            if distance < least:
                least, partners = distance, []
            partners.append(other)
    for partner in partners:
        _join(site_class, partner)
    return len(partners) > 0


def _distance(site_class: SiteClass, other: SiteClass) -> i64:
    """Return how unlike a class another one is, from 0 to `_UNLIKE`."""
    site = site_class.site
    is_same_value = other.site.fingerprint == site.fingerprint
    if site.branch is not None:  # the outcomes of different conditions cannot be added up
        return i64(0) if is_same_value else _UNLIKE
    if site_class.place != NONE:
        if other.place == site_class.place:
            return 0
        return i64(1) if other.place == NONE and not other.is_balanced else _UNLIKE
    if site.kind == STORE:
        if is_same_value and not site.is_interleaved:
            return 0
        if not site_class.is_one_sided:
            return _UNLIKE
        if site.name and other.site.name == site.name:
            return 1
    return 2


def _may_be_same(site: Site, other: Site) -> bool:
    if site.name and other.name and site.name != other.name:
        # Inlining turns a callee's argument into any of the caller's objects.
        return (site.is_in_callee or other.is_in_callee) and site.kind != CALL
    if len(site.constants) != len(other.constants):
        return site.name == other.name  # a pass has changed the function's type
    for position in range(len(site.constants)):
        left, right = site.constants[position], other.constants[position]
        if left is not None and right is not None and left != right:
            return False
    return True


def _join(one: SiteClass, other: SiteClass) -> None:
    if one is other or (one.group is not None and one.group is other.group):
        return
    smaller, larger = one.group or [one], other.group or [other]
    if len(smaller) > len(larger):
        smaller, larger = larger, smaller
    larger[0].group = larger
    for site_class in smaller:
        larger.append(site_class)
        site_class.group = larger
