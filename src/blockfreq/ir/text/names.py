"""A table from names in the file to ids, which copies no name.

`%x`, `%"x"` and `%"\\78"` are one name. `%5` is a number, and differs from `%"5"`.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, u64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.text.source import (
    BYTE_CLASS,
    NAME,
    Source,
    first_bytes,
    is_digit,
    skip_name,
    small_number,
    unquote,
)

# The fields of a slot.
_KEY: Final = 0  # 0 if the slot is free, positive for a name, or -1 - number
_START: Final = 1
_ID: Final = 2
_FIELDS: Final = 3

_HASHED: Final = 1 << 60  # keys from here up do not tell names apart on their own


@final
class NameTable:
    """A hash table from names to ids. A name is given by its start in the file, past any sigil."""

    def __init__(self, source: Source, expected: i64) -> None:
        capacity: i64 = 8
        while capacity < 2 * expected:
            capacity *= 2
        self._source = source
        self._mask = capacity - 1
        self._slots = vec[i64]([0] * (capacity * _FIELDS))

    def add(self, start: i64, id: i64) -> bool:
        """Add a name, and return False if it is already there.

        At most `expected` entries may be added.
        """
        return self._add(self._key(start), start, id)

    def add_number(self, number: i64, id: i64) -> bool:
        """Add something that the file numbers only by its place."""
        return self._add(-1 - number, NONE, id)

    def find(self, start: i64) -> i64:
        slot = self._slot(self._key(start), start)
        return self._slots[slot + _ID] if self._slots[slot + _KEY] else NONE

    def _add(self, key: i64, start: i64, id: i64) -> bool:
        slot = self._slot(key, start)
        if self._slots[slot + _KEY]:
            return False
        self._slots[slot + _KEY] = key
        self._slots[slot + _START] = start
        self._slots[slot + _ID] = id
        return True

    def _slot(self, key: i64, start: i64) -> i64:
        slots = self._slots
        index = ((key ^ (key >> 29)) & 0x7FFF_FFFF) * 0x9E37_79B1 >> 30
        while True:
            slot = (index & self._mask) * _FIELDS
            held = slots[slot + _KEY]
            if held == 0:
                return slot
            if held == key and (key < _HASHED or self._same(slots[slot + _START], start)):
                return slot
            index += 1

    def _key(self, start: i64) -> i64:
        data = self._source.data
        if data[start] == ord('"'):
            name = self._quoted(start)
            return _key_of_name(name, 0, len(name))
        end = skip_name(data, start)
        if is_digit(data[start]):
            number = small_number(data, start, end)
            if number >= 0:
                return -1 - number
        return _key_of_name(data, start, end)

    def _same(self, one: i64, other: i64) -> bool:
        data = self._source.data
        if data[one] == ord('"') or data[other] == ord('"'):
            return self._quoted(one) == self._quoted(other)
        return is_name_at(data, one, skip_name(data, one) - one, other)

    def _quoted(self, start: i64) -> bytes:
        return unquote(self._source.data, start, self._source.skip_sigil_name(start - 1))


def is_name_at(data: bytes, name: i64, length: i64, position: i64) -> bool:
    """Tell whether an unquoted name of this length is also the one at `position`."""
    if position + length >= len(data):
        return False
    offset: i64 = 0
    while offset < length:
        rest = length - offset
        if first_bytes(data, name + offset, rest) != first_bytes(data, position + offset, rest):
            return False
        offset += 8
    return BYTE_CLASS[data[position + length]] != NAME


def _key_of_name(data: bytes, start: i64, end: i64) -> i64:
    """Return a name's key: its own bytes if it has up to seven, or else a hash."""
    length = end - start
    if length < 8:
        return i64(first_bytes(data, start, length)) << 4 | length + 1
    value: u64 = 0
    while start < end:
        word = first_bytes(data, start, end - start) ^ value
        value = (word & 0xFFFF_FFFF) * 0x0165_67B1 + (word >> 32) * 0x00EB_CA77
        start += 8
    return _HASHED | i64(value)
