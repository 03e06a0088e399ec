"""A program's instructions and source lines, fetched a stretch at a time from LLVM's tools.

Starting a tool costs as much as decoding thousands of instructions, and decoding all of a large
program takes minutes. So functions that lie together are decoded together, on first use.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Final, NamedTuple, Protocol

from blockfreq.ir.debug import Location

_MIN_BATCH_BYTES: Final = 1 << 16
_MAX_BATCHES: Final = 128
_KEPT_BATCHES: Final = 8  # a map alternates between hot, cold and start-up sections


class Instruction(NamedTuple):
    address: int
    text: str
    target: int | None  # the address that it jumps to or calls, if it spells one out
    symbol: str  # the name of that address, or else ""


class Decoder(Protocol):
    """The tools' view of one file. `toolchain` has the one that runs them."""

    def disassemble(self, addresses: range) -> list[Instruction]: ...
    def symbolize(self, addresses: Iterable[int]) -> dict[int, Location | None]: ...


class _Batch:
    def __init__(self, decoder: Decoder, addresses: range) -> None:
        self._decoder = decoder
        self.instructions = sorted(decoder.disassemble(addresses), key=lambda each: each.address)
        self.addresses = [instruction.address for instruction in self.instructions]

    @cached_property
    def locations(self) -> dict[int, Location | None]:
        return self._decoder.symbolize(self.addresses)


class Code:
    """`ranges` are those of the functions, and are all that can be asked about."""

    def __init__(self, decoder: Decoder, ranges: Sequence[range]) -> None:
        size = max(_MIN_BATCH_BYTES, sum(map(len, ranges)) // _MAX_BATCHES)
        batches: list[range] = []
        for part in sorted(ranges, key=lambda part: part.start):
            if batches and part.start < max(batches[-1].start + size, batches[-1].stop):
                batches[-1] = range(batches[-1].start, max(batches[-1].stop, part.stop))
            else:
                batches.append(part)
        self._starts = [batch.start for batch in batches]
        self._batch = lru_cache(_KEPT_BATCHES)(lambda number: _Batch(decoder, batches[number]))

    def instructions(self, extent: range) -> list[Instruction]:
        """Return the instructions of one block."""
        if not extent:
            return []
        batch = self._batch_at(extent.start)
        first, end = (bisect_left(batch.addresses, at) for at in (extent.start, extent.stop))
        return batch.instructions[first:end]

    def location(self, address: int) -> Location | None:
        return self._batch_at(address).locations.get(address)

    def _batch_at(self, address: int) -> _Batch:
        return self._batch(bisect_right(self._starts, address) - 1)
