"""One function as its front end wrote it: its tests, their weights, and how they group."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

from blockfreq.audit.hints.flow import MAX_CHAIN, Belief, ValueFlow
from blockfreq.graph.adjacency import NONE
from blockfreq.ir.body import Attachment, Body
from blockfreq.ir.debug import Location
from blockfreq.ir.instructions import Op, Type
from blockfreq.ir.module import Function
from blockfreq.predict.expect import lower_hints
from blockfreq.predict.metadata import parse_branch_weights

Position: TypeAlias = tuple[tuple[str, int, int], ...]  # a location, and the calls it is inlined at

# Clang's names for the block that a true condition leads to.
_BODY_LABEL = re.compile(r"(if\.then|cond\.true|(while|for|do)\.body)\d*")
# What clang gives the test before a static variable's first use, light side first.
GUARD_WEIGHTS = ([1, 2**10 - 1], [1, 2**20 - 1])


class FrontEnd:
    """A *test* is a conditional `br`, `switch` or `select`. Its *slots* are those of `!prof`."""

    def __init__(self, function: Function, body: Body, wrappers: Mapping[str, Belief]) -> None:
        self.function = function
        self.body = body
        self.flow = ValueFlow(self.body, wrappers)
        self.lowered = lower_hints(self.body)

    @cached_property
    def tests(self) -> list[int]:
        return tests_of(self.body)

    @cached_property
    def tests_by_position(self) -> dict[Position, set[int]]:
        """The tests that have a location. All those of a macro have one."""
        found: dict[Position, set[int]] = {}
        for test in self.tests:
            if position := position_of(self.body.location(test)):
                found.setdefault(position, set()).add(test)
        return found

    def weights(self, test: int) -> Sequence[int]:
        """Return the weights that hints give a test, or none."""
        body, lowered = self.body, self.lowered
        if body.opcode[test] == Op.SELECT:
            from_expect = lowered.select_weights.get(test)
        else:
            from_expect = lowered.weights.get(body.block_of(test))
        return from_expect or hint_weights(self.function, body, test)

    def condition_tests(self, last: int, first_block: int | None = None) -> tuple[int, ...]:
        """Return the branches that work out a condition, and last the test that decides it."""
        body = self.body
        first = self.flow.first_block(last) if first_block is None else first_block
        ends = (body.terminator(block) for block in range(first, body.block_of(last)))
        return *(end for end in ends if is_two_way_branch(body, end)), last

    @cached_property
    def statements(self) -> dict[int, tuple[int, ...]]:
        """By the block that a true condition leads to, the tests of that `if`, loop or `?:`.

        Clang names that block. Without names we know only the statements with an attribute.
        """
        body, cfg = self.body, self.body.cfg
        bodies = {b for b in range(cfg.block_count) if _BODY_LABEL.fullmatch(body.label(b))}
        for test in self.tests if not any(body.block_names) else ():
            if is_two_way_branch(body, test) and self.flow.is_expect(body.condition(test)):
                bodies.add(min(targets(body, test)))
        found = {}
        for block in sorted(bodies):
            if into := self._branches_into(block):
                both = {b for way in targets(body, into[-1]) for b in self._branches_into(way)}
                first = min(self.flow.first_block(test) for test in both)
                if (above := cfg.dominators().parent[block]) != NONE and len(into) > 1:
                    first = min(first, above)
                found[block] = self.condition_tests(into[-1], first)
        return found

    def _branches_into(self, block: int) -> list[int]:
        ends = map(self.body.terminator, sorted(self.body.cfg.predecessors().of(block)))
        return [end for end in ends if is_two_way_branch(self.body, end)]


def position_of(location: Location | None) -> Position:
    """Return a location's file, line and column, and those of each call that it is inlined at."""
    places = []
    while location is not None:
        places.append((location.file, location.line, location.column))
        location = location.inlined_at
    return tuple(places)


def tests_of(body: Body) -> list[int]:
    """Return each two-way `br`, `switch` and scalar `select` of a body."""
    opcodes = body.opcode
    return [
        index
        for index in body.find_opcodes(Op.BR, Op.SWITCH, Op.SELECT)
        if opcodes[index] == Op.SWITCH
        or is_two_way_branch(body, index)
        or (opcodes[index] == Op.SELECT and body.decode(index).operands[0].type != Type.VECTOR)
    ]


def is_two_way_branch(body: Body, instruction: int) -> bool:
    is_branch = body.opcode[instruction] == Op.BR
    return is_branch and body.cfg.out_degree(body.block_of(instruction)) == 2


def targets(body: Body, test: int) -> list[int]:
    """Return where each slot leads. A `select` has two ways that are no blocks."""
    if body.opcode[test] in (Op.BR, Op.SWITCH):
        return list(body.cfg.successors.of(body.block_of(test)))
    return [NONE - 1, NONE - 2]


def add_up_slots(body: Body, tests: Sequence[int], counts: Sequence[Sequence[int]]) -> list[int]:
    """Return how often a condition took each slot of its last test, also by a short cut."""
    *earlier, last = tests
    ways, total = targets(body, last), list(counts[-1])
    for test, by_slot in zip(earlier, counts, strict=False):
        for way, count in zip(targets(body, test), by_slot, strict=True):
            if (slot := shortcut_slot(body, way, ways)) != NONE:
                total[slot] += count
    return total


def shortcut_slot(body: Body, block: int, ways: Sequence[int]) -> int:
    """Return which of the `ways` a block is, or jumps straight on to; or NONE."""
    for _ in range(MAX_CHAIN):
        if block in ways:
            return ways.index(block)
        if block < 0 or len(body.instructions(block)) > 1 or body.cfg.out_degree(block) != 1:
            break
        [block] = body.cfg.successors.of(block)
    return NONE


def hint_weights(function: Function, body: Body, test: int) -> Sequence[int]:
    """Return a test's `!prof` weights if a hint gave them, and not a run or the compiler."""
    found = parse_branch_weights(body.metadata(test, Attachment.PROF))
    if found is None or len(found.weights) != len(targets(body, test)):
        return ()
    is_hint = found.is_hint or function.entry_count is None
    distinct = sorted(set(found.weights))
    return found.weights if is_hint and len(distinct) > 1 and distinct not in GUARD_WEIGHTS else ()


def heaviest(weights: Sequence[int]) -> frozenset[int]:
    """Return the slots that have the largest weight."""
    most = max(weights)
    return frozenset(slot for slot, weight in enumerate(weights) if weight == most)
