"""The hints and conditions of a C or C++ unit, each joined to its sites in the IR."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cached_property

from blockfreq.audit.hints.alignment import align
from blockfreq.audit.hints.copies import AMBIGUOUS
from blockfreq.audit.hints.flow import belief_of
from blockfreq.audit.hints.front_end import FrontEnd, heaviest, targets
from blockfreq.audit.hints.marks import (
    BUILTINS,
    HINT_WORDS,
    Mark,
    evaluation_order,
    find_marks,
    stated_value,
)
from blockfreq.audit.hints.operands import operands_of
from blockfreq.audit.hints.placed import PlacedSite, place_without_source
from blockfreq.audit.hints.records import HintKind
from blockfreq.audit.hints.sites import Form, Site, Sites
from blockfreq.audit.hints.spelling import describe, location_of
from blockfreq.ir.debug import Location, start_of
from blockfreq.ir.demangle import short_name
from blockfreq.ir.instructions import Op
from blockfreq.source.declarations import Declaration, declaration_of
from blockfreq.source.locations import own_location
from blockfreq.source.macros import file_token
from blockfreq.source.pruning import Wanted
from blockfreq.source.statements import Statements, written_condition
from blockfreq.source.ternaries import ternary_condition, written_ternary_condition
from blockfreq.source.tokens import Token, TokenFile
from blockfreq.source.translation_unit import TranslationUnit

_UNOPTIMIZED = "clang emits no hints at -O0"
_CONTRADICTED = "clang ignores it, since another attribute contradicts it. Remove one of them"

_Position = tuple[TokenFile | None, int, int]


def wanted_code(
    sites: Sites, fronts: Container[FrontEnd], file_of: Callable[[Location], TokenFile | None]
) -> Wanted:
    """Return what `CHints` needs of a unit to place all hints, and the conditions of `fronts`."""
    lines = defaultdict(list)
    for site in sites.all if sites.is_front_end else ():
        if site.front in fronts and (at := site.location) is not None:
            lines[file_of(at)].append(at.line)
    return Wanted(HINT_WORDS | _spellings(sites), {f: sorted(own) for f, own in lines.items()})


class CHints:
    """Joins the hints and conditions in a unit's tokens to their sites in the IR.

    `file_of` gives the file of a location in the IR, if that is the user's.
    """

    def __init__(
        self, sites: Sites, unit: TranslationUnit, file_of: Callable[[Location], TokenFile | None]
    ) -> None:
        self._sites, self._unit, self._file_of = sites, unit, file_of
        self._code = Statements(unit.tokens)
        self._marks = {mark.position: mark for mark in find_marks(self._code, _spellings(sites))}
        self._by_form: dict[Form, list[Site]] = defaultdict(list)
        for site in sorted(sites.all, key=lambda site: site.instruction):
            if site.location is None or file_of(site.location) in unit.files:
                self._by_form[site.form].append(site)
        self._placed: set[int] = set()  # the marks that need no further word

    def place(self) -> Iterator[PlacedSite]:
        weighed = [s for s in self._by_form[Form.WEIGHTS] if _opcode(s) != Op.SWITCH]
        if not self._sites.is_front_end and weighed and not self._by_form[Form.EXPECT]:
            yield from self._lowered(self._by_form[Form.WEIGHTS])
        else:
            yield from self._calls()
            yield from self._statements()
            yield from self._ternaries()
        yield from self._cold_functions()
        for index, mark in self._marks.items() if self._unit.is_exact else ():
            if index not in self._placed:
                yield from self._without_site(mark)

    def _without_site(self, mark: Mark) -> Iterator[PlacedSite]:
        """Yield a hint that clang made nothing of. Unless that is for -O0, no run tested it."""
        token = self._unit.outermost[mark.position]
        compiled = () if mark.kind is HintKind.COLD else self._compiled_lines.get(token.file, ())
        function = next((front.function for front, lines in compiled if token.line in lines), None)
        if function is None:
            yield from self._hint(mark, None)
            return
        is_unoptimized = "optnone" in function.attributes and not mark.lost
        for placed in self._hint(mark, None, _UNOPTIMIZED if is_unoptimized else ""):
            yield placed._replace(function=function.name)

    @cached_property
    def _compiled_lines(self) -> dict[TokenFile | None, list[tuple[FrontEnd, range]]]:
        """By file, each function that was compiled from it, and its lines."""
        lines = defaultdict(list)
        for front in self._sites.fronts.values():
            if (source := front.function.read_subprogram()) is not None:
                ends = map(front.body.branch_location, range(front.body.cfg.block_count))
                last = max((at.line for at in ends if at and at.file == source.file), default=0)
                lines[self._file_of(start_of(source))].append((front, range(source.line, last + 1)))
        return lines

    def _calls(self) -> Iterator[PlacedSite]:
        """Only an attribute gives an `llvm.expect` of one bit, and its statement stands for it."""
        calls = [s for s in self._by_form[Form.EXPECT] if _operand_bits(s) > 1]
        calls += [s for s in self._by_form[Form.WRAPPED] if self._is_spelled(s)]
        at = self._index(
            (index, range(self._start_of_name(index), index + 1))
            for index, mark in self._marks.items()
            if mark.kind is HintKind.EXPECT
        )

        def choices(site: Site) -> set[int]:
            names = BUILTINS if site.form is Form.EXPECT else (_last_name(site.callee),)
            return {i for i in at.get(self._position(site.location), ()) if self._word(i) in names}

        for site, found in align(((site, choices(site)) for site in calls), self._order):
            if not found:
                yield from place_without_source(self._sites, [site])
            elif len(found) > 1:
                yield from self._ambiguous(found)
            else:
                yield from self._call(self._marks[found[0]], site)

    def _call(self, mark: Mark, site: Site) -> Iterator[PlacedSite]:
        name, wrappers = site.front.function.name, self._sites.wrappers
        if self._sites.is_called_wrapper(site) and wrappers[name].is_spelling:
            self._placed.add(mark.position)
            return
        if site.form is Form.WRAPPED:
            expected = site.front.flow.wrappers[site.callee].expected
        else:
            expected = belief_of(site.front.body.decode(site.instruction)).expected
        yield from self._hint(_expecting(mark, site, expected)._replace(lost=site.lost), site)

    def _statements(self) -> Iterator[PlacedSite]:
        code, attributes = self._code, defaultdict(list)
        for mark in self._marks.values():
            if mark.statement is not None:
                attributes[mark.statement.keyword].append(mark)
        hinted = {(s.front, s.tests[-1]) for s in self._by_form[Form.COLD_CALL] if s.tests}
        at = self._index((keyword, self._header(keyword)) for keyword in code.by_keyword)

        def choices(site: Site) -> set[int]:
            body = site.front.body
            tested = [
                site.instruction,
                *filter(lambda i: i >= 0, [body.condition(site.instruction)]),
            ]
            for instruction in tested:
                near = at.get(self._position(body.location(instruction)), ())
                if found := {keyword for keyword in near if _fits(site, self._word(keyword))}:
                    return found
            return set()

        sites = self._by_form[Form.STATEMENT]
        for site, found in align(((site, choices(site)) for site in sites), lambda index: index):
            marks = [mark for keyword in found for mark in attributes[keyword]]
            if len(found) != 1:
                yield from self._ambiguous(mark.position for mark in marks)
                continue
            keyword = code.tokens[found[0]]
            if keyword.text in ("while", "for"):
                site = site._replace(hinted=frozenset([0]))
            wrapper = self._sites.wrappers.get(site.front.function.name)
            if wrapper and wrapper.is_spelling and self._sites.is_called_wrapper(wrapper.site):
                self._placed.update(mark.position for mark in marks)
                continue
            for mark in marks:
                yield from self._hint(*_with_attribute(mark, site))
            has_hint = marks or any(index in self._marks for index in self._header(found[0]))
            is_bare = not has_hint and (site.front, site.instruction) not in hinted
            is_own = self._sites.is_front_end and not keyword.file.is_library
            if site.hinted and is_bare and is_own and (condition := written_condition(keyword)):
                for written, part in operands_of(code, code.by_keyword[found[0]], site):
                    yield PlacedSite(None, written, part, _use(keyword))
                yield PlacedSite(None, describe(keyword, condition), site, _use(keyword))

    def _ternaries(self) -> Iterator[PlacedSite]:
        """Yield the conditions of `?:` that have no hint."""
        code = self._code
        sites = [site for site in self._by_form[Form.STATEMENT] if _fits(site, "cond")]
        marks = code.find({"?"}) if sites else []
        conditions = {index: ternary_condition(code, index) for index in marks}
        at = self._index((index, [*conditions[index][:1], index]) for index in marks)
        choices = ((site, at.get(self._position(site.location), set())) for site in sites)
        for site, found in align(choices, self._order):
            if len(found) != 1 or not conditions[found[0]] or not self._sites.is_front_end:
                continue
            word, condition = code.tokens[found[0]], written_ternary_condition(code, found[0])
            is_bare = self._marks.keys().isdisjoint(conditions[found[0]])
            if condition and is_bare and not word.file.is_library:
                yield PlacedSite(None, describe(word, condition), site)

    def _lowered(self, sites: list[Site]) -> Iterator[PlacedSite]:
        """In IR that passes have been over, a hint is only the weights of its statement's test."""
        spans = [(i, range(i, i + 1)) for i, m in self._marks.items() if m.kind is HintKind.EXPECT]
        for keyword in self._code.by_keyword:
            header = self._header(keyword)
            spans += [(index, header) for index in header if index in self._marks]
        spans += [
            (i, self._header(m.statement.keyword))
            for i, m in self._marks.items()
            if m.statement and not m.lost
        ]
        at = self._index(spans)
        choices = ((site, set(at.get(self._position(site.location), ()))) for site in sites)
        for site, found in align(choices, self._order):
            if len(found) == 1:
                mark = self._marks[found[0]]
                yield from self._hint(_expecting(mark, site, stated_value(self._code, mark)), site)
            else:
                yield from self._ambiguous(found)

    def _cold_functions(self) -> Iterator[PlacedSite]:
        """A function's first declaration stands for the others."""
        first: dict[Declaration, Mark] = {}
        for mark in self._marks.values():
            if mark.declared is not None and first.setdefault(mark.declared, mark) is not mark:
                self._placed.add(mark.position)
        calls = self._by_form[Form.COLD_CALL]
        declarations = {name: declaration_of(name, first) for name in {s.callee for s in calls}}
        for site in calls:
            if (declared := declarations[site.callee]) is not None:
                for placed in self._hint(first[declared], site):
                    yield placed._replace(use=own_location(site.location))

    def _hint(self, mark: Mark, site: Site | None, uncertainty: str = "") -> Iterator[PlacedSite]:
        self._placed.add(mark.position)
        if not mark.word.file.is_library:
            yield PlacedSite(mark.kind, mark.written, site, _use(mark.word), mark.lost, uncertainty)

    def _ambiguous(self, indices: Iterable[int]) -> Iterator[PlacedSite]:
        for index in indices:
            yield from self._hint(self._marks[index], None, AMBIGUOUS)

    def _index(self, spans: Iterable[tuple[int, Iterable[int]]]) -> dict[_Position, set[int]]:
        """Return the owners of these tokens, by each location that clang may give the tokens.

        Before release 22, clang gave a macro's arguments the location of its use too.
        """
        owners: dict[_Position, set[int]] = defaultdict(set)
        for owner, indices in spans:
            for index in indices:
                for token in (file_token(self._unit.tokens[index]), self._unit.outermost[index]):
                    owners[token.file, token.line, token.column].add(owner)
        return owners

    def _header(self, keyword: int) -> range:
        """Return a statement's tokens up to its body, or none if clang decides it on its own."""
        _, opening, closing = self._code.by_keyword[keyword]
        is_constant = opening > keyword + 1 or (
            closing == opening + 2 and self._word(opening + 1) in ("0", "1", "true", "false")
        )
        return range(keyword, keyword if is_constant else closing + 1)

    def _start_of_name(self, index: int) -> int:
        while self._word(index - 1) == "::":
            index -= 2 if self._word(index - 2).isidentifier() else 1
        return index

    def _position(self, location: Location | None) -> _Position:
        return (
            (self._file_of(location), location.line, location.column) if location else (None, 0, 0)
        )

    def _is_spelled(self, site: Site) -> bool:
        return self._sites.wrappers[site.callee].is_spelling

    def _order(self, index: int) -> int:
        return evaluation_order(self._code, index)

    def _word(self, index: int) -> str:
        return self._code.word(index)


