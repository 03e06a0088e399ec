"""Which sites of the new version stand for which of the old.

Sites that look alike in every respect form a class. A class with as many sites on each side is
balanced. Any other was touched by cloning, merging or rewriting, so it joins the classes that it
most resembles and does not contradict. The groups that result are the matches: work may have moved
inside one, but not between two, so each one's total can be compared.

Doubt makes a match larger. That can hide a fault, but does not invent one. The time is linear:
where too many classes are candidates to try each pair, they all become one match.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain
from typing import Final, final

from mypy_extensions import i64

from blockfreq.audit.compare.sites import BRANCH, CALL, RETURN, STORE, Site
from blockfreq.ir.debug import Location

_MAX_CANDIDATES: Final[i64] = 200


@final
class SiteClass:
    """The sites of both versions that nothing tells apart."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.place = None if site.kind == RETURN or site.is_interleaved else _place(site.location)
        self.old: list[Site] = []
        self.new: list[Site] = []
        self.group = [self]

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
        self.kind = classes[0].site.kind
        self.classes = classes
        self.old = [site for site_class in classes for site in site_class.old]
        self.new = [site for site_class in classes for site in site_class.new]
        self.before = _total_runs(self.old)
        self.after = _total_runs(self.new)


def _total_runs(sites: list[Site]) -> float:
    runs = 0.0
    for site in sites:
        runs += site.runs
    return runs


def match_sites(old: list[Site], new: list[Site]) -> list[Match]:
    """Return matches that hold each site of both versions once."""
    classes: dict[Hashable, SiteClass] = {}
    for sites, is_old in ((old, True), (new, False)):
        for site in sites:
            key = _identity(site)
            found = classes.get(key)
            if found is None:
                found = SiteClass(site)
                classes[key] = found
            (found.old if is_old else found.new).append(site)
    by_kind = defaultdict(list)
    for site_class in classes.values():
        by_kind[site_class.site.kind].append(site_class)
    for same_kind in by_kind.values():
        for part in _partition(same_kind):
            _join_unbalanced(part)
    return [
        Match(site_class.group)
        for site_class in classes.values()
        if site_class.group[0] is site_class
    ]


def _identity(site: Site) -> Hashable:
    location = None if site.kind == RETURN else site.location  # returns are merged all the time
    path: list[Hashable] = []
    while location is not None:
        path.append(_place(location) or location.line)
        location = location.inlined_at
    return site.kind, site.name, site.fingerprint, site.constants, tuple(path)


def _place(location: Location | None) -> Hashable:
    """Return a key for a location, or None if it was merged from two and says nothing.

    Lines count from the function's first, so that edits above it change nothing.
    """
    if location is None or not (location.line and location.column):
        return None
    if location.subprogram is None:
        return location.file, location.line, location.column
    return location.subprogram.name, location.line - location.subprogram.line, location.column


def _partition(same_kind: list[SiteClass]) -> Iterable[list[SiteClass]]:
    """Return lists of classes such that each class's partners are in its own list."""
    if all(site_class.is_balanced for site_class in same_kind):
        return []
    is_branch = same_kind[0].site.kind == BRANCH
    if not is_branch and len(same_kind) <= _MAX_CANDIDATES:
        return [same_kind]
    parts = defaultdict(list)
    for site_class in same_kind:
        parts[site_class.site.fingerprint if is_branch else site_class.site.name].append(site_class)
    return parts.values()


def _join_unbalanced(same_kind: list[SiteClass]) -> None:
    by_place = defaultdict(list)
    for site_class in same_kind:
        by_place[site_class.place].append(site_class)
    unmatched = []
    representatives: dict[Hashable, SiteClass] = {}  # by place, where candidates are too many
    for site_class in same_kind:
        if site_class.is_balanced:
            continue
        place = site_class.place
        near = [same_kind] if place is None else [by_place[place], by_place[None]]
        if place is not None and len(by_place[None]) > _MAX_CANDIDATES:
            del near[1]
        if len(near[0]) > _MAX_CANDIDATES:
            for other in () if place in representatives else near[0]:
                _join(representatives.setdefault(place, site_class), other)
        elif not _join_closest(site_class, chain(*near)) and site_class.is_one_sided:
            unmatched.append(site_class)
    # What is left may have moved to another line of the source.
    for key in (_key_without_line, _key_without_location):
        moved = defaultdict(list)
        for site_class in unmatched:
            if len(site_class.group) == 1:
                moved[key(site_class.site)].append(site_class)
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


def _join_closest(site_class: SiteClass, near: Iterable[SiteClass]) -> bool:
    has_grown = len(site_class.new) > len(site_class.old)
    candidates = [
        other
        for other in near
        if (other.old if has_grown else other.new)
        and other is not site_class
        and _may_be_same(site_class.site, other.site)
    ]
    for resembles in _similarity_tests(site_class):
        partners = list(filter(resembles, candidates))
        for partner in partners:
            _join(site_class, partner)
        if partners:
            return True
    return False


def _similarity_tests(site_class: SiteClass) -> Iterator[Callable[[SiteClass], bool]]:
    """Yield the tests for a partner, from the strictest down."""
    site, place = site_class.site, site_class.place
    if site.kind == BRANCH:  # the outcomes of different conditions cannot be added up
        yield lambda other: other.site.fingerprint == site.fingerprint
        return
    if place is not None:
        yield lambda other: other.place == place
        yield lambda other: other.place is None and not other.is_balanced
        return
    if site.kind == STORE:
        if not site.is_interleaved:
            yield lambda other: other.site.fingerprint == site.fingerprint
        if not site_class.is_one_sided:
            return
        yield lambda other: bool(site.name) and other.site.name == site.name
    yield lambda other: True


def _may_be_same(site: Site, other: Site) -> bool:
    if site.name and other.name and site.name != other.name:
        # Inlining turns a callee's argument into any of the caller's objects.
        return site.kind != CALL and (site.is_in_callee or other.is_in_callee)
    if len(site.constants) != len(other.constants):
        return site.name == other.name  # a pass has changed the function's type
    pairs = zip(site.constants, other.constants, strict=True)
    return all(left is None or right is None or left == right for left, right in pairs)


def _join(one: SiteClass, other: SiteClass) -> None:
    if one.group is other.group:
        return
    smaller, larger = sorted((one.group, other.group), key=len)
    larger += smaller
    for site_class in smaller:
        site_class.group = larger
