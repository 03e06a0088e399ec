"""Text profiles (.proftext), as `llvm-profdata merge --text` writes them: one value to a line.

After directives such as `:ir`, each function has its name, hash, number of counters and counters.
A bitmap (`$` and its length first) and value profiles may follow. `#` starts a comment line.

It matches `TextInstrProfReader` in LLVM 22's ProfileData/InstrProfReader.cpp.
"""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from itertools import islice
from typing import Final

from blockfreq.profile.cursor import MAX_U64, name_hash
from blockfreq.profile.instrumented.records import (
    MEMORY_SIZES,
    VALUE_KINDS,
    Record,
    RecordTable,
    Site,
    Variant,
    add_value,
)
from blockfreq.support.errors import InputError

_DIRECTIVES: Final = {
    b":fe": Variant(0),
    b":ir": Variant.IR_LEVEL,
    b":csir": Variant.IR_LEVEL | Variant.CONTEXT_SENSITIVE,
    b":entry_first": Variant.ENTRY_FIRST,
    b":not_entry_first": Variant(0),
    b":instrument_loop_entries": Variant.LOOP_ENTRIES,
    b":single_byte_coverage": Variant.BYTE_COVERAGE,
    b":temporal_prof_traces": Variant.TEMPORAL,
}
_UNKNOWN_TARGET: Final = b"** External Symbol **"
_MAX_DIGITS: Final = len(str(MAX_U64))
_CONTENT_LINE: Final = rb"(?m)^[ \t\r\f\v]*+([^#\s].*)"


def is_text_profile(data: bytes) -> bool:
    """Return whether it opens with a directive, or with a name and then a lone number."""
    lines = islice(re.finditer(_CONTENT_LINE, data.removeprefix(BOM_UTF8)), 2)
    opening = b"\n".join(line[1].strip() for line in lines)
    return re.fullmatch(rb":\w+(\n.*)?|.*\n(\d+|0[xX][0-9a-fA-F]+)", opening) is not None


def read_text(data: bytes, path: str) -> tuple[Variant, RecordTable]:
    reader = _Reader(data.removeprefix(BOM_UTF8), path)
    variant = reader.read_directives()
    while reader.peek():
        reader.table.add(reader.read_record(), path)
    return variant, reader.table


class _Reader:
    def __init__(self, data: bytes, path: str) -> None:
        self.data = data
        self.path = path
        self.lines: list[bytes] = [line.rstrip() for line in re.findall(_CONTENT_LINE, data)]
        self.taken = 0
        self.table = RecordTable()

    def read_directives(self) -> Variant:
        variant = Variant(0)
        while self.peek().startswith(b":"):
            directive = self._take("a directive").lower()
            if directive not in _DIRECTIVES:
                raise self._unexpected("a directive such as :ir")
            variant |= _DIRECTIVES[directive]
            if directive == b":not_entry_first":
                variant &= ~Variant.ENTRY_FIRST
            elif directive == b":temporal_prof_traces":
                traces = self._number("the number of traces")
                for _ in range(1 + 2 * traces):
                    self._take("a trace")
        return variant

    def read_record(self) -> Record:
        name = self._take("a name").decode("utf-8", "surrogateescape")
        graph_hash = self._hash()
        length = self._number("the number of counters")
        if not length:
            raise self._unexpected("at least one counter")
        counters = [self._number("a counter") for _ in range(length)]
        if self.peek().startswith(b"$") and self.peek()[1:].strip().isdigit():
            for _ in range(self._parse(self._take("a bitmap")[1:].strip(), "a bitmap's size")):
                self._take("a byte of the bitmap")
        value_sites = self._read_value_sites() if self.peek().isdigit() else {}
        return Record(name, graph_hash, counters, value_sites)

    def _read_value_sites(self) -> dict[int, list[Site]]:
        kinds = self._number("the number of value kinds")
        if not 1 <= kinds <= VALUE_KINDS:
            raise self._unexpected("a function's name, or the number of value kinds")
        value_sites = {}
        for _ in range(kinds):
            kind = self._number("a value kind")
            if kind >= VALUE_KINDS:
                raise self._unexpected(f"a value kind below {VALUE_KINDS}")
            if sites := [self._read_site(kind) for _ in range(self._number("the number of sites"))]:
                value_sites[kind] = sites
        return value_sites

    def _read_site(self, kind: int) -> Site:
        site: Site = {}
        for _ in range(self._number("the number of values")):
            target, colon, count = self._take("value:count").rpartition(b":")
            if not colon:
                raise self._unexpected("value:count")
            value = self._parse(target, "a size") if kind == MEMORY_SIZES else self._symbol(target)
            add_value(site, value, self._parse(count.strip(), "value:count"))
        return site

    def _symbol(self, text: bytes) -> int:
        if text == _UNKNOWN_TARGET:
            return 0
        name = text.decode("utf-8", "surrogateescape")
        self.table.called_names.add(name)
        return name_hash(name)

    def peek(self) -> bytes:
        return self.lines[self.taken] if self.taken < len(self.lines) else b""

    def _take(self, wanted: str) -> bytes:
        if self.taken == len(self.lines):
            raise self._error(f"the profile is cut off: {wanted} should follow this line")
        self.taken += 1
        return self.lines[self.taken - 1]

    def _hash(self) -> int:
        text = self._take("a hash")
        if re.fullmatch(rb"0[xX][0-9a-fA-F]{1,16}", text):
            return int(text, 16)
        return self._parse(text, "a hash")

    def _number(self, wanted: str) -> int:
        return self._parse(self._take(wanted), wanted)

    def _parse(self, text: bytes, wanted: str) -> int:
        if text.isdigit() and len(text) <= _MAX_DIGITS and (number := int(text)) <= MAX_U64:
            return number
        raise self._unexpected(f"{wanted} (a whole number below 2**64)")

    def _unexpected(self, wanted: str) -> InputError:
        found = self.lines[self.taken - 1][:60].decode("utf-8", "replace")
        return self._error(f"expected {wanted}, but found {found!r}")

    def _error(self, cause: str) -> InputError:
        """Return an error at the line last taken. Lines are counted only now."""
        last = next(islice(re.finditer(_CONTENT_LINE, self.data), self.taken - 1, None))
        return InputError(self.path, cause, self.data.count(b"\n", 0, last.start()) + 1)
