"""The sum of the runs of one instrumented program or library, as raw profiles hold them.

A test suite leaves thousands of raw files, in which the names and records are all the same. These
are decoded once. Each file's counters are then read as one long integer, so that a single addition
adds them all.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final, NamedTuple

from blockfreq.profile.cursor import Cursor
from blockfreq.profile.instrumented.records import Record, Site, Variant

_TOP_BYTE: Final = 0xFF << 56  # while it is clear in two counters, their sum carries into no other


class RawFunction(NamedTuple):
    name: str
    hash: int
    offset: int  # of its counters, in bytes from the first of all
    length: int
    value_sites: dict[int, list[Site]]  # a sum too, which the reader adds to


class Image:
    """`path` is the file of the first run, and `counters` are that run's."""

    def __init__(self, path: str, variant: Variant, counters: bytes, order: str) -> None:
        self.path = path
        self.functions: list[RawFunction] = []
        self.with_values: list[RawFunction] = []  # those that have value sites
        self.hashes: list[int] = []  # of the functions' names
        self._variant = variant
        self._order = order
        self._size = len(counters)
        self._total = self._as_integer(counters)
        self._top_bytes = int.from_bytes(_TOP_BYTE.to_bytes(8) * (self._size // 8))

    def add(self, counters: bytes) -> bool:
        """Add another run's counters. Return False, and add none, if one might overflow."""
        more = self._as_integer(counters)
        if Variant.BYTE_COVERAGE in self._variant or (self._total | more) & self._top_bytes:
            return False
        self._total += more
        return True

    def records(self) -> Iterator[Record]:
        data = self._total.to_bytes(self._size, "little" if self._order == "<" else "big")
        cursor = Cursor(data, self.path, self._order)
        stamp_bytes = stamp_size(self._variant)
        for name, graph_hash, offset, length, value_sites in self.functions:
            cursor.seek(offset)
            if Variant.BYTE_COVERAGE in self._variant:  # a run clears the byte
                counts = [int(byte == 0) for byte in cursor.take(length)[stamp_bytes:]]
            else:
                counts = cursor.u64s(length)[stamp_bytes // 8 :]
            yield Record(name, graph_hash, counts, value_sites)

    def _as_integer(self, counters: bytes) -> int:
        return int.from_bytes(counters, "little" if self._order == "<" else "big")


def counter_size(variant: Variant) -> int:
    return 1 if Variant.BYTE_COVERAGE in variant else 8


def stamp_size(variant: Variant) -> int:
    """Return the bytes of the time stamp that stands before a function's counters."""
    return 8 if Variant.TEMPORAL in variant else 0
