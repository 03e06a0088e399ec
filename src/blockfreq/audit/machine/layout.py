"""Which edges would fall through if a function's blocks were laid out by their true counts.

This is the bottom-up chaining of Pettis and Hansen, "Profile Guided Code Positioning" (PLDI 1990):
the hottest edge first, each joins the chain that its source ends to the one that its target
starts. It takes O(edges log edges).

Known flaws: it is greedy, and it only moves blocks, where LLVM also copies small ones.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple


class Candidate(NamedTuple):
    """An edge that could fall through."""

    weight: float
    edge: int
    source: int
    target: int


def choose_fall_throughs(candidates: Iterable[Candidate]) -> set[int]:
    """Return the edges that do. No block falls into the entry, which stays first."""
    chosen: set[int] = set()
    has_next: set[int] = set()
    has_previous = {0}
    other_end: dict[int, int] = {}  # by the first and by the last block of each chain
    for _, edge, source, target in sorted(candidates, key=lambda each: (-each.weight, each.edge)):
        if source in has_next or target in has_previous:
            continue
        first, last = other_end.get(source, source), other_end.get(target, target)
        if first != target:  # or the chain would become a ring
            other_end[first], other_end[last] = last, first
            has_next.add(source)
            has_previous.add(target)
            chosen.add(edge)
    return chosen
