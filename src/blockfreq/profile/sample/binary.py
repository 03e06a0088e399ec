"""The binary formats of sample profiles: plain, extensible, and that of 2015.

Numbers are ULEB128, but for the extensible format's table of sections and its MD5 names. Every
item takes at least a byte, so a count that the file only claims soon runs into its end.

This reads what `SampleProfileReaderBinary` and `SampleProfileReaderExtBinary` do, in LLVM 22's
SampleProfReader.cpp.
"""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64

from blockfreq.profile.cursor import Cursor
from blockfreq.profile.sample.contents import DUPLICATE_ATTRIBUTE, Contents
from blockfreq.profile.sample.names import hashed
from blockfreq.profile.sample.records import (
    MAX_DISCRIMINATOR,
    MAX_OFFSET,
    FunctionSamples,
    add_counts,
    open_record,
    site_at,
)
from blockfreq.profile.summary import Cutoff, Summary
from blockfreq.support.limits import MAX_DECOMPRESSED_BYTES, MAX_INLINE_DEPTH

# "SPROF42" in the magic number's high bytes, as they come after two bytes of its ULEB128.
MAGIC_TAIL: Final = b"\xd0\xb1\xf4\xc9\x94\xa8\x53"

_PLAIN: Final = 0xFF
_EXTENSIBLE: Final = 0x04
_COMPACT: Final = 0x02
_VERSIONS: Final = (103, 104)  # they differ only in the index of functions, which we do not read
_VERSION_2015: Final = 100
_CONVERT: Final = "Convert it with `llvm-profdata merge --sample --text` of the LLVM that wrote it"

# Types of section.
_SUMMARY: Final = 1
_NAMES: Final = 2
_SYMBOLS: Final = 3
_METADATA: Final = 5
_CONTEXTS: Final = 6
_FUNCTIONS: Final = 32

# A section's flags. Those from bit 32 up depend on its type.
_COMPRESSED: Final = 1
_SUMMARY_PARTIAL: Final = 1 << 32
_SUMMARY_CONTEXTS: Final = 1 << 33
_SUMMARY_FLOW_SENSITIVE: Final = 1 << 34
_SUMMARY_VTABLES: Final = 1 << 37
_NAMES_MD5: Final = 1 << 32
_NAMES_FIXED_MD5: Final = 1 << 33
_NAMES_UNIQUE: Final = 1 << 34
_METADATA_PROBES: Final = 1 << 32
_METADATA_ATTRIBUTES: Final = 1 << 33
# By type of section, the lowest flag that LLVM 23 does not know. Later ones bring other layouts.
_FIRST_UNKNOWN_FLAG: Final = {_NAMES: 1 << 35, _SYMBOLS: 1 << 32}


def read_binary(data: bytes, path: str) -> Contents:
    cursor = Cursor(data, path)
    layout = cursor.uleb() & 0xFF
    version = cursor.uleb()
    reader = _Reader()
    if layout == _PLAIN and version == _VERSION_2015:
        reader.read_2015(cursor)
    elif layout == _PLAIN and version in _VERSIONS:
        reader.read_summary(cursor, 0)
        reader.read_names(cursor, _NAMES_UNIQUE)
        reader.read_functions(cursor)
    elif layout == _EXTENSIBLE and version in _VERSIONS:
        reader.read_sections(cursor)
    else:
        what = "the compact format" if layout == _COMPACT else f"format {layout}, version {version}"
        raise cursor.error(
            f"this sample profile is in {what}, which LLVM 23 does not read either. {_CONVERT}"
        )
    return reader.contents


