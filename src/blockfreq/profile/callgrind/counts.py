"""What callgrind counted in one program or shared library, by address."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple


class Transfer(NamedTuple):
    """A jump or a call, from one instruction to another."""

    source: int
    target: int


class ObjectCounts:
    """Addresses are those of the ELF file, wherever it was loaded.

    Callgrind takes a jump for a call if it leads to a symbol, as a tail call does.
    """

    def __init__(self) -> None:
        self.instructions = 0  # executed, in all
        self.runs: Counter[int] = Counter()  # by the address of an instruction
        self.jumps: Counter[Transfer] = Counter()  # taken ones only
        self.calls: Counter[Transfer] = Counter()  # within this object only
        self.places: dict[Transfer, tuple[str, int]] = {}  # the file and line that first gave each

    @property
    def taken_jumps(self) -> int:
        return self.jumps.total()

    def add(self, other: ObjectCounts) -> None:
        self.instructions += other.instructions
        self.runs.update(other.runs)
        self.jumps.update(other.jumps)
        self.calls.update(other.calls)
        self.places = other.places | self.places


def add_up(runs: Iterable[dict[str, ObjectCounts]]) -> dict[str, ObjectCounts]:
    """Return the sum of several runs, each of which is keyed by the paths of its objects."""
    total: dict[str, ObjectCounts] = {}
    for run in runs:
        for path, counts in run.items():
            total.setdefault(path, ObjectCounts()).add(counts)
    return total
