"""Where the counters lay, in a profile that we recorded ourselves.

A changed hint moves a function's counters and keeps its hash, so LLVM reads an old profile onto the
wrong edges. To notice that, we keep a checksum of the placement in each function that ran. In a
file, each is one *binary id*: LLVM gives those no meaning, and `llvm-profdata merge` keeps them.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Final, TypeAlias

from blockfreq.profile.cursor import name_hash
from blockfreq.profile.instrumented.records import Record

if TYPE_CHECKING:
    from blockfreq.profile.instrumented.placement import Placement

_TAG: Final = b"bfq1"
_ID: Final = struct.Struct("<4sIQQ")  # the tag, the checksum, and the two hashes of the record

Key: TypeAlias = tuple[int, int]  # a record's `name_hash` and its `hash`


class RecordedPlacements:
    """By record, the checksums of its placements. It has several if unlike builds were merged."""

    def __init__(self, entries: Iterable[tuple[Key, int]] = ()) -> None:
        self._checksums: dict[Key, set[int]] = {}
        for key, checksum in entries:
            self._checksums.setdefault(key, set()).add(checksum)

    def __iter__(self) -> Iterator[tuple[Key, int]]:
        return ((key, each) for key, checksums in self._checksums.items() for each in checksums)

    def differ_from(self, record: Record, placement: Placement) -> bool:
        """Tell whether some of a record's counts are known to come from another placement."""
        checksums = self._checksums.get(key_of(record))
        return checksums is not None and checksums != {checksum_of(placement)}

    def unambiguous(self) -> RecordedPlacements:
        """Leave out the records with several, such as an inline function that two units weigh."""
        return RecordedPlacements(entry for entry in self if len(self._checksums[entry[0]]) == 1)

    def as_binary_ids(self) -> list[bytes]:
        return sorted(_ID.pack(_TAG, checksum, *key) for key, checksum in self)

    @staticmethod
    def from_binary_ids(ids: Iterable[bytes]) -> RecordedPlacements:
        ours = (_ID.unpack(each) for each in ids if len(each) == _ID.size and each.startswith(_TAG))
        return RecordedPlacements(((name, graph), checksum) for _, checksum, name, graph in ours)


def key_of(record: Record) -> Key:
    return name_hash(record.name), record.hash


def checksum_of(placement: Placement) -> int:
    """Return a checksum of where a function's counters lie. Stored profiles depend on it.

    It covers the edges' targets, since they say which edge each new node has split.
    """
    nodes = [*placement.counter_nodes, *placement.graph.target]
    return zlib.crc32(struct.pack(f"<{len(nodes)}q", *nodes))
