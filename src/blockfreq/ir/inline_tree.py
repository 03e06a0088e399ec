"""Questions about chains of inlined calls, in time that does not grow with their depth.

Readers make one `Location` for each inlined call, so the chains of a function form a tree. Nodes
are told apart by identity, since comparing or hashing a location walks its whole chain.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from heapq import heappop, heappush

from blockfreq.ir.debug import Location


class FrameFinder:
    """Finds the innermost frame of a location that passes a test. It tests each call once."""

    def __init__(self, test: Callable[[Location], bool]) -> None:
        self._test = test
        # By the id of a call: the call, so that its id stays its own, and the answer for it.
        self._answers: dict[int, tuple[Location, Location | None]] = {}

    def find(self, location: Location | None) -> Location | None:
        """Return the location itself or a call that it was inlined through, or else None."""
        if location is None or self._test(location):
            return location
        walked = []
        call = location.inlined_at
        while call is not None and id(call) not in self._answers and not self._test(call):
            walked.append(call)
            call = call.inlined_at
        found = self._answers[id(call)][1] if id(call) in self._answers else call
        self._answers.update((id(each), (each, found)) for each in walked)
        return found


class InlineTree:
    """The inlined calls of one function."""

    def __init__(self) -> None:
        self._depths: dict[int, tuple[Location | None, int]] = {id(None): (None, 0)}

    def depth(self, call: Location | None) -> int:
        """Return how many frames a call's chain has. None stands for the function itself."""
        walked = []
        while call is not None and id(call) not in self._depths:
            walked.append(call)
            call = call.inlined_at
        depth = self._depths[id(call)][1]
        for call in reversed(walked):
            depth += 1
            self._depths[id(call)] = call, depth
        return depth

    def common_call(self, locations: Iterable[Location]) -> Location | None:
        """Return the innermost call that all the locations were inlined through, if any."""
        calls: dict[int, Location | None] = {}
        deepest_first: list[tuple[int, int]] = []

        def add_caller_of(location: Location) -> None:
            call = location.inlined_at
            if id(call) not in calls:
                calls[id(call)] = call
                heappush(deepest_first, (-self.depth(call), id(call)))

        for location in locations:
            add_caller_of(location)
        while len(deepest_first) > 1:
            deepest = calls[heappop(deepest_first)[1]]
            assert deepest is not None
            add_caller_of(deepest)
        return calls[deepest_first[0][1]]
