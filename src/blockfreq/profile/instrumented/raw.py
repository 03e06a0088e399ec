"""Raw profiles (.profraw), versions 8 to 11: the memory of an instrumented program at its exit.

The file is in the byte order and pointer width of that program. It holds a header, binary ids,
one fixed-size record per function, the counters, MC/DC bitmaps, a GPU's uniform counters, names,
vtables and value profiles. Each shared library may append a whole profile of its own.

It matches `RawInstrProfReader` in LLVM's ProfileData/InstrProfReader.cpp, and the layouts in
InstrProfData.inc.
"""

from __future__ import annotations

import struct
from array import array
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterator
from typing import Final, NamedTuple

from blockfreq.profile.cursor import MAX_U64, Cursor, name_hash
from blockfreq.profile.instrumented.image import Image, RawFunction, counter_size, stamp_size
from blockfreq.profile.instrumented.records import (
    CALL_TARGETS,
    VTABLES,
    RecordTable,
    Site,
    Variant,
    combine_variants,
    split_version,
)
from blockfreq.profile.instrumented.values import add_value_sites
from blockfreq.support.limits import MAX_COUNTER_SHARING, MAX_DECOMPRESSED_BYTES, MAX_PROFILE_NAMES

# Each gives the byte order and the code of a pointer, as `struct` spells them.
MAGICS: Final = {
    b"\x81rforpl\xff": ("<", "Q"),
    b"\xfflprofr\x81": (">", "Q"),
    b"\x81Rforpl\xff": ("<", "I"),
    b"\xfflprofR\x81": (">", "I"),
}

# By version, the fields of a record before and after the addresses of the function and its values:
# name hash, graph hash, pointer to the counters; the number of counters, and the numbers of value
# sites. P is a pointer, and _ is one that we skip.
_RECORD_FORMATS: Final = {
    8: ("QQP", "I4s"),
    9: ("QQP_", "I4s4x"),
    10: ("QQP_", "I6s6x"),
    11: ("QQP__", "I6s6x"),
}
_VTABLE_FORMAT: Final = "QPI"  # name hash, address, size
_MAX_OPEN_IMAGES: Final = 32  # older ones are folded into the table, which bounds the memory


class _Header(NamedTuple):
    """The words after the version, in file order."""

    binary_id_bytes: int
    functions: int
    padding_before_counters: int
    counters: int
    padding_after_counters: int
    bitmap_bytes: int
    padding_after_bitmap: int
    uniform_counters: int
    padding_after_uniform_counters: int
    uniform_counters_delta: int
    name_bytes: int
    counters_delta: int  # the address of the counters, less that of the records
    bitmap_delta: int
    names_address: int
    vtables: int
    vtable_name_bytes: int
    last_value_kind: int


_FIRST_VERSION_WITH: Final = {
    "bitmap_bytes": 9,
    "padding_after_bitmap": 9,
    "bitmap_delta": 9,
    "vtables": 10,
    "vtable_name_bytes": 10,
    "uniform_counters": 11,
    "padding_after_uniform_counters": 11,
    "uniform_counters_delta": 11,
}


def read_raw(data: bytes, path: str, has_values: bool = True) -> tuple[Variant, RecordTable]:
    """A file of continuous mode declares value sites, and has no values."""
    total = RawSum()
    total.add(data, path, has_values)
    return total.variant, total.finish()


