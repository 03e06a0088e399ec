"""Which sites of the new version stand for which of the old.

Sites that look alike in every way form a class. A class with as many sites on each side is
settled. Any other was touched by cloning, merging or rewriting, so it joins the classes that it
most resembles and does not contradict. The groups that result are the matches: work may have moved
inside one, but not between two, so each one's total can be compared.

Doubt makes a match larger. That can hide a fault, but does not invent one. The time is linear but
for sites with no location to go by, each of which is tried against all of its kind.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property

from blockfreq.audit.compare.sites import CALL, CHOICE, RETURN, STORE, Site
from blockfreq.ir.debug import Location, inline_frames


class Lookalikes:
    """The sites of both versions that nothing tells apart."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.place = None if site.kind == RETURN or site.is_blend else _place(site.location)
        self.old: list[Site] = []
        self.new: list[Site] = []
        self.group = [self]

    @property
    def is_settled(self) -> bool:
        return len(self.old) == len(self.new)

    @property
    def is_one_sided(self) -> bool:
        return not (self.old and self.new)


class Match:
    """Old sites, and the new ones that do their work. Either list may be empty."""

    def __init__(self, classes: list[Lookalikes]) -> None:
        self.kind = classes[0].site.kind
        self.classes = classes
        self.old = [site for alike in classes for site in alike.old]
        self.new = [site for alike in classes for site in alike.new]

    @cached_property
    def before(self) -> float:
        return sum(site.runs for site in self.old)

    @cached_property
    def after(self) -> float:
        return sum(site.runs for site in self.new)


def match_sites(old: list[Site], new: list[Site]) -> list[Match]:
    classes: dict[Hashable, Lookalikes] = {}
    for sites, is_old in ((old, True), (new, False)):
        for site in sites:
            key = _identity(site)
            if key not in classes:
                classes[key] = Lookalikes(site)
            (classes[key].old if is_old else classes[key].new).append(site)
    by_kind = defaultdict(list)
    for alike in classes.values():
        by_kind[alike.site.kind].append(alike)
    for kin in by_kind.values():
        _join_unsettled(kin)
    return [Match(alike.group) for alike in classes.values() if alike.group[0] is alike]


def _identity(site: Site) -> Hashable:
    location = None if site.kind == RETURN else site.location  # returns are merged all the time
    path = [_place(frame) or frame.line for frame in inline_frames(location)]
    return site.kind, site.name, site.fingerprint, site.constants, *path


def _place(location: Location | None) -> Hashable:
    """Lines count from the function's first, so that edits above it change nothing.

    A location that was merged from two has lost its line or its column, and says nothing.
    """
    if location is None or not (location.line and location.column):
        return None
    if location.subprogram is None:
        return location.file, location.line, location.column
    return location.subprogram.name, location.line - location.subprogram.line, location.column


def _join_unsettled(kin: list[Lookalikes]) -> None:
    by_place = defaultdict(list)
    for alike in kin:
        by_place[alike.place].append(alike)
    orphans = []
    for alike in kin:
        if not alike.is_settled:
            near = kin if alike.place is None else by_place[alike.place] + by_place[None]
            if not _join_closest(alike, near) and alike.is_one_sided:
                orphans.append(alike)
    # What is left may have moved to another line of the source.
    for key in (_but_for_line, _but_for_place):
        moved = defaultdict(list)
        for alike in orphans:
            if len(alike.group) == 1:
                moved[key(alike.site)].append(alike)
        moved.pop(None, None)
        for first, *others in moved.values():
            if any(bool(other.old) != bool(first.old) for other in others):
                for other in others:
                    _join(first, other)


def _but_for_line(site: Site) -> Hashable:
    """A call's arguments do not count here, since an edit renumbers the strings below it."""
    location = site.location
    if location is None:
        return None
    what = site.name if site.kind == CALL else (site.fingerprint, site.constants)
    return what, location.subprogram and location.subprogram.name, location.column


def _but_for_place(site: Site) -> Hashable:
    """Conditions are too often alike for this."""
    return None if site.kind == CHOICE else (site.name, site.fingerprint, site.constants)


def _join_closest(alike: Lookalikes, near: list[Lookalikes]) -> bool:
    has_grown = len(alike.new) > len(alike.old)
    candidates = [
        other
        for other in near
        if (other.old if has_grown else other.new)
        and other is not alike
        and _may_be_same(alike.site, other.site)
    ]
    for resembles in _tests_of_likeness(alike):
        partners = list(filter(resembles, candidates))
        for partner in partners:
            _join(alike, partner)
        if partners:
            return True
    return False


def _tests_of_likeness(alike: Lookalikes) -> Iterator[Callable[[Lookalikes], bool]]:
    """From the strictest down."""
    site, place = alike.site, alike.place
    if site.kind == CHOICE:  # the outcomes of different conditions cannot be added up
        yield lambda other: other.site.fingerprint == site.fingerprint
        return
    if place is not None:
        yield lambda other: other.place == place
        yield lambda other: other.place is None and not other.is_settled
        return
    if site.kind == STORE:
        if not site.is_blend:
            yield lambda other: other.site.fingerprint == site.fingerprint
        if not alike.is_one_sided:
            return
        yield lambda other: bool(site.name) and other.site.name == site.name
    yield lambda other: True


def _may_be_same(site: Site, other: Site) -> bool:
    if site.name and other.name and site.name != other.name:
        # Inlining turns a callee's argument into any of the caller's objects.
        return site.kind != CALL and (site.is_borrowed or other.is_borrowed)
    if len(site.constants) != len(other.constants):
        return site.name == other.name  # a pass has changed the function's type
    pairs = zip(site.constants, other.constants, strict=True)
    return all(left is None or right is None or left == right for left, right in pairs)


def _join(one: Lookalikes, other: Lookalikes) -> None:
    if one.group is other.group:
        return
    smaller, larger = sorted((one.group, other.group), key=len)
    larger += smaller
    for alike in smaller:
        alike.group = larger
