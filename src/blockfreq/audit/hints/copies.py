"""A site's counts from an ordinary profile, which counts the copies that passes have left of it.

A copy's counts are the site's own only if no other test went into it, and if no run of the site
goes past it. Where that cannot be shown, the counts are uncertain, and condemn no hint.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from blockfreq.audit.hints.front_end import (
    FrontEnd,
    heaviest,
    hint_weights,
    position_of,
    targets,
    tests_of,
)
from blockfreq.audit.hints.provenance import (
    Provenance,
    ProvenanceIndex,
    condition_leaves,
    is_inverted,
    is_range_check,
)
from blockfreq.audit.hints.remnants import Home, Remnants
from blockfreq.audit.hints.runs import ByWorkload, MeasuredFunction
from blockfreq.audit.hints.shortcuts import may_be_bypassed
from blockfreq.audit.hints.sites import Form, Site, Sites
from blockfreq.graph.adjacency import NONE
from blockfreq.ir.debug import Location
from blockfreq.ir.instructions import Op, Trait

MERGED = "LLVM merged its test with another"
RESHAPED = "LLVM has reshaped its test"
FOLDED = "the compiler has decided some of its runs without a test"
NO_TEST = "no test of its own is left to count"
AMBIGUOUS = "clang left out some tests of its macro, and we cannot tell which"
UNCERTAINTIES = frozenset([MERGED, RESHAPED, FOLDED, NO_TEST, AMBIGUOUS])

_PLAIN_WEIGHTS = [1, 2000]  # of a hint that states no probability


class Copy(NamedTuple):
    """What passes have left of a front end's test in one counted function."""

    host: MeasuredFunction
    inlined_at: Location | None
    block: int
    counts: ByWorkload | None  # by slot of the site's own last test
    uncertainty: str = ""
    partners: frozenset[int] = frozenset()  # the other tests that went into it
    is_weighed: bool | None = None  # None if it is no branch, whose weights would matter
    tests: Sequence[int] = ()  # in `host`
    slots: Sequence[int] = ()  # by slot of the site's last test, that of the copy's


class Copies:
    """The tests of the counted functions, by the front end's test that each descends from."""

    def __init__(self, sites: Sites, counted: Mapping[str, MeasuredFunction]) -> None:
        fronts = sites.fronts
        self._fronts, self._counted, self._is_front_end = fronts, counted, sites.is_front_end
        self._provenance, self._wrappers = ProvenanceIndex(fronts), sites.wrappers
        self._same = {n for n, f in counted.items() if n in fronts and _is_same(fronts[n], f)}
        self._of_test: dict[tuple[FrontEnd, int], list[tuple[str, int, Provenance]]]
        self._of_test = defaultdict(list)
        for name, place in counted.items():
            for test in () if name in self._same else tests_of(place.body):
                if (provenance := self._provenance.find(name, place.body, test)) is not None:
                    for ancestor in provenance.tests:
                        self._of_test[provenance.front, ancestor].append((name, test, provenance))

    def of(self, site: Site) -> list[Copy]:
        name = site.front.function.name
        if not site.tests:
            return list(self._calls(site))
        groups: dict[tuple[str, Location | None], dict[int, Provenance]] = defaultdict(dict)
        for ancestor in site.tests:
            for function, test, provenance in self._of_test.get((site.front, ancestor), ()):
                groups[function, provenance.inlined_at][test] = provenance
        copies = [self._copy(site, self._counted[key[0]], group) for key, group in groups.items()]
        if name in self._same:
            place, block = self._counted[name], site.front.body.block_of(site.tests[-1])
            tests = [_same_test(site.front, place, test) for test in site.tests]
            counts = place.condition_counts(tests)
            uncertainty = NO_TEST if counts is None else ""
            if not self._is_front_end and _looks_merged(site):
                uncertainty = MERGED
            slots = range(len(targets(place.body, tests[-1])))
            copies.append(Copy(place, None, block, counts, uncertainty, tests=tests, slots=slots))
        return copies or list(self._inside_wrapper(site))

    def fronts_that_may_have_run(self) -> set[FrontEnd]:
        """Return all functions but those whose every copy is known never to have run."""
        hosts = {n for n, host in self._counted.items() if host.measurements or host.why_unmeasured}
        fronts = {self._fronts[name] for name in hosts & self._fronts.keys()}
        if not self._is_front_end:  # then each inlined copy is a part of its host
            return fronts
        fronts |= self._remnants.fronts()
        for (front, _), copies in self._of_test.items():
            if any(name in hosts for name, _, _ in copies):
                fronts.add(front)
        return fronts

    def _inside_wrapper(self, site: Site) -> Iterator[Copy]:
        """Yield the copies of a branching wrapper's own test that were inlined at this call."""
        inner = self._wrappers[site.callee].site if site.form is Form.WRAPPED else None
        call = position_of(site.front.body.location(site.instruction))
        if inner is None or not inner.tests or not call:
            return
        order = [0, 1] if inner.hinted == site.hinted else [1, 0]
        for copy in self.of(inner):
            if copy.counts is not None and position_of(copy.inlined_at)[: len(call)] == call:
                counts = {name: [own[slot] for slot in order] for name, own in copy.counts.items()}
                outer = copy.inlined_at and copy.inlined_at.inlined_at
                yield copy._replace(inlined_at=outer, counts=counts, slots=())

    def vanished(self, site: Site, copies: list[Copy]) -> Iterator[Copy]:
        """Yield the copies of the site's function in which its code runs without its test."""
        front = site.front
        found = {Home(copy.host.function.name, copy.inlined_at) for copy in copies}
        block = front.body.block_of(site.tests[-1] if site.tests else site.instruction)
        for home in self._remnants.homes(front):
            if home in found or self._is_site_of_its_own(site, home):
                continue
            if self._remnants.may_have_run(front, home, block):
                cause = FOLDED if copies else NO_TEST
                yield Copy(self._counted[home.host], home.inlined_at, 0, None, cause)

    def _is_site_of_its_own(self, site: Site, home: Home) -> bool:
        """Tell whether a test was inlined before we saw the IR, and is so counted in its host."""
        if not site.tests or home.host not in self._same:
            return False
        host, test = self._fronts[home.host], site.tests[-1]
        position = position_of(site.front.body.location(test)) + position_of(home.inlined_at)
        shape = site.front.body.opcode[test], bool(site.front.weights(test))
        copies = host.tests_by_position.get(position, ())
        return any((host.body.opcode[c], bool(host.weights(c))) == shape for c in copies)

    @cached_property
    def _remnants(self) -> Remnants:
        remnants = Remnants(self._fronts, self._provenance)
        for name, host in self._counted.items():
            if host.measurements:
                remnants.add(host, name in self._same)
        return remnants

    def _copy(self, site: Site, place: MeasuredFunction, group: dict[int, Provenance]) -> Copy:
        body, tests = place.body, sorted(group)
        last, provenance = tests[-1], group[tests[-1]]
        weights = [hint_weights(place.function, body, test) for test in tests]
        is_weighed = any(weights) or (None if body.opcode[last] == Op.SELECT else False)
        partners = frozenset(t for found in group.values() for t in found.tests) - set(site.tests)
        copy = Copy(
            place, provenance.inlined_at, body.block_of(last), None, "", partners, is_weighed, tests
        )
        order = _slot_order(site, place, last)
        counts = place.condition_counts(tests)
        if order is None or counts is None or site.tests[-1] not in provenance.tests:
            return copy._replace(uncertainty=MERGED if partners - {NONE} else RESHAPED)
        by_slot = {name: [slots[slot] for slot in order] for name, slots in counts.items()}
        written = site.front.weights(site.tests[-1])
        is_mixed = weights[-1] and sorted(weights[-1]) != sorted(written)
        uncertainty = ""
        if partners or (len(site.tests) == 1 and (is_mixed or is_range_check(body, last))):
            uncertainty = MERGED
        elif may_be_bypassed(site, body, tests[0], self._fronts):
            uncertainty = FOLDED
        return copy._replace(counts=by_slot, uncertainty=uncertainty, slots=order)

    def _calls(self, site: Site) -> Iterator[Copy]:
        """Yield what is left of a call that no test decides on."""
        here = position_of(site.front.body.location(site.instruction))
        for place, block, location in self._calls_of.get(site.callee, ()):
            if place.function.name in self._same:
                is_copy = place.function.name == site.front.function.name
                is_copy = is_copy and block == site.front.body.block_of(site.instruction)
            else:
                is_copy = bool(here) and position_of(location)[: len(here)] == here
            if is_copy:
                counts = {name: [runs] for name, runs in place.block_counts(block).items()}
                yield Copy(place, None, block, counts)

    @cached_property
    def _calls_of(self) -> dict[str, list[tuple[MeasuredFunction, int, Location | None]]]:
        """By cold function, each block that calls it."""
        calls = defaultdict(list)
        for place in self._counted.values():
            body = place.body
            for call in (i for i, traits in enumerate(body.traits) if traits & Trait.COLD):
                calls[body.callee_name(call)].append(
                    (place, body.block_of(call), body.location(call))
                )
        return calls