class RawSum:
    """Adds raw files up, in memory that does not grow with their number."""

    def __init__(self) -> None:
        self.variant = Variant(0)
        self.first_path = ""
        self.file_count = 0
        self.images: dict[Hashable, Image] = {}  # by all that their runs have in common
        self._table = RecordTable()

    def add(self, data: bytes, path: str, has_values: bool = True) -> None:
        order, pointer = MAGICS[data[:8]]
        reader = _Reader(Cursor(data, path, order), pointer, has_values, self)
        cursor = reader.cursor
        variants = set()
        while not cursor.at_end():
            word = cursor.take(8)
            if word == data[:8]:
                variants.add(reader.read_one_profile())
            elif any(word):
                raise cursor.error("the profile is damaged: other data follows its last function")
        if len({variant | Variant.BEFORE_LLVM_18 for variant in variants}) > 1:
            raise cursor.error("parts of the program were instrumented with different flags")
        if not self.file_count:
            self.variant, self.first_path = max(variants), path
        self.variant = combine_variants(self.variant, self.first_path, max(variants), path)
        self.file_count += 1

    def finish(self) -> RecordTable:
        """Fold all images into the table, and return it."""
        for image in self.images.values():
            for record in image.records():
                self._table.add(record, image.path)
        self.images.clear()
        return self._table


