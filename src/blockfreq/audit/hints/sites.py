"""Where hints and conditions stand in a front end's IR, before any pass has merged them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple, TypeAlias

from blockfreq.audit.hints.flow import Belief, Source, belief_of
from blockfreq.audit.hints.front_end import FrontEnd, heaviest, is_two_way_branch, targets
from blockfreq.audit.hints.records import Counts
from blockfreq.graph.adjacency import NONE
from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location
from blockfreq.ir.demangle import short_name
from blockfreq.ir.instructions import Op, Trait
from blockfreq.ir.module import Function, Module
from blockfreq.source.locations import is_wrapper_name, nearest_location
from blockfreq.source.ownership import is_library

_WHOLE_CONDITION = "Write the hint around the whole condition, in the test itself"
_STORED = f"LLVM drops a hint that is kept in a variable. {_WHOLE_CONDITION}"
_COMBINED = f"LLVM drops a hint that is not tested on the spot. {_WHOLE_CONDITION}"
_OVERRIDDEN = "another hint on the same test overrides it. Remove one of them"
_NOT_CONSTANT = "the value that it expects is no constant. Give it one"
_RETURNED = "LLVM drops a hint that a function returns, before it inlines. Make `{}` a macro"

ReadBody: TypeAlias = Callable[[Function], Body]


class Form(Enum):
    """How a hint or a condition appears in the front end's IR."""

    EXPECT = auto()  # a call of `llvm.expect`
    WRAPPED = auto()  # a call of a function that returns a hint
    WEIGHTS = auto()  # a test whose hint is `!prof` already
    COLD_CALL = auto()
    STATEMENT = auto()  # an `if`, a loop or a `switch`, with a hint or without


class Site(NamedTuple):
    """A hint or a condition in the front end's IR."""

    form: Form
    front: FrontEnd
    instruction: int
    tests: tuple[int, ...]  # that count it, of which the last decides; maybe none
    hinted: frozenset[int]  # the slots of that last test which count as hits
    probability: float | None = None
    lost: str = ""  # the cause and the remedy
    callee: str = ""
    neutral: frozenset[int] = frozenset()  # the slots that count neither as hits nor as misses

    @property
    def location(self) -> Location | None:
        return nearest_location(self.front.function, self.front.body, self.instruction)

    def counts(self, by_slot: Sequence[int]) -> Counts:
        """Return what the counts of its last test's slots, or of its own counters, come to."""
        if not self.tests:
            return Counts(by_slot[0], (by_slot[1],)) if by_slot[1:] else Counts(neutral=by_slot[0])
        others: Counter[int] = Counter()  # by block, since cases that share one are one way
        for slot, way in enumerate(targets(self.front.body, self.tests[-1])):
            if slot not in self.hinted | self.neutral:
                others[way] += by_slot[slot]
        hits, neutral = (
            sum(by_slot[slot] for slot in slots) for slots in (self.hinted, self.neutral)
        )
        return Counts(hits, tuple(others.values()), neutral)


class Wrapper(NamedTuple):
    """A function that returns a hint."""

    site: Site  # that hint
    is_spelling: bool  # it only hints its parameter, so each call is a hint of its own


