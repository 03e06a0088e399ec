"""What is left of each function's code in the functions that ran, wherever it was inlined.

A copy of a function may run without one of its tests, which the compiler has then decided. The
positions that are left of its other instructions tell whether the test's place was reached.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from blockfreq.audit.hints.front_end import FrontEnd
from blockfreq.audit.hints.provenance import ProvenanceIndex
from blockfreq.audit.hints.runs import MeasuredFunction
from blockfreq.graph.adjacency import NONE
from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location

_SMALL_FUNCTION_BLOCKS = 8  # which may fold away whole when it is inlined

_Place: TypeAlias = tuple[str, int, int]  # a file, a line and a column


class Home(NamedTuple):
    """Where one copy of a function lies."""

    host: str  # the counted function
    inlined_at: Location | None


class Remnants:
    """By front end's function and copy of it, whether each place ran that is left of it."""

    def __init__(self, fronts: Mapping[str, FrontEnd], provenance: ProvenanceIndex) -> None:
        self._fronts, self._provenance = fronts, provenance
        self._left: dict[FrontEnd, dict[Home, dict[_Place, bool]]] = defaultdict(dict)

    def add(self, host: MeasuredFunction, is_unchanged: bool) -> None:
        """Take in a function that ran. No pass has been over one that `is_unchanged`."""
        name, places = host.function.name, set()
        copies: dict[tuple[int, int], dict[_Place, bool] | None] = {}
        for frame, has_run in _frames(host):
            key = id(frame.subprogram), id(frame.inlined_at)  # far cheaper to hash than they are
            if key not in copies:
                copies[key] = self._copy_of(name, frame)
            if (left := copies[key]) is not None:
                places.add(place := (frame.file, frame.line, frame.column))
                left[place] = has_run or left.get(place, False)
        if not is_unchanged and name in self._fronts:
            self._add_folded_calls(self._fronts[name], places)

    def fronts(self) -> set[FrontEnd]:
        """Return the functions that have a copy."""
        return set(self._left)

    def homes(self, front: FrontEnd) -> Iterator[Home]:
        return iter(self._left.get(front, ()))

    def may_have_run(self, front: FrontEnd, home: Home, block: int) -> bool:
        """Judge a block by what is left of it and its successors, or else of those above.

        An instruction that a pass moves into another block loses its position.
        """
        body, has_run = front.body, self._left[front][home]
        if not any(has_run.values()):
            return not has_run
        blocks = [block, *body.cfg.successors.of(block)]
        while block != NONE:
            places = (place for near in blocks for place in _places_in(body, near))
            if left := [has_run[place] for place in places if place in has_run]:
                return any(left)
            blocks = [block := body.cfg.dominators().parent[block]]
        return True

    def _copy_of(self, host: str, frame: Location) -> dict[_Place, bool] | None:
        front = self._provenance.owner(host, frame)
        if front is None:
            return None
        return self._left[front].setdefault(Home(host, frame.inlined_at), {})

    def _add_folded_calls(self, caller: FrontEnd, places: set[_Place]) -> None:
        """Note each small function of whose call nothing is left."""
        for call, name in caller.flow.callees.items():
            callee = self._fronts.get(name)
            if callee is not None and callee.body.cfg.block_count <= _SMALL_FUNCTION_BLOCKS:
                at = caller.body.location(call)
                if at is None or (at.file, at.line, at.column) not in places:
                    self._left[callee][Home(caller.function.name, at)] = {}


def _frames(host: MeasuredFunction) -> Iterator[tuple[Location, bool]]:
    """Yield each location in a function, and each call that it was inlined at, and if it ran."""
    body = host.body
    seen: dict[int, Location] = {}
    has_run = [bool(count) for count in host.total_counts]
    for block in sorted(range(len(has_run)), key=has_run.__getitem__, reverse=True):
        for frame in map(body.location, body.instructions(block)):
            while frame is not None and id(frame) not in seen:
                seen[id(frame)] = frame
                yield frame, has_run[block]
                frame = frame.inlined_at


def _places_in(body: Body, block: int) -> Iterator[_Place]:
    for at in filter(None, map(body.location, body.instructions(block))):
        yield at.file, at.line, at.column