class _Reader:
    def __init__(self, cursor: Cursor, pointer: str, has_values: bool, total: RawSum) -> None:
        self.cursor = cursor
        self.has_values = has_values
        self.pointer = pointer
        self.pointer_size = struct.calcsize(pointer)
        self.total = total
        # What is left of the limits, which hold for the whole file.
        self.name_bytes_left = MAX_DECOMPRESSED_BYTES
        self.names_left = MAX_PROFILE_NAMES
        self.counters_left = MAX_COUNTER_SHARING * cursor.remaining()

    def read_one_profile(self) -> Variant:
        cursor, images = self.cursor, self.total.images
        version, variant = split_version(cursor.u64(), version_of_llvm_18=9)
        header = self._read_header(version, variant)
        cursor.skip(header.binary_id_bytes)
        before, after = _RECORD_FORMATS[version]
        layout = self._layout(f"{before}__{after}")
        records, addresses = self._read_records(header.functions, layout.size, before)
        cursor.skip(header.padding_before_counters)
        counters = cursor.take(header.counters * counter_size(variant))
        cursor.skip(header.padding_after_counters)
        cursor.skip(header.bitmap_bytes + header.padding_after_bitmap)
        cursor.skip(8 * header.uniform_counters + header.padding_after_uniform_counters)
        names = cursor.section(header.name_bytes)
        cursor.skip(-header.name_bytes % 8)
        vtable_at = self._read_vtables(header)

        name_bytes = cursor.data[names.position : names.end]
        key = layout.format, variant, header.counters, header.counters_delta, records, name_bytes
        image = images.get(key)
        if image is None or not image.add(counters):
            if image is not None or len(images) == _MAX_OPEN_IMAGES:
                self.total.finish()
            image = Image(cursor.path, variant, counters, cursor.order)
            self._describe(image, variant, header, layout, records, names)
            images[key] = image
        if self.has_values and image.with_values:
            function_at = dict(zip(addresses, image.hashes, strict=True))
            function_at.pop(0, None)
            hash_at: dict[int, Callable[[int], int | None]]
            hash_at = {CALL_TARGETS: function_at.get, VTABLES: vtable_at}
            for function in image.with_values:
                add_value_sites(cursor, function.value_sites, hash_at)
        return variant

    def _read_records(self, count: int, size: int, before: str) -> tuple[bytes, tuple[int, ...]]:
        """Return the records without the two pointers that differ by run, and the first of them."""
        order, width = self.cursor.order, self.pointer_size
        place, step = struct.calcsize(order + self._codes(before)) // width, size // width
        words = array(self.pointer, self.cursor.take(count * size))
        addresses = struct.unpack(f"{order}{count}{self.pointer}", words[place::step])
        words[place::step] = words[place + 1 :: step] = array(self.pointer, bytes(count * width))
        return words.tobytes(), addresses

    def _describe(
        self,
        image: Image,
        variant: Variant,
        header: _Header,
        layout: struct.Struct,
        records: bytes,
        section: Cursor,
    ) -> None:
        """Give an image its functions."""
        cursor, width = self.cursor, counter_size(variant)
        names = {name_hash(name): name for name in self._read_names(section)}
        for index, fields in enumerate(layout.iter_unpack(records)):
            hashed, graph_hash, relative, length, site_counts = fields
            if hashed not in names:
                raise cursor.error(f"the profile is damaged: function {index} has no name")
            self.counters_left -= length
            offset = (
                relative - header.counters_delta + index * layout.size
            ) % 256**self.pointer_size
            if (
                self.counters_left < 0
                or offset % width
                or offset // width + length > header.counters
            ):
                raise cursor.error("the profile is damaged: it declares more counters than it has")
            if length * width <= stamp_size(variant):
                raise cursor.error(f"the profile is damaged: {names[hashed]!r} has no counters")
            value_sites = {} if self.has_values else _empty_sites(site_counts, cursor.order)
            function = RawFunction(names[hashed], graph_hash, offset, length, value_sites)
            image.functions.append(function)
            image.hashes.append(hashed)
            if any(site_counts):
                image.with_values.append(function)

    def _read_header(self, version: int, variant: Variant) -> _Header:
        cursor = self.cursor
        if version not in _RECORD_FORMATS:
            age = "new" if version > max(_RECORD_FORMATS) else "old"
            raise cursor.error(
                f"raw profile version {version} is too {age}: versions 8 to 11 (LLVM 14 to 23) "
                "are read. Convert it with the same LLVM's `llvm-profdata merge --text`"
            )
        header = _Header._make(
            cursor.u64() if version >= _FIRST_VERSION_WITH.get(field, 0) else 0
            for field in _Header._fields
        )
        if Variant.CORRELATED in variant or (header.counters and not header.functions):
            raise cursor.error(
                "this profile's names were left in the program. Fetch them with "
                "`llvm-profdata merge --debug-info=PROGRAM` or `--binary-file=PROGRAM`"
            )
        return header

    def _codes(self, template: str) -> str:
        return template.replace("P", self.pointer).replace("_", f"{self.pointer_size}x")

    def _layout(self, template: str) -> struct.Struct:
        codes = self._codes(template)
        padding = -struct.calcsize(self.cursor.order + codes) % 8
        return struct.Struct(f"{self.cursor.order}{codes}{padding}x")

    def _read_names(self, section: Cursor) -> Iterator[str]:
        """Read one chunk per object file, packed or not, of names joined by byte 1."""
        while not section.at_end():
            plain_size = section.uleb()
            if not plain_size:
                continue  # the linker's padding
            packed_size = section.uleb()
            self.name_bytes_left -= plain_size
            if self.name_bytes_left < 0:
                raise section.error(f"names take more than the limit, {MAX_DECOMPRESSED_BYTES} B")
            source = section.inflate(packed_size, plain_size) if packed_size else section
            chunk = source.take(plain_size)
            self.names_left -= chunk.count(1) + 1
            if self.names_left < 0:
                raise section.error(f"there are more names than the limit, {MAX_PROFILE_NAMES}")
            yield from dict.fromkeys(chunk.decode("utf-8", "surrogateescape").split("\1"))

    def _read_vtables(self, header: _Header) -> Callable[[int], int | None]:
        """Return a function from an address to the name hash of the vtable that covers it."""
        layout = self._layout(_VTABLE_FORMAT)
        rows = layout.iter_unpack(self.cursor.take(header.vtables * layout.size))
        vtables: list[tuple[int, int, int]] = sorted(
            (start, start + size, hashed) for hashed, start, size in rows
        )
        self.cursor.skip(header.vtable_name_bytes + -header.vtable_name_bytes % 8)

        def vtable_at(address: int) -> int | None:
            index = bisect_right(vtables, (address, MAX_U64)) - 1
            return vtables[index][2] if index >= 0 and address < vtables[index][1] else None

        return vtable_at


def _empty_sites(site_counts: bytes, order: str) -> dict[int, list[Site]]:
    counts = struct.unpack(f"{order}{len(site_counts) // 2}H", site_counts)
    return {kind: [{} for _ in range(count)] for kind, count in enumerate(counts) if count}
