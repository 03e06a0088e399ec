"""Decoding `.llvm_bb_addr_map`, in which LLVM lists the blocks of each function that it emits.

This matches `decodeBBAddrMapImpl` in LLVM 22's Object/ELF.cpp, for versions 2 to 5. A function
has one range of addresses, or several if it was split. Its blocks come in layout order, and after
them, in the same order, what `-pgo-analysis-map` adds.
"""

from __future__ import annotations

from enum import IntFlag
from typing import Final, Literal, NamedTuple

from blockfreq.numeric.digits import U32_MAX, U64_MAX
from blockfreq.numeric.probability import DENOMINATOR
from blockfreq.support.errors import InputError

_OLDEST_VERSION: Final = 2
_NEWEST_VERSION: Final = 5


class Feature(IntFlag):
    ENTRY_COUNT = 1
    FREQUENCY = 2
    PROBABILITY = 4
    SEVERAL_RANGES = 8
    NO_BLOCKS = 16
    CALL_ENDS = 32
    HASH = 64
    POST_LINK_COUNTS = 128


class BlockFlag:
    RETURNS: Final = 1
    TAIL_CALLS: Final = 2
    IS_EXCEPTION_PAD: Final = 4
    CAN_FALL_THROUGH: Final = 8
    JUMPS_INDIRECTLY: Final = 16
    ALL: Final = 31


class MappedBlock(NamedTuple):
    id: int
    extent: range  # its addresses
    call_ends: list[int]  # the address after each call, tail calls too
    flags: int
    successors: list[tuple[int, int]]  # each one's place in the layout, and its probability


class FunctionMap(NamedTuple):
    """One function's entry in a block address map."""

    features: Feature
    ranges: list[range]
    blocks: list[MappedBlock]  # the entry is the first
    entry_count: int  # 0 also where there was no profile
    frequencies: list[int]  # by block, or none


class MapSection(NamedTuple):
    path: str
    offset: int  # in that file
    data: bytes
    address_size: int
    order: Literal["little", "big"]
    addresses: dict[int, int] | None  # of an object: what its relocations put at each position


def read_function_map(section: MapSection, position: int) -> tuple[FunctionMap, int]:
    """Return the function that starts at a position in the section, and where the next one does."""
    decoder = _Decoder(section, position)
    return decoder.read_function(), decoder.position


class _Decoder:
    def __init__(self, section: MapSection, position: int) -> None:
        self.position = position
        self._section = section
        self._data = section.data

    def read_function(self) -> FunctionMap:
        features = self._features()
        blocks: list[MappedBlock] = []
        count = self._number() if Feature.SEVERAL_RANGES in features else 1
        if not count:
            raise self._damaged("a function has no addresses")
        ranges = [self._read_range(features, blocks) for _ in range(count)]
        entry_count = self._number(U64_MAX) if Feature.ENTRY_COUNT in features else 0
        return FunctionMap(features, ranges, blocks, entry_count, self._beliefs(features, blocks))

    def _features(self) -> Feature:
        start = self.position
        version = self._fixed(1)
        if not _OLDEST_VERSION <= version <= _NEWEST_VERSION:
            age = "newer" if version > _NEWEST_VERSION else "older"
            raise self._error(
                start,
                f"the block address map has version {version}, which is {age} than versions "
                f"{_OLDEST_VERSION} to {_NEWEST_VERSION} that blockfreq reads; build with LLVM 22",
            )
        bits = self._fixed(1 if version < 5 else 2)
        if bits > sum(Feature):
            cause = f"the block address map has features ({bits:#x}) that are newer than LLVM 22's"
            raise self._error(start + 1, cause)
        return Feature(bits)

    def _read_range(self, features: Feature, blocks: list[MappedBlock]) -> range:
        base = end = self._address()
        count = self._number()
        has_calls, has_hash = Feature.CALL_ENDS in features, Feature.HASH in features
        for _ in range(0 if Feature.NO_BLOCKS in features else count):
            id = self._number()
            start = end = end + self._number()
            call_ends = []
            for _ in range(self._number() if has_calls else 0):
                end += self._number()
                call_ends.append(end)
            end += self._number()
            if end - base > U32_MAX:
                raise self._damaged("a function is over 4 GB long")
            blocks.append(MappedBlock(id, range(start, end), call_ends, self._number(), []))
            if blocks[-1].flags > BlockFlag.ALL:
                raise self._damaged("a block has unknown flags")
            if has_hash:
                self._fixed(8)
        return range(base, end)

    def _beliefs(self, features: Feature, blocks: list[MappedBlock]) -> list[int]:
        """Give the blocks their successors, and return their frequencies."""
        has_frequency, has_edges = Feature.FREQUENCY in features, Feature.PROBABILITY in features
        has_counts = Feature.POST_LINK_COUNTS in features
        place = {block.id: index for index, block in enumerate(blocks)}
        if len(place) < len(blocks):
            raise self._damaged("two blocks of a function have one ID")
        frequencies = []
        for block in blocks if has_frequency or has_edges else ():
            if has_frequency:
                frequencies.append(self._number(U64_MAX))
            if has_counts:
                self._number()
            for _ in range(self._number() if has_edges else 0):
                id = self._number()
                if id not in place:
                    raise self._damaged(f"BB{block.id} leads to BB{id}, which is not there")
                block.successors.append((place[id], self._number(DENOMINATOR)))
                if has_counts:
                    self._number()
        return frequencies

    def _address(self) -> int:
        relocated, position = self._section.addresses, self.position
        address = self._fixed(self._section.address_size)
        if relocated is not None and position not in relocated:
            raise self._damaged("an address has no relocation")
        return address if relocated is None else relocated[position]

    def _fixed(self, size: int) -> int:
        start, self.position = self.position, self.position + size
        if self.position > len(self._data):
            raise self._damaged("it ends inside a function")
        return int.from_bytes(self._data[start : self.position], self._section.order)

    def _number(self, most: int = U32_MAX) -> int:
        """Read a ULEB128 number."""
        value = shift = 0
        for byte in self._data[self.position : self.position + 10]:
            self.position += 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                if value > most:
                    raise self._damaged(f"{value:#x} is too large for its place")
                return value
            shift += 7
        raise self._damaged("a number never ends")

    def _damaged(self, cause: str) -> InputError:
        position = min(self.position, len(self._data))
        return self._error(position, f"the block address map is damaged: {cause}; build it again")

    def _error(self, position: int, cause: str) -> InputError:
        section = self._section
        return InputError(section.path, cause, position=f"byte {section.offset + position}")
