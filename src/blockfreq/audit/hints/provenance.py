"""Which of the front end's tests a later test descends from.

An ordinary profile counts the IR after LLVM's first passes. By then a test may be inlined, inverted
or merged with its neighbours. It keeps its source position, though, and its values and successors
keep their names. Where these do not single out one test, we name none.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from blockfreq.audit.hints.flow import CASTS, MAX_CHAIN
from blockfreq.audit.hints.front_end import FrontEnd, Position, position_of, targets
from blockfreq.graph.adjacency import NONE
from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location, Subprogram, inline_frames
from blockfreq.ir.instructions import Kind, Op, Type

_ADDED_SUFFIXES = re.compile(r"(\.(i|not)\d*)+$")
_RESULT_NAME = re.compile(r"%(\S+) = ")
_LOGIC = (Op.AND, Op.OR, Op.XOR, Op.SELECT)


class Provenance(NamedTuple):
    """The front end's tests that one later test descends from."""

    front: FrontEnd
    inlined_at: Location | None  # the call that a pass has inlined this copy at
    tests: frozenset[int]  # NONE stands for a part of the condition that we cannot place


class _TestIndex:
    """What the tests of one function can be known by."""

    def __init__(self, front: FrontEnd) -> None:
        self.at_branch = front.tests_by_position
        self.at_value: dict[Position, set[int]] = defaultdict(set)
        self.named: dict[str, set[int]] = defaultdict(set)
        for test in front.tests:
            for value in _condition_values(front, test):
                self.at_value[position_of(front.body.location(value))].add(test)
                self.named[_name(front.body, value)].add(test)
        self.at_value.pop((), None)
        self.named.pop("", None)


class ProvenanceIndex:
    """Finds the provenance of a test among the front end's functions."""

    def __init__(self, fronts: Mapping[str, FrontEnd]) -> None:
        self._fronts = fronts
        self._indexes: dict[FrontEnd, _TestIndex] = {}
        # Line tables may not tell a template's instances apart, and then the first stands for all.
        self._by_source: dict[Subprogram | None, FrontEnd] = {}
        for front in fronts.values():
            self._by_source.setdefault(front.function.read_subprogram(), front)

    def find(self, symbol: str, body: Body, test: int) -> Provenance | None:
        """Return the tests that went into one test of the later function `symbol`."""
        leaves = condition_leaves(body, test)
        for instruction in (test, *leaves):
            for front, inlined_at in self.owners(symbol, body.location(instruction)):
                if front not in self._indexes:
                    self._indexes[front] = _TestIndex(front)
                marks, depth = self._indexes[front], len(position_of(inlined_at))
                found = {_of_leaf(marks, body, leaf, inlined_at) for leaf in leaves}
                own = position_of(body.location(test))
                here = marks.at_branch.get(own[: len(own) - depth], set())
                if len(leaves) < 2 and here:
                    found = {_single_out(front, here, found, body, test)}
                if found - {NONE}:
                    return Provenance(front, inlined_at, frozenset(found))
        return None

    def owners(
        self, symbol: str, location: Location | None
    ) -> Iterator[tuple[FrontEnd, Location | None]]:
        """Yield each function that may have held a location, and where it was inlined since."""
        for frame in inline_frames(location):
            if (front := self.owner(symbol, frame)) is not None:
                yield front, frame.inlined_at

    def owner(self, symbol: str, frame: Location) -> FrontEnd | None:
        """Return the function in which one frame of a location in `symbol` was written."""
        if frame.inlined_at is None:
            return self._fronts.get(symbol)
        return self._by_source.get(frame.subprogram)


def condition_leaves(body: Body, test: int) -> list[int]:
    """Return the instructions that a test's condition combines with `and`, `or` and `not`."""
    leaves, pending = [], body.decode(test).operands[:1]
    for value in pending:
        if value.kind == Kind.INSTRUCTION and len(pending) < MAX_CHAIN:
            is_truth = value.type == Type.INTEGER and value.bits == 1
            if is_truth and body.opcode[value.index] in (*_LOGIC, Op.FREEZE):
                pending += body.decode(value.index).operands
            else:
                leaves.append(value.index)
    return leaves


def is_range_check(body: Body, test: int) -> bool:
    """Tell whether two tests of one value became one comparison, which is named as their `or`."""
    return any(_name(body, leaf).startswith("or.cond") for leaf in condition_leaves(body, test))


def is_inverted(front: Body, test: int, body: Body, copy: int) -> bool | None:
    """Tell by their successors whether a copy of a branch has its slots swapped, if they show."""
    if Op.SELECT in (front.opcode[test], body.opcode[copy]):
        return None
    for marks_of in (_label_marks, _code_marks):
        first, second = (marks_of(front, way) for way in targets(front, test))
        now_first, now_second = (marks_of(body, way) for way in targets(body, copy))
        kept = len(first & now_first) + len(second & now_second)
        swapped = len(first & now_second) + len(second & now_first)
        if kept != swapped:
            return swapped > kept
    return None


def _label_marks(body: Body, block: int) -> set[object]:
    return {_ADDED_SUFFIXES.sub("", body.label(block))} if body.block_names[block] else set()


def _code_marks(body: Body, block: int) -> set[object]:
    places = (position_of(body.location(index)) for index in body.instructions(block))
    return {place for position in places for place in position if place[1]}


def _of_leaf(marks: _TestIndex, body: Body, leaf: int, inlined_at: Location | None) -> int:
    """Return the front end's test that a leaf of a condition comes from, or NONE.

    A leaf may come from a function that the condition calls, so we try each level outward.
    """
    own = position_of(body.location(leaf))
    position = own[: len(own) - len(position_of(inlined_at))]
    named = marks.named.get(_name(body, leaf), set())
    found = named if not own else set()
    for start in range(len(position)):
        found = found or marks.at_value.get(position[start:], set())
    return _only(found if len(found) == 1 else found & named)


def _single_out(front: FrontEnd, tests: set[int], by_leaf: set[int], body: Body, copy: int) -> int:
    """Return the one of several tests at a position that a copy comes from, or NONE.

    All the tests of a macro have one position.
    """
    if len(tests) == 1:
        return _only(tests)
    if body.opcode[copy] != Op.SELECT:
        labels = [_label_marks(body, way) for way in targets(body, copy)]
        branches = (test for test in tests if front.body.opcode[test] != Op.SELECT)
        alike = {
            test
            for test in branches
            if any(_label_marks(front.body, way) in labels for way in targets(front.body, test))
        }
        return _only(by_leaf & (alike or tests) or alike)
    return _only(tests & by_leaf)


def _only(tests: Iterable[int]) -> int:
    first, *others = *tests, NONE
    return first if len(others) <= 1 else NONE


def _name(body: Body, instruction: int) -> str:
    found = _RESULT_NAME.match(body.text(instruction) or "")
    return "" if found is None or found[1].isdigit() else _ADDED_SUFFIXES.sub("", found[1])


def _condition_values(front: FrontEnd, test: int) -> list[int]:
    """Return the instructions that turn a test's comparisons into its condition, and those."""
    body = front.body
    values, pending = [], body.decode(test).operands[:1]
    for value in pending:
        if value.kind == Kind.INSTRUCTION and len(pending) < 4 * MAX_CHAIN:
            values.append(value.index)
            step = body.decode(value.index)
            is_truth_test = step.opcode == Op.ICMP and step.operands[1].is_constant()
            if is_truth_test or front.flow.is_expect(value.index):
                pending += step.operands[:1]
            elif step.opcode in (*CASTS, Op.AND, Op.OR, Op.XOR, Op.PHI):
                pending += step.operands
    return values
