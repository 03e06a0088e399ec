"""A site in the IR, joined to the place where it is written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from blockfreq.audit.hints.front_end import FrontEnd, is_two_way_branch, targets
from blockfreq.audit.hints.records import HintKind, Written
from blockfreq.audit.hints.sites import Form, Site, Sites, is_made_by_compiler
from blockfreq.ir.debug import Location, start_of
from blockfreq.ir.demangle import short_name
from blockfreq.ir.instructions import Op
from blockfreq.source.locations import own_location
from blockfreq.source.ownership import is_library


class PlacedSite(NamedTuple):
    """A hint or a condition as it is written, with its site in the IR if it has one."""

    kind: HintKind | None  # None for a condition that has no hint
    written: Written
    site: Site | None = None  # None if the front end made nothing of it, or we cannot tell what
    use: Location | None = None  # of its macro, or the call of its cold function
    lost: str = ""
    uncertainty: str = ""
    ordinal: object = None  # tells apart the hints that have one location, or none
    function: str = ""  # that it stands in, if it has no site


def place_without_source(sites: Sites, unplaced: Iterable[Site]) -> Iterator[PlacedSite]:
    """Yield the hints among these sites, each at the location that the IR gives it."""
    ordinals = _Ordinals()
    for site in unplaced:
        if site.form is Form.STATEMENT or _is_in_library(site):
            continue
        location = own_location(site.location)
        if site.form is Form.COLD_CALL:
            assert site.front.function.module is not None
            callee = site.front.function.module.symbols[site.callee]
            source = callee.read_subprogram()
            declared = location if source is None else start_of(source)
            if "noreturn" not in callee.attributes and not (declared and is_library(declared)):
                written = Written(declared, "cold", short_name(site.callee))
                yield PlacedSite(HintKind.COLD, written, site, location, ordinal=site.callee)
        elif not sites.is_called_wrapper(site):
            written = Written(location, short_name(site.callee), successor=_name_successor(site))
            yield PlacedSite(
                HintKind.EXPECT, written, site, None, site.lost, "", ordinals.next(site)
            )


def branches_without_source(
    sites: Sites, tests: Mapping[FrontEnd, Iterable[int]]
) -> Iterator[PlacedSite]:
    """Yield the user's unhinted two-way branches among these tests, as conditions without text."""
    ordinals = _Ordinals()
    hints = (site for site in sites.all if site.form is not Form.STATEMENT)
    hinted = {(site.front, test) for site in hints for test in site.tests}
    for front in sites.fronts.values():
        for test in tests.get(front, ()):
            if (front, test) in hinted or not is_two_way_branch(front.body, test):
                continue
            first, second = targets(front.body, test)  # a body stands before what follows it
            site = Site(Form.STATEMENT, front, test, (test,), frozenset([int(second < first)]))
            if not is_made_by_compiler(front, test) and not _is_in_library(site):
                written = Written(own_location(site.location), successor=_name_successor(site))
                yield PlacedSite(None, written, site, ordinal=ordinals.next(site))


class _Ordinals:
    """Numbers the tests of one location, as a macro's are, alike in each copy of their code."""

    def __init__(self) -> None:
        self._seen: Counter[object] = Counter()

    def next(self, site: Site) -> object:
        function, location = site.front.function, site.location
        self._seen[function, location] += 1
        home = None if location or function.module is None else function.module.path, function.name
        return self._seen[function, location], None if location else home


def _is_in_library(site: Site) -> bool:
    return site.location is not None and is_library(site.location)


def _name_successor(site: Site) -> str:
    """Return the line that a hit goes to if that tells the successors apart, or else its label."""
    body = site.front.body
    if not site.tests or body.opcode[site.tests[-1]] == Op.SELECT:
        return ""
    successors = targets(body, site.tests[-1])
    block = successors[min(site.hinted)]
    places = {other: own_location(body.block_location(other)) for other in successors}
    own = places[block]
    if own is None or sum(at is None or at.line == own.line for at in places.values()) > 1:
        return f"%{body.label(block)}"
    return f"line {own.line}"