class Sites:
    """All the sites of a module, by function and in file order."""

    def __init__(
        self, module: Module, is_front_end: bool = True, read_body: ReadBody | None = None
    ) -> None:
        """Unless it `is_front_end`, passes may have been over the module."""
        read_body = read_body or (lambda function: function.read_body())
        self.module, self.is_front_end = module, is_front_end
        self._beliefs: dict[str, Belief] = {}
        own = (function for function in module if _may_hold_own_code(function, is_front_end))
        self.fronts = {f.name: FrontEnd(f, read_body(f), self._beliefs) for f in own}
        self.wrappers: dict[str, Wrapper] = {}
        self._find_wrappers()
        self.all = [site for front in self.fronts.values() for site in _sites(front, self)]

    def is_called_wrapper(self, site: Site) -> bool:
        """Tell whether a site is the hint that its function returns, to callers in this module."""
        name = site.front.function.name
        wrapper = self.wrappers.get(name)
        return wrapper is not None and wrapper.site[1:3] == site[1:3] and name in self._wrapped

    @cached_property
    def _wrapped(self) -> set[str]:
        return {site.callee for site in self.all if site.form is Form.WRAPPED}

    def _find_wrappers(self) -> None:
        pending = [front for front in self.fronts.values() if front.flow.expects]
        for front in pending:  # which grows by the callers of each wrapper
            name = front.function.name
            if name not in self.wrappers and (found := self._as_wrapper(front)) is not None:
                self._beliefs[name], self.wrappers[name] = found
                pending += [f for f in self.fronts.values() if name in f.flow.callees.values()]

    def _as_wrapper(self, front: FrontEnd) -> tuple[Belief, Wrapper] | None:
        """One that branches, as in `if (b) [[likely]] return true;`, shows only in its name."""
        body, flow, name = front.body, front.flow, short_name(front.function.name)
        ends = [body.terminator(block) for block in range(body.cfg.block_count)]
        sites = {site.instruction: site for site in _hint_calls(front, self)}
        for end in ends:
            if body.opcode[end] == Op.RET and (source := next(flow.sources(end), None)):
                site = sites[source.call]._replace(lost=_RETURNED.format(name))
                return source.belief, Wrapper(site, flow.comes_from_parameter(end))
        if len(sites) == len(flow.expects) == 1 and is_wrapper_name(name.rpartition("::")[2]):
            [site] = sites.values()
            if site.tests and flow.comes_from_parameter(site.tests[-1]):
                return belief_of(body.decode(site.instruction)), Wrapper(site, True)
        return None


def _may_hold_own_code(function: Function, is_front_end: bool) -> bool:
    """Return False for a library's function, unless the user's code may be inlined into it."""
    source = function.read_subprogram()
    return (
        not is_front_end or source is None or source.file.endswith(".rs") or not is_library(source)
    )


def _sites(front: FrontEnd, sites: Sites) -> Iterator[Site]:
    body = front.body
    returned = sites.wrappers.get(front.function.name)
    for site in _hint_calls(front, sites):
        is_returned = returned is not None and site.instruction == returned.site.instruction
        yield returned.site if returned is not None and is_returned else site
    for block, tests in front.statements.items():
        slot = targets(body, tests[-1]).index(block)
        yield Site(Form.STATEMENT, front, tests[-1], tests, frozenset([slot]))
    from_expects = {test for tests in front.lowered.reached.values() for test in tests}
    for test in front.tests:
        if body.opcode[test] == Op.SWITCH and not is_made_by_compiler(front, test):
            yield Site(Form.STATEMENT, front, test, (test,), frozenset())
        if test not in from_expects and (weights := front.weights(test)):
            yield Site(Form.WEIGHTS, front, test, (test,), heaviest(weights), _stated(weights))
    yield from _cold_calls(front)


def _stated(weights: Sequence[int]) -> float | None:
    """Return the probability of weights that `__builtin_expect_with_probability` has left."""
    is_stated = len(weights) == 2 and abs(sum(weights) - 2**31) <= 1
    return max(weights) / sum(weights) if is_stated else None


def _hint_calls(front: FrontEnd, sites: Sites) -> Iterator[Site]:
    flow, reached = front.flow, front.lowered.reached
    wrapped = [call for call, name in flow.callees.items() if name in sites.wrappers]
    if not reached and not wrapped:
        return
    users: dict[int, tuple[int, Source]] = {}
    for test in front.tests:
        for source in flow.sources(test):
            users.setdefault(source.call, (test, source))
    for call in reached:
        site = _at_test(Site(Form.EXPECT, front, call, (), frozenset()), users.get(call))
        belief = belief_of(front.body.decode(call))
        lost = "" if reached[call] else _why_lost(front, call, users.get(call))
        yield site._replace(probability=belief.probability, lost=lost)
    for call in wrapped:
        name = flow.callees[call]
        inner = sites.wrappers[name].site
        site = Site(Form.WRAPPED, front, call, (), frozenset(), inner.probability, inner.lost, name)
        yield _at_test(site, users.get(call))