def _is_same(front: FrontEnd, place: MeasuredFunction) -> bool:
    """Tell whether nothing but the lowering of hints lies between two bodies."""
    before, after = front.body, place.body
    if before is after:
        return True
    if list(before.cfg.target) != list(after.cfg.target):
        return False
    kept = [op for index, op in enumerate(before.opcode) if not front.flow.is_expect(index)]
    return list(after.opcode) in (kept, list(before.opcode))


def _looks_merged(site: Site) -> bool:
    """Tell whether a hint's test, in IR that passes have been over, holds other tests too."""
    body, test = site.front.body, site.tests[-1]
    if site.form is not Form.WEIGHTS or body.opcode[test] == Op.SWITCH:
        return False
    is_plain = site.probability is not None or sorted(site.front.weights(test)) == _PLAIN_WEIGHTS
    return not is_plain and (len(condition_leaves(body, test)) > 1 or is_range_check(body, test))


def _same_test(front: FrontEnd, place: MeasuredFunction, test: int) -> int:
    is_lowered = len(place.body.opcode) != len(front.body.opcode)
    return test - is_lowered * sum(call < test for call in front.flow.expects)


def _slot_order(site: Site, place: MeasuredFunction, copy: int) -> list[int] | None:
    """Return, by slot of the site's last test, the slot of its copy; or None if we cannot tell."""
    front, test, body = site.front.body, site.tests[-1], place.body
    if Op.SWITCH in (front.opcode[test], body.opcode[copy]):
        if front.opcode[test] != body.opcode[copy]:
            return None
        old, new = (
            [c.number for c in b.decode(i).operands[1:]] for b, i in [(front, test), (body, copy)]
        )
        slot_of = {case: slot for slot, case in enumerate(new, 1)}
        return [0, *map(slot_of.__getitem__, old)] if set(old) == set(new) else None
    before, after = site.front.weights(test), hint_weights(place.function, body, copy)
    if before and after and len(heaviest(before)) == 1:
        inverted: bool | None = heaviest(before) != heaviest(after)
    else:
        inverted = is_inverted(front, test, body, copy)
    return (
        None if inverted is None or len(set(targets(body, copy))) < 2 else [inverted, not inverted]
    )
