"""What a profile of machine code needs to know of the program or library that ran."""

from __future__ import annotations

from bisect import bisect_right
from typing import NamedTuple


class Symbol(NamedTuple):
    address: int
    size: int
    name: str


class Segment(NamedTuple):
    """A part of the file that is loaded."""

    file_offset: int
    size: int
    address: int


class Binary(NamedTuple):
    """A program or a shared library, as its file is now."""

    path: str
    build_id: str  # in hex, or "" if it has none
    segments: list[Segment]
    symbols: list[Symbol]  # its functions, by address; none if it was stripped

    def symbol_at(self, address: int) -> Symbol | None:
        """Return the function whose code holds an address."""
        index = bisect_right(self.symbols, address, key=lambda symbol: symbol.address) - 1
        symbol = self.symbols[index] if index >= 0 else None
        return symbol if symbol and address < symbol.address + symbol.size else None

    def address_of(self, file_offset: int) -> int | None:
        """Return the address that the linker gave to a byte of the file."""
        for start, size, address in self.segments:
            if start <= file_offset < start + size:
                return address + file_offset - start
        return None
