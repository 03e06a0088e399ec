"""Indexed profiles (.profdata), up to version 14: a hash table on disk, read and written.

    header     magic, version, unused, hash kind, the offset of the directory, more offsets
    summary    from version 4; context-sensitive profiles have a second one
    buckets    u16 items, each: u64 name hash, name size and data size, the name, its records
    directory  u64 buckets and names, then each bucket's offset, or 0
    binary ids u64 size, then each id: u64 size, and its bytes padded to a word. Version 7 has no
               such section, and there ours follow the directory, where LLVM does not look

A record is decoded when it is looked up, so a small module pays little for a huge profile.

It matches `IndexedInstrProfReader` in LLVM's ProfileData/InstrProfReader.cpp, and
`InstrProfWriter::writeImpl` in InstrProfWriter.cpp.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from typing import Final

from blockfreq.profile.cursor import Cursor, name_hash
from blockfreq.profile.instrumented.records import Record, Records, Variant, split_version
from blockfreq.profile.instrumented.values import pack_value_sites, read_value_sites
from blockfreq.profile.summary import Cutoff, Summary

MAGIC: Final = b"\xfflprofi\x81"

_NEWEST_VERSION: Final = 14
# We write one of these two, so that the compiler that made the counters can read them back.
_VERSION_OF_LLVM_12: Final = 7
_VERSION_OF_LLVM_18: Final = 11
_WRITTEN_FLAGS: Final = (
    Variant.IR_LEVEL
    | Variant.CONTEXT_SENSITIVE
    | Variant.ENTRY_FIRST
    | Variant.LOOP_ENTRIES
    | Variant.BYTE_COVERAGE
    | Variant.ENTRY_ONLY
)
_BITMAPS_SINCE: Final = 11
_UNIFORMITY_SINCE: Final = 14
_SUMMARY_FIELDS: Final = (
    "num_functions",
    "num_counts",
    "max_function_count",
    "max_count",
    "max_internal_count",
    "total_count",
)
# The versions that added an offset to the header: memory profile, binary ids, traces, vtables.
_SECTION_VERSIONS: Final = (8, 9, 10, 12)
_BINARY_IDS_SINCE: Final = 9
_SIZED_SECTIONS: Final = (9, 12)  # these start with their size


class IndexedRecords(Records):
    """The records of one file, with its `variant` and its stored `summary`."""

    def __init__(self, data: bytes, path: str) -> None:
        self._data = data
        self._path = path
        cursor = self._cursor_at(len(MAGIC))
        self._version, self.variant = split_version(cursor.u64(), _VERSION_OF_LLVM_18)
        if not 1 <= self._version <= _NEWEST_VERSION:
            raise cursor.error(
                f"indexed profile version {self._version} is too new or unknown: versions up to "
                f"{_NEWEST_VERSION} (LLVM 23) are read. Convert it with the same LLVM's "
                "`llvm-profdata merge --text`"
            )
        _, hash_kind, directory_offset = cursor.u64s(3)
        if hash_kind != 0:
            raise cursor.error(f"the profile is damaged or too new: its hash kind is {hash_kind}")
        self._sections = self._find_sections(cursor)
        self.summary = _read_summary(cursor) if self._version >= 4 else None
        if self.summary is not None and Variant.CONTEXT_SENSITIVE in self.variant:
            _read_summary(cursor)
        self._buckets_start = cursor.position

        cursor.seek(directory_offset)
        self._bucket_count, self._name_count = cursor.u64s(2)
        if self._bucket_count.bit_count() != 1:
            raise cursor.error(f"the profile is damaged: it has {self._bucket_count} buckets")
        self._directory = cursor.position
        cursor.require(8 * self._bucket_count)

    def find(self, name: str) -> list[Record]:
        for _, found, data in self._bucket_of(name_hash(name)):
            if found == name:
                return list(self._read_records(name, data))
        return []

    def name_of(self, hashed: int) -> str | None:
        return next((name for key, name, _ in self._bucket_of(hashed) if key == hashed), None)

    def names(self) -> Iterator[str]:
        return (name for _, name, _ in self._all_items())

    def __iter__(self) -> Iterator[Record]:
        for _, name, data in self._all_items():
            yield from self._read_records(name, data)

    def binary_ids(self) -> Iterator[bytes]:
        offset = self._sections.get(_BINARY_IDS_SINCE, len(self._data))
        if self._version == _VERSION_OF_LLVM_12:
            offset = self._directory + 8 * self._bucket_count
        cursor = self._cursor_at(offset)
        section = cursor.section(0 if cursor.at_end() else cursor.u64())
        while not section.at_end():
            size = section.u64()
            yield section.take(size + -size % 8)[:size]

    def _cursor_at(self, offset: int) -> Cursor:
        cursor = Cursor(self._data, self._path)
        cursor.seek(offset)
        return cursor

    def _find_sections(self, header: Cursor) -> dict[int, int]:
        """Return each one's offset, by the version that added it. Raise if the file is cut off."""
        offsets = {}
        for version in _SECTION_VERSIONS:
            if self._version >= version and (offset := header.u64()):
                section = self._cursor_at(offset)
                first_word = section.u64()
                if version in _SIZED_SECTIONS:
                    section.require(first_word)
                offsets[version] = offset
        return offsets

    def _bucket_of(self, hashed: int) -> Iterator[tuple[int, str, Cursor]]:
        cursor = self._cursor_at(self._directory + 8 * (hashed % self._bucket_count))
        offset = cursor.u64()
        cursor.seek(offset)
        return _read_bucket(cursor) if offset else iter(())

    def _all_items(self) -> Iterator[tuple[int, str, Cursor]]:
        cursor = self._cursor_at(self._buckets_start)
        left = self._name_count
        while left > 0:
            for item in _read_bucket(cursor):
                left -= 1
                yield item

    def _read_records(self, name: str, data: Cursor) -> Iterator[Record]:
        while not data.at_end():
            graph_hash = data.u64()
            counters = data.u64s(data.u64() if self._version >= 2 else data.remaining() // 8)
            if not counters:
                raise data.error(f"the profile is damaged: {name!r} has no counters")
            if self._version >= _UNIFORMITY_SINCE:
                _skip_padded_bytes(data)  # the MC/DC bitmap
                _skip_padded_bytes(data)  # which blocks a GPU's lanes ran together
            elif self._version >= _BITMAPS_SINCE:
                data.skip(8 * data.u64())  # the MC/DC bitmap, a word to each byte
            value_sites = read_value_sites(data) if self._version >= 3 else {}
            yield Record(name, graph_hash, counters, value_sites)


def _skip_padded_bytes(cursor: Cursor) -> None:
    size = cursor.u64()
    cursor.skip(size + -size % 8)


def _read_bucket(cursor: Cursor) -> Iterator[tuple[int, str, Cursor]]:
    for _ in range(cursor.u16()):
        hashed, name_size, data_size = cursor.u64s(3)
        name = cursor.take(name_size).decode("utf-8", "surrogateescape")
        yield hashed, name, cursor.section(data_size)


def _read_summary(cursor: Cursor) -> Summary:
    field_count, cutoff_count = cursor.u64s(2)
    if field_count < len(_SUMMARY_FIELDS):
        raise cursor.error(f"the profile is damaged: its summary has {field_count} fields")
    fields = dict(zip(_SUMMARY_FIELDS, cursor.u64s(field_count), strict=False))
    cursor.require(24 * cutoff_count)
    cutoffs = tuple(Cutoff._make(cursor.u64s(3)) for _ in range(cutoff_count))
    return Summary(**fields, cutoffs=cutoffs)


def pack_indexed(
    records: Sequence[Record],
    variant: Variant,
    summaries: list[Summary],
    binary_ids: Sequence[bytes] = (),
) -> bytes:
    """Return a file's content. The same records give the same bytes, in whatever order."""
    is_old = Variant.BEFORE_LLVM_18 in variant
    version = _VERSION_OF_LLVM_12 if is_old else _VERSION_OF_LLVM_18
    no_bitmap = _words(0) if version >= _BITMAPS_SINCE else b""
    by_name: dict[str, bytearray] = {}
    for name, graph_hash, counters, value_sites in sorted(records, key=lambda record: record[:2]):
        data = by_name.setdefault(name, bytearray())
        data += _words(graph_hash, len(counters), *counters) + no_bitmap
        data += pack_value_sites(value_sites)

    sections = [since for since in _SECTION_VERSIONS if version >= since]
    file = bytearray(8 * (5 + len(sections)))  # the header, once its offsets are known
    file += b"".join(map(_pack_summary, summaries))
    directory = _append_table(file, by_name)
    offsets = [len(file) if since in _SIZED_SECTIONS else 0 for since in sections]
    ids = b"".join(_words(len(each)) + each + bytes(-len(each) % 8) for each in binary_ids)
    file += _words(len(ids)) + ids if ids or any(offsets) else b""
    header = MAGIC + _words(version | variant & _WRITTEN_FLAGS, 0, 0, directory, *offsets)
    file[: len(header)] = header
    return bytes(file)


def _append_table(file: bytearray, by_name: dict[str, bytearray]) -> int:
    """Append the buckets and their directory, and return the directory's offset."""
    bucket_count = 1 << (len(by_name) * 4 // 3).bit_length()
    buckets: list[list[bytes]] = [[] for _ in range(bucket_count)]
    for name, data in by_name.items():
        hashed, key = name_hash(name), name.encode("utf-8", "surrogateescape")
        buckets[hashed % bucket_count].append(_words(hashed, len(key), len(data)) + key + data)

    offsets = []
    for items in buckets:
        offsets.append(len(file) if items else 0)
        if items:
            file += struct.pack("<H", len(items)) + b"".join(items)
    file += bytes(-len(file) % 8)
    directory = len(file)
    file += _words(bucket_count, len(by_name), *offsets)
    return directory


def _pack_summary(summary: Summary) -> bytes:
    fields = [getattr(summary, field) for field in _SUMMARY_FIELDS]
    rows = [word for cutoff in summary.cutoffs for word in cutoff]
    return _words(len(fields), len(summary.cutoffs), *fields, *rows)


def _words(*words: int) -> bytes:
    return struct.pack(f"<{len(words)}Q", *words)
