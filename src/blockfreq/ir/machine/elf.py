"""What the reader of block address maps needs of an ELF file: maps, symbols and relocations.

In an object, every section starts at address 0. We move each to its offset in the file, so that an
address means one instruction, to us and to the tools that are given `Image.data`.
"""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final, Literal, NamedTuple

from blockfreq.ir.block_graph import as_text
from blockfreq.ir.machine.address_map import MapSection
from blockfreq.support.errors import InputError

if TYPE_CHECKING:
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import Section

_IS_CODE: Final = 4  # SHF_EXECINSTR
_FUNCTION: Final = 2  # STT_FUNC
_RESERVED_SECTIONS: Final = 0xFF00
_LINKAGES: Final = {0: "internal", 2: "weak"}  # by binding


class Symbol(NamedTuple):
    name: str
    linkage: str


class Image(NamedTuple):
    path: str
    data: bytes
    is_object: bool
    maps: list[MapSection]
    code: list[range]  # the addresses of each section that has some, in order
    symbols: dict[int, list[Symbol]]  # the functions at each address


class _Entry(NamedTuple):
    """One row of a symbol table."""

    name: int
    info: int
    section: int
    value: int


def read_image(data: bytes, path: str) -> Image:
    """Return the maps, the code ranges and the symbols of an ELF file."""
    from elftools.elf.elffile import ELFFile

    try:
        return _Reader(ELFFile(io.BytesIO(data)), data, path).read()
    except Exception as error:  # the library has no one class for what damage makes it raise
        raise InputError(path, f"damaged ELF file: {error}; build it again") from error


class _Reader:
    def __init__(self, elf: ELFFile, data: bytes, path: str) -> None:
        self._elf = elf
        self._data = data
        self._path = path
        self._sections = list(elf.iter_sections())
        self._is_object = elf["e_type"] == "ET_REL"
        self._order: Literal["little", "big"] = "little" if elf.little_endian else "big"
        self._word = elf.elfclass // 8
        for section in self._sections:
            end = section["sh_offset"] + section["sh_size"]
            if section["sh_type"] != "SHT_NOBITS" and end > len(data):
                raise EOFError(f"it is cut off before byte {end}")
        tables = self._of_type("SHT_SYMTAB") or self._of_type("SHT_DYNSYM")
        self._entries = list(self._read_entries(tables[0])) if tables else []
        self._names = self._sections[tables[0]["sh_link"]].data() if tables else b""

    def read(self) -> Image:
        relocations = {table["sh_info"]: table for table in self._of_type("SHT_RELA", "SHT_REL")}
        maps = [
            self._read_map(section, relocations.get(number))
            for number, section in enumerate(self._sections)
            if section.name == ".llvm_bb_addr_map"
        ]
        starts = {
            section["sh_offset" if self._is_object else "sh_addr"]: section["sh_size"]
            for section in self._sections
            if section["sh_flags"] & _IS_CODE and section["sh_size"]
        }
        code = [range(start, start + size) for start, size in sorted(starts.items())]
        data = self._moved() if self._is_object else self._data
        return Image(self._path, data, self._is_object, maps, code, self._read_symbols())

    def _of_type(self, *types: str) -> list[Section]:
        return [section for section in self._sections if section["sh_type"] in types]

    def _read_entries(self, table: Section) -> Iterator[_Entry]:
        """The library takes a tenth of a millisecond over each, and a program has many."""
        order = "<" if self._order == "little" else ">"
        if self._word == 8:
            rows = struct.iter_unpack(f"{order}IBxHQ8x", table.data())
        else:
            narrow = struct.iter_unpack(f"{order}II4xBxH", table.data())
            rows = ((name, info, section, value) for name, value, info, section in narrow)
        wide = b"".join(section.data() for section in self._of_type("SHT_SYMTAB_SHNDX"))
        for number, (name, info, section, value) in enumerate(rows):
            if section >= _RESERVED_SECTIONS:  # an absolute one, or one whose number is too large
                section = int.from_bytes(wide[4 * number : 4 * number + 4], self._order)
            yield _Entry(name, info, section, value)

    def _address(self, entry: _Entry) -> int:
        return entry.value + (self._sections[entry.section]["sh_offset"] if self._is_object else 0)

    def _read_symbols(self) -> dict[int, list[Symbol]]:
        thumb_bit = self._elf["e_machine"] == "EM_ARM"
        symbols: dict[int, list[Symbol]] = {}
        for entry in self._entries:
            if entry.info & 0xF == _FUNCTION and entry.section and entry.name:
                name = as_text(self._names[entry.name : self._names.index(0, entry.name)])
                symbol = Symbol(name, _LINKAGES.get(entry.info >> 4, "external"))
                symbols.setdefault(self._address(entry) & ~thumb_bit, []).append(symbol)
        return symbols

    def _read_map(self, section: Section, relocations: Section | None) -> MapSection:
        from elftools.elf.relocation import RelocationSection

        data = section.data()
        addresses: dict[int, int] | None = {} if self._is_object else None
        if addresses is not None and isinstance(relocations, RelocationSection):
            for relocation in relocations.iter_relocations():
                at = relocation["r_offset"]
                in_place = int.from_bytes(data[at : at + self._word], self._order)
                addend = relocation["r_addend"] if relocation.is_RELA() else in_place
                addresses[at] = self._address(self._entries[relocation["r_info_sym"]]) + addend
        offset = section["sh_offset"]
        return MapSection(self._path, offset, data, self._word, self._order, addresses)

    def _moved(self) -> bytes:
        data, word = bytearray(self._data), self._word
        for number, section in enumerate(self._sections):
            if section["sh_flags"] & _IS_CODE:
                at = self._elf["e_shoff"] + number * self._elf["e_shentsize"] + 8 + word  # sh_addr
                data[at : at + word] = section["sh_offset"].to_bytes(word, self._order)
        return bytes(data)
