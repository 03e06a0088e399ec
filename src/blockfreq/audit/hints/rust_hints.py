"""The hints of a Rust crate, each joined to the branch that it is meant for.

rustc turns a hint into weights before there is any IR, and leaves no trace of the call. It also
weighs every way to a panic alike. So we start from the source: `cold_path()` marks the block that
it stands in, and we seek the branch that leads into that block, with weights or without.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from blockfreq.audit.hints.copies import FOLDED
from blockfreq.audit.hints.front_end import (
    FrontEnd,
    Position,
    heaviest,
    is_two_way_branch,
    position_of,
    shortcut_slot,
    targets,
)
from blockfreq.audit.hints.placed import PlacedSite
from blockfreq.audit.hints.records import HintKind, Written
from blockfreq.audit.hints.sites import Form, Site, Sites
from blockfreq.audit.hints.spelling import describe, first_argument
from blockfreq.graph.adjacency import NONE
from blockfreq.ir.debug import Location, inline_frames
from blockfreq.ir.demangle import short_name
from blockfreq.ir.instructions import Op
from blockfreq.source.locations import is_wrapper_name, own_location
from blockfreq.source.rust import RustFile
from blockfreq.source.tokens import TokenFile

_NO_BRANCH = (
    "rustc weighs only a branch of the function that holds the call, once it has inlined what it "
    "can. Call it directly in the arm of the `if` or `match`"
)
_NOT_INLINED = (
    "rustc did not inline `{}`, so the hint is gone before the test. Mark that `#[inline(always)]`"
)

_Place = tuple[RustFile, int]  # a token


class RustHints:
    """Joins the hints in a crate's files to their sites in the IR."""

    def __init__(
        self,
        sites: Sites,
        files: Iterable[TokenFile],
        file_of: Callable[[Location], TokenFile | None],
    ) -> None:
        self._sites, self._file_of = sites, file_of
        self._files = {file: RustFile(file) for file in files}
        functions = [f for file in self._files.values() for f in file.functions]
        self._markers = {"cold_path", *(f.name for f in functions if f.is_cold and f.is_empty)}
        self._tests: dict[_Place, list[tuple[FrontEnd, int]]] = defaultdict(list)
        self._entered: dict[_Place, list[tuple[FrontEnd, int, int]]] = defaultdict(list)
        self._calls: dict[_Place, list[tuple[FrontEnd, int]]] = defaultdict(list)
        self._compiled: dict[_Place, str] = {}  # a function with code from each token
        cold_calls = (site for site in sites.all if site.form is Form.COLD_CALL and site.tests)
        self._cold_guards = {(site.front, site.tests[-1]) for site in cold_calls}
        for front in sites.fronts.values():
            self._index(front)

    def place(self) -> Iterator[PlacedSite]:
        for file in self._files.values():
            for index, token in enumerate(file.tokens):
                is_call = file.word(index + 1) == "(" and file.word(index - 1) not in ("fn", ".")
                if is_call and (token.text in self._markers or is_wrapper_name(token.text)):
                    around = file.function_around(index)
                    if around is None or not is_wrapper_name(around.name):
                        is_marker = token.text in self._markers
                        yield from (self._cold_path if is_marker else self._wrapper)(file, index)
                elif token.text in ("if", "while") and self._sites.is_front_end:
                    yield from self._condition(file, index)
        yield from self._cold_functions()

    def _condition(self, file: RustFile, keyword: int) -> Iterator[PlacedSite]:
        """Yield the sites of an `if` or a `while`, unless a hint weighs them."""
        block = file.block_after(keyword)
        header = range(keyword, block.start)
        condition = file.condition(header)
        if condition is None or any(is_wrapper_name(file.word(index)) for index in header):
            return
        written = describe(file.tokens[keyword], condition)
        is_tested = any((file, index) in self._tests for index in header)
        for site in self._entries(file, block, header) if is_tested else ():
            front, slots = site.front, frozenset(range(2))
            is_hinted = (front, site.instruction) in self._cold_guards or front.weights(
                site.instruction
            )
            if is_two_way_branch(front.body, site.instruction) and not is_hinted:
                site = site._replace(form=Form.STATEMENT, hinted=slots - site.hinted)
                yield PlacedSite(None, written, site, uncertainty=_doubt(site))

    def _index(self, front: FrontEnd) -> None:
        body = front.body
        places = [list(self._places(body.location(i))) for i in range(len(body.opcode))]
        self._compiled |= {place: front.function.name for own in places for place in own}
        for call in front.flow.callees:
            for place in places[call]:
                self._calls[place].append((front, call))
        for test in front.tests:
            for place in places[test]:
                self._tests[place].append((front, test))
            for slot, way in enumerate(targets(body, test)):
                inside = {
                    place
                    for i in (body.instructions(way) if way >= 0 else ())
                    for place in places[i]
                }
                for place in inside:
                    self._entered[place].append((front, test, slot))

    def _places(self, location: Location | None) -> Iterator[_Place]:
        while location is not None:
            file = self._file_of(location)
            if file is not None and file in self._files and location.line:
                yield self._files[file], self._files[file].at(location.line, location.column)
            location = location.inlined_at

    def _cold_path(self, file: RustFile, index: int) -> Iterator[PlacedSite]:
        block = file.block_around(index)
        header = file.header_of(block.start)
        condition = file.condition(header)
        expected = None if condition is None else file.word(block.start - 1) == "else"
        written = describe(file.tokens[index], condition, expected)
        excerpt = describe(file.tokens[index], None).excerpt
        written = written._replace(excerpt=excerpt, marks_else=bool(expected))
        sites = self._entries(file, block, header)
        for site in sites:
            weights = site.front.weights(site.instruction)
            is_weighed = weights and heaviest(weights) <= site.hinted
            lost = "" if is_weighed else _NO_BRANCH
            yield PlacedSite(HintKind.COLD_PATH, written, site, None, lost, _doubt(site))
        if not sites:
            yield self._without_site(HintKind.COLD_PATH, written, file, index, _NO_BRANCH)

    def _entries(self, file: RustFile, block: range, header: range) -> list[Site]:
        """Return a site for each test outside a block that leads into it."""
        inner, own = set(self._tests_in(file, block)), self._tests_in(file, header)
        slots: dict[tuple[FrontEnd, int], set[int]] = defaultdict(set)
        for index in block[:-1]:
            for front, test, slot in self._entered.get((file, index), ()):
                if (front, test) not in inner and (not own or (front, test) in own):
                    slots[front, test].add(slot)
        for front, test in own if not slots else ():  # a block with no code of its own
            if weights := front.weights(test):
                slots[front, test] = set(range(len(weights))) - heaviest(weights)
        by_way: dict[object, list[int]] = defaultdict(list)
        for front, test in sorted(slots, key=lambda found: found[1]):
            by_way[front, targets(front.body, test)[min(slots[front, test])]].append(test)
        sites = []
        for (front, last), into in slots.items():
            ways = targets(front.body, last)
            if by_way[front, ways[min(into)]][-1] == last and len(into) < len(ways):
                tests = self._chain(front, last, file, header)
                sites.append(
                    Site(Form.WEIGHTS, front, last, tests, frozenset(range(len(ways))) - into)
                )
        return sites

    def _chain(self, front: FrontEnd, last: int, file: RustFile, tokens: range) -> tuple[int, ...]:
        """Return the tests in these tokens that decide without the `last`, as in `a && b`, and it.

        rustc sends such runs straight to their outcome, also past a `likely` around them.
        """
        body, ways = front.body, targets(front.body, last)
        rank = body.cfg.order().rank
        copy = self._inlined_at(body.location(last), file)
        earlier = {
            test: rank[body.block_of(test)]
            for owner, test in self._tests_in(file, tokens)
            if owner is front
            and body.opcode[test] != Op.SELECT
            and self._inlined_at(body.location(test), file) == copy
            and any(shortcut_slot(body, way, ways) != NONE for way in targets(body, test))
        }
        before = (test for test in earlier if NONE < earlier[test] < rank[body.block_of(last)])
        return *sorted(before, key=earlier.__getitem__), last

    def _tests_in(self, file: RustFile, tokens: Iterable[int]) -> list[tuple[FrontEnd, int]]:
        found = (test for index in tokens for test in self._tests.get((file, index), ()))
        return list(dict.fromkeys(found))

    def _inlined_at(self, location: Location | None, file: RustFile) -> Position:
        """Return what tells apart the copies of a file's code in one function."""
        for frame in inline_frames(location):
            name = "" if frame.subprogram is None else frame.subprogram.name
            is_own = (found := self._file_of(frame)) is not None and self._files.get(found) is file
            if is_own and not is_wrapper_name(name) and not name.startswith("{closure"):
                return position_of(frame.inlined_at)
        return ()

    def _wrapper(self, file: RustFile, index: int) -> Iterator[PlacedSite]:
        token = file.tokens[index]
        expected = not any(
            word in token.text.lower() for word in ("unlikely", "false", "rarely", "seldom")
        )
        written = describe(token, first_argument(token), expected)
        places = [(file, start) for start in range(file.start_of_path(index), index + 1)]
        argument = file.brackets(index + 1)
        found = _weighed(self._tests_in(file, range(places[0][1], index + 1)))
        # rustc may have put the weights on a `match` in the argument, and left no other test.
        found = found or [
            (front, test)
            for front, test in _weighed(self._tests_in(file, argument))
            if front.body.opcode[test] == Op.SWITCH
        ]
        for front, test in found:
            tests = self._chain(front, test, file, argument)
            site = Site(Form.WEIGHTS, front, test, tests, heaviest(front.weights(test)))
            yield PlacedSite(HintKind.EXPECT, written, site, uncertainty=_doubt(site))
        lost = _NOT_INLINED.format(token.text)
        for front, call in (call for place in places for call in self._calls.get(place, ())):
            if not found and short_name(front.flow.callees[call]).endswith(token.text):
                users = tuple(test for test in front.tests if front.body.condition(test) == call)
                site = Site(Form.WRAPPED, front, call, users[:1], frozenset([0 if expected else 1]))
                yield PlacedSite(HintKind.EXPECT, written, site, lost=lost)
        if not found:
            yield self._without_site(HintKind.EXPECT, written, file, index, _NO_BRANCH)

    def _cold_functions(self) -> Iterator[PlacedSite]:
        calls = defaultdict(list)
        for site in self._sites.all:
            if site.form is Form.COLD_CALL and any(self._places(site.location)):
                calls[short_name(site.callee).rpartition("::")[2]].append(site)
        for file in self._files.values():
            for function in file.functions:
                if function.is_cold and not function.is_empty:
                    word = file.tokens[function.cold_attribute]
                    written = describe(word, None, spelling="#[cold]")._replace(
                        condition=function.name
                    )
                    yield PlacedSite(HintKind.COLD, written)
                    for site in calls[function.name]:
                        if self._is_defined_at(site, file, function.body):
                            yield PlacedSite(
                                HintKind.COLD, written, site, own_location(site.location)
                            )

    def _is_defined_at(self, call: Site, file: RustFile, body: range) -> bool:
        """Methods share names. Of a function in another codegen unit we know only the name."""
        callee = self._sites.fronts.get(call.callee)
        if callee is None:
            return True
        places = (self._places(callee.body.location(i)) for i in range(len(callee.body.opcode)))
        return any(at is file and index in body for own in places for at, index in own)

    def _without_site(
        self, kind: HintKind, written: Written, file: RustFile, index: int, lost: str
    ) -> PlacedSite:
        """It is lost only if its function was compiled."""
        around = file.function_around(index)
        places = () if around is None else ((file, inner) for inner in around.body)
        name = next(filter(None, map(self._compiled.get, places)), "")
        return PlacedSite(kind, written, lost=lost if name else "", function=name)


def _weighed(tests: Iterable[tuple[FrontEnd, int]]) -> list[tuple[FrontEnd, int]]:
    return [(front, test) for front, test in tests if front.weights(test)]


def _doubt(site: Site) -> str:
    """Return `FOLDED` if the tested variable is given a constant on a path that skips the test."""
    flow, body = site.front.flow, site.front.body
    for value, step in flow.chain(body.decode(site.tests[0]).operands[0]):
        if step is not None and step.opcode == Op.LOAD and value.bits <= 8:
            stored, reaching = flow.stored(step.operands[0]), flow.reaching_stores(value.index)
            if sum(v.is_constant() for v in stored) > sum(v.is_constant() for v in reaching):
                return FOLDED
    return ""