def _spellings(sites: Sites) -> set[str]:
    """Return the names of the functions that only spell a hint."""
    return {_last_name(name) for name, found in sites.wrappers.items() if found.is_spelling}


def _expecting(mark: Mark, site: Site, value: int | None) -> Mark:
    """Return a mark that says if its condition is true or false, where the value is a truth."""
    if value not in (0, 1) or (site.tests and _opcode(site) == Op.SWITCH):
        return mark
    return mark._replace(written=mark.written._replace(expected=value != mark.is_negated))


def _with_attribute(mark: Mark, statement: Site) -> tuple[Mark, Site]:
    """Return an attribute, and its statement's site with the slots that it favours."""
    ways = targets(statement.front.body, statement.instruction)
    weights, slots = statement.front.weights(statement.instruction), frozenset(range(len(ways)))
    marked = statement.hinted
    if mark.case is not None:
        marked = frozenset(s for s in slots if ways[s] == ways[min(mark.case, len(ways) - 1)])
    hinted = marked if mark.written.expected else slots - marked
    site = statement._replace(hinted=hinted)
    if mark.lost or "optnone" in statement.front.function.attributes:
        return mark, site
    if mark.case is not None and weights:
        return mark, site._replace(
            neutral=heaviest(weights) - hinted if hinted == marked else site.neutral
        )
    return mark._replace(
        lost="" if weights and heaviest(weights) == hinted else _CONTRADICTED
    ), site


def _fits(site: Site, keyword: str) -> bool:
    if not site.hinted:
        return keyword == "switch"
    body = site.front.body
    label = body.label(targets(body, site.instruction)[min(site.hinted)]).partition(".")[0]
    if label.isdigit():
        return keyword not in ("switch", "cond")
    return keyword == {"do": "while"}.get(label, label)


def _use(word: Token) -> Location | None:
    return None if word.expansion is None else location_of(file_token(word))


def _opcode(site: Site) -> int:
    return site.front.body.opcode[site.tests[-1]]


def _operand_bits(expect: Site) -> int:
    return expect.front.body.decode(expect.instruction).operands[0].bits


def _last_name(symbol: str) -> str:
    return short_name(symbol).rpartition("::")[2]