@final
class _Reader:
    def __init__(self) -> None:
        self.contents = Contents()
        self.names: list[str] = []
        self.has_name_table = True
        self.contexts: list[tuple[str, str]] | None = None  # each with its last function
        self.has_vtables = False
        self.expanded = 0  # bytes of sections so far, since many can point at the same data

    def read_2015(self, cursor: Cursor) -> None:
        self.has_name_table = False
        while not cursor.at_end():
            record = open_record(self.contents.functions, cursor.c_string())
            record.total = add_counts(record.total, cursor.uleb())
            record.head = add_counts(record.head, cursor.uleb())
            self._read_lines(cursor, record)

    def read_sections(self, cursor: Cursor) -> None:
        table = cursor.u64s(4 * cursor.u64())
        self.contents.is_indexed = True
        self.contents.spelling.is_hashed = any(
            table[row] == _NAMES and table[row + 1] & _NAMES_MD5 for row in range(0, len(table), 4)
        )
        unread: i64 = cursor.remaining()
        for row in range(0, len(table), 4):
            kind, flags, start, size = table[row : row + 4]
            if size:
                cursor.seek(start)
                section = cursor.section(size)
                unread -= size
                if unread < 0:
                    raise section.error("the profile is damaged: its sections overlap")
                if flags & _COMPRESSED:
                    section = self._inflate(section)
                self._read_section(section, kind, flags)

    def _inflate(self, section: Cursor) -> Cursor:
        plain_size = section.uleb()
        self._charge(section, plain_size)
        return section.inflate(section.uleb(), plain_size)

    def _charge(self, cursor: Cursor, size: int) -> None:
        self.expanded += size
        if self.expanded > MAX_DECOMPRESSED_BYTES:
            raise cursor.error(f"the profile expands to more than {MAX_DECOMPRESSED_BYTES} bytes")

    def _read_section(self, section: Cursor, kind: int, flags: int) -> None:
        if kind in _FIRST_UNKNOWN_FLAG and flags >= _FIRST_UNKNOWN_FLAG[kind]:
            raise section.error(f"a section's flags, {flags:#x}, are too new. {_CONVERT}")
        if kind == _SUMMARY:
            self.read_summary(section, flags)
        elif kind == _NAMES:
            self.read_names(section, flags)
        elif kind == _CONTEXTS:
            self._read_contexts(section)
        elif kind == _FUNCTIONS:
            self.read_functions(section)
        elif kind == _METADATA:
            self._read_metadata(section, flags)
        elif kind == _SYMBOLS:
            while not section.at_end():
                self.contents.symbols.add(section.c_string())
        else:
            return  # the index of functions, or a section of some later LLVM
        if not section.at_end():
            raise section.error("the profile is damaged: a section is longer than its content")

    def read_summary(self, cursor: Cursor, flags: int) -> None:
        total, largest, largest_head, counts, functions = [cursor.uleb() for _ in range(5)]
        cutoffs = [
            Cutoff(cursor.uleb(), cursor.uleb(), cursor.uleb()) for _ in range(_length(cursor))
        ]
        contents = self.contents
        contents.summary = Summary(
            total, largest, 0, largest_head, counts, functions, tuple(cutoffs)
        )
        contents.is_partial = bool(flags & _SUMMARY_PARTIAL)
        contents.is_flow_sensitive = bool(flags & _SUMMARY_FLOW_SENSITIVE)
        self.contexts = [] if flags & _SUMMARY_CONTEXTS else None
        self.has_vtables = bool(flags & _SUMMARY_VTABLES)

    def read_names(self, cursor: Cursor, flags: int) -> None:
        count = _length(cursor)
        self.contents.has_name_table = True
        self.contents.spelling.keeps_unique = bool(flags & _NAMES_UNIQUE)
        if flags & _NAMES_FIXED_MD5:
            self.names = [str(digest) for digest in cursor.u64s(count)]
        elif flags & _NAMES_MD5:
            self.names = [str(cursor.uleb()) for _ in range(count)]
        elif self.contents.spelling.is_hashed:  # by another table of the same file
            self.names = [hashed(cursor.c_string()) for _ in range(count)]
        else:
            self.names = [cursor.c_string() for _ in range(count)]

    def _read_contexts(self, cursor: Cursor) -> None:
        """Read the table of contexts, and spell each as text does: "[main:3.1 @ parse]"."""
        contexts = []
        for _ in range(_length(cursor)):
            frames = []
            function = ""
            for _ in range(_length(cursor)):
                function = self._name(cursor)
                self._charge(cursor, len(function))
                offset, discriminator = cursor.uleb(), cursor.uleb()
                frames.append(f"{function}:{offset}{f'.{discriminator}' if discriminator else ''}")
            contexts.append((f"[{' @ '.join([*frames[:-1], function])}]", function))
        if self.contexts is not None:
            self.contexts = contexts

    def read_functions(self, cursor: Cursor) -> None:
        while not cursor.at_end():
            head = cursor.uleb()
            function = self._open_function(cursor)
            function.head = add_counts(function.head, head)
            path = [function]
            calls_left = [self._read_body(cursor, function)]  # for each record on the path
            while path:
                if calls_left[-1]:
                    calls_left[-1] -= 1
                    self._descend(cursor, path)
                    calls_left.append(self._read_body(cursor, path[-1]))
                else:
                    path.pop()
                    calls_left.pop()
                    if self.has_vtables:
                        _skip_vtables(cursor)

    def _open_function(self, cursor: Cursor) -> FunctionSamples:
        if self.contexts is None:
            return open_record(self.contents.functions, self._name(cursor))
        context, function = self.contexts[_index(cursor, len(self.contexts))]
        return self.contents.open_context(context, function)

    def _descend(self, cursor: Cursor, path: list[FunctionSamples]) -> None:
        if len(path) > MAX_INLINE_DEPTH:
            raise cursor.error(f"calls are inlined more than {MAX_INLINE_DEPTH} deep")
        site = _site(cursor, MAX_DISCRIMINATOR)
        path.append(path[-1].open_callee(site, self._name(cursor)))

    def _read_body(self, cursor: Cursor, record: FunctionSamples) -> int:
        """Read a record's own lines, and return how many inlined calls follow."""
        record.total = add_counts(record.total, cursor.uleb())
        self._read_lines(cursor, record)
        return _length(cursor)

    def _read_lines(self, cursor: Cursor, record: FunctionSamples) -> None:
        for _ in range(_length(cursor)):
            site = _site(cursor, MAX_OFFSET)
            record.add_samples(site, cursor.uleb())
            for _ in range(_length(cursor)):
                record.add_target(site, self._name(cursor), cursor.uleb())

    def _read_metadata(self, cursor: Cursor, flags: int) -> None:
        """Read checksums and attributes. They nest as the records do, unless there are contexts."""
        self.contents.has_probes = bool(flags & _METADATA_PROBES)
        while not cursor.at_end():
            path = [self._open_function(cursor)]
            calls_left: list[int] = []
            while path:
                if len(calls_left) < len(path):
                    if flags & _METADATA_PROBES:
                        path[-1].checksum = cursor.uleb()
                    if flags & _METADATA_ATTRIBUTES:
                        path[-1].is_duplicate = bool(cursor.uleb() & DUPLICATE_ATTRIBUTE)
                    # Files from before the nesting was added end here.
                    is_leaf = self.contexts is not None or cursor.at_end()
                    calls_left.append(0 if is_leaf else _length(cursor))
                elif calls_left[-1]:
                    calls_left[-1] -= 1
                    self._descend(cursor, path)
                else:
                    path.pop()
                    calls_left.pop()

    def _name(self, cursor: Cursor) -> str:
        if self.has_name_table:
            return self.names[_index(cursor, len(self.names))]
        return cursor.c_string()


def _length(cursor: Cursor) -> int:
    count = cursor.uleb()
    cursor.require(count)
    return count


def _index(cursor: Cursor, size: int) -> int:
    index = cursor.uleb()
    if index >= size:
        raise cursor.error(f"the profile is damaged: it uses name {index} of {size}")
    return index


def _site(cursor: Cursor, max_offset: int) -> int:
    offset = cursor.uleb()
    if offset > max_offset:
        raise cursor.error(f"the profile is damaged: a line offset is {offset}")
    return site_at(offset, cursor.uleb() & MAX_DISCRIMINATOR)


def _skip_vtables(cursor: Cursor) -> None:
    """Step over the classes of virtual calls' objects, which no count here depends on."""
    for _ in range(_length(cursor)):
        _site(cursor, MAX_OFFSET)
        for _ in range(2 * _length(cursor)):
            cursor.uleb()