def _at_test(site: Site, user: tuple[int, Source] | None) -> Site:
    """Return the site with the test that its value goes to, if it says which way that will go."""
    if user is None:
        return site
    (test, source), front = user, site.front
    expected = source.belief.expected
    if front.body.opcode[test] != Op.SWITCH:
        hinted = frozenset() if expected is None else frozenset([0 if expected else 1])
    elif not source.is_stored and (weights := front.lowered.weights.get(front.body.block_of(test))):
        hinted = heaviest(weights)
    else:
        hinted = frozenset()
    return site._replace(tests=front.condition_tests(test), hinted=hinted) if hinted else site


def _why_lost(front: FrontEnd, call: int, user: tuple[int, Source] | None) -> str:
    """Return "" for a hint on a constant, which leaves no test to weigh."""
    value, expected = front.body.decode(call).operands[:2]
    if value.is_constant():
        return ""
    if not expected.is_constant():
        return _NOT_CONSTANT
    if user is not None and front.weights(user[0]):
        return _OVERRIDDEN
    return _STORED if user is not None and user[1].is_stored else _COMBINED


def _cold_calls(front: FrontEnd) -> Iterator[Site]:
    """Yield a site for each test that decides on a cold call, or one without if none does."""
    body, module = front.body, front.function.module
    by_last_test = {tests[-1]: tests for tests in front.statements.values()}
    statement_of = {test: last for last, tests in by_last_test.items() for test in tests}
    seen = set()
    for call, name in front.flow.callees.items():
        if not body.traits[call] & Trait.COLD or module is None or name not in module.symbols:
            continue
        if "cold" not in module.symbols[name].attributes or name.startswith("llvm."):
            continue
        region, guards = _region_before(front, body.block_of(call))
        if not guards or "cold" in front.function.attributes:
            yield Site(Form.COLD_CALL, front, call, (), frozenset(), callee=name)
            continue
        for last in sorted({statement_of.get(guard, guard) for guard in guards}):
            ways = targets(body, last)
            hinted = frozenset(slot for slot, way in enumerate(ways) if way not in region)
            is_overridden = (weights := front.weights(last)) and not heaviest(weights) & hinted
            if (name, last) not in seen and 0 < len(hinted) < len(ways) and not is_overridden:
                seen.add((name, last))
                tests = by_last_test.get(last, (last,))
                yield Site(Form.COLD_CALL, front, call, tests, hinted, callee=name)


def _region_before(front: FrontEnd, block: int) -> tuple[set[int], set[int]]:
    """Return the blocks that surely go on to a block, and the user's tests that lead into them."""
    body, cfg = front.body, front.body.cfg
    region, border, pending = {block}, set(), [block]
    for reached in pending:
        for before in cfg.predecessors().of(reached):
            ways = list(cfg.successors.of(before))
            if body.opcode[body.terminator(before)] == Op.INVOKE:
                del ways[1:]
            if before not in region and region.issuperset(ways):
                region.add(before)
                pending.append(before)
            border.add(before)
    ends = [body.terminator(before) for before in border - region]
    tests = [end for end in ends if body.opcode[end] == Op.SWITCH or is_two_way_branch(body, end)]
    return region, {test for test in tests if not is_made_by_compiler(front, test)}


def is_made_by_compiler(front: FrontEnd, test: int) -> bool:
    """Tell whether a test has no line, or is clang's test of where a jump out of a scope goes."""
    tested = front.body.condition(test)
    text = "" if tested == NONE else front.body.text(tested) or ""
    return "%cleanup." in text or (front.body.location(test) is None and _has_lines(front))


def _has_lines(front: FrontEnd) -> bool:
    return front.function.read_subprogram() is not None
