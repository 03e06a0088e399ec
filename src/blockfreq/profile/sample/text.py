"""The text format of sample profiles, and its flat ancestor of 2015.

    main:1840:2                 function : total : head
     4: 534                     offset : samples
     5.1: 1075 draw:900         offset . discriminator : samples, then the functions called
     7: clip:231                offset : inlined callee : total
      1: 231                    one more space for each level of inlining

In 2015 nothing was indented or nested. A tab counts as one level. So do two or four spaces, in a
file that has only such steps: LLVM would put the lines after an inlined call inside that call.

This reads what `SampleProfileReaderText::readImpl` does, in LLVM 22's SampleProfReader.cpp.
"""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from math import gcd
from typing import Final, final

from mypy_extensions import i64

from blockfreq.profile.cursor import MAX_U64
from blockfreq.profile.sample.contents import DUPLICATE_ATTRIBUTE, Contents
from blockfreq.profile.sample.records import (
    MAX_DISCRIMINATOR,
    MAX_OFFSET,
    FunctionSamples,
    add_counts,
    open_record,
    site_at,
)
from blockfreq.support.errors import InputError
from blockfreq.support.limits import MAX_INLINE_DEPTH
from blockfreq.support.signals import check_signals

_TAB: Final = 9
_RETURN: Final = 13
_SPACE: Final = 32
_BANG: Final = 33
_HASH: Final = 35
_DOT: Final = 46
_ZERO: Final = 48
_NINE: Final = 57
_COLON: Final = 58
_NO_NUMBER: Final = -1

# Names that were never mangled can hold colons and spaces, so a count is what ends one.
_TARGET_COUNT: Final = re.compile(r":([0-9]+)(?:[ \t]+|$)")
_METADATA: Final = re.compile(r"!(?:(CFGChecksum|Attributes):[ \t]*([0-9]{1,20})|Flat)")
_PLAIN_OPENING: Final = re.compile(rb"[^\s#].*+\n[ \t][^\s#]")
_INDENT: Final = re.compile(rb"(?m)^[ \t]*+(?=[^\s#])")
_HEADER_SHAPE: Final = "a function's header, `name:total:head`"
_LINE_SHAPE: Final = "`offset[.discriminator]: samples [callee:calls ...]`"


def read_text(data: bytes, path: str) -> Contents:
    data = data.removeprefix(BOM_UTF8)
    reader = _Reader(data, path)
    start: i64 = 0
    size: i64 = len(data)
    while start < size:
        end: i64 = data.find(b"\n", start)
        if end < 0:
            end = size
        reader.read_line(start, end)
        if start >> 20 != (end + 1) >> 20:  # once a megabyte
            check_signals()
        start = end + 1
    return reader.contents


def _indentation(data: bytes) -> tuple[int, int]:
    """Return the margin that all lines share, and the width of one level."""
    if _PLAIN_OPENING.match(data):
        return 0, 1
    widths = {len(indent) for indent in set(_INDENT.findall(data))}
    margin = min(widths, default=0)
    return margin, gcd(*[width - margin for width in widths]) or 1


@final
class _Reader:
    def __init__(self, data: bytes, path: str) -> None:
        self.data = data
        self.path = path
        self.contents = Contents()
        self.open: list[FunctionSamples] = []  # the function, then the inlined calls we are in
        margin, step = _indentation(data)
        self.margin: i64 = margin
        self.step: i64 = step
        self.indent: i64 = 0  # the byte that indents the latest inlined call
        self.line: i64 = 0
        self.start: i64 = 0  # this and the next two lie in the current line
        self.position: i64 = 0
        self.end: i64 = 0

    def read_line(self, start: i64, end: i64) -> None:
        data = self.data
        while end > start and (_is_blank(data[end - 1]) or data[end - 1] == _RETURN):
            end -= 1
        self.line += 1
        self.start = self.position = start
        self.end = end
        self._skip_blanks()
        first = self.position
        if first == end or data[first] == _HASH:
            return
        depth = (first - start - self.margin) // self.step
        if data[self.position] == _BANG and self.open:
            self._read_metadata(self._record_at(depth))
            return
        site = self._read_site()
        if site != _NO_NUMBER and self.open:
            self._read_entry(depth, site)
        elif site == _NO_NUMBER and depth and self.open:
            raise self._expected(_LINE_SHAPE)
        else:
            self._read_header(self._text(first))

    def _read_header(self, text: str) -> None:
        fields = text.rsplit(":", 2)
        if len(fields) < 3 or not fields[0]:
            in_body = bool(self.open) and (text[0].isdigit() or text[0] == "-")
            raise self._expected(_LINE_SHAPE if in_body else _HEADER_SHAPE)
        name = fields[0]
        if name.startswith("[") and name.endswith("]"):
            function = name[1:-1].rpartition(" @ ")[2].partition(":")[0]
            record = self.contents.open_context(name, function)
        else:
            record = open_record(self.contents.functions, name)
        record.total = add_counts(record.total, self._count(fields[1], _HEADER_SHAPE))
        record.head = add_counts(record.head, self._count(fields[2], _HEADER_SHAPE))
        self.open = [record]

    def _read_site(self) -> int:
        """Read `offset[.discriminator]: `, or return _NO_NUMBER if the line starts otherwise."""
        offset = self._read_number()
        discriminator = self._read_number() if self._take(_DOT) else 0
        if offset < 0 or discriminator < 0 or not self._take(_COLON):
            return _NO_NUMBER
        if not self._skip_blanks():
            if self.position == self.end or not _is_blank(self.data[self.start]):
                return _NO_NUMBER
            self.position += 1  # LLVM takes any byte for the space, so ` 1:100` counts 0
        if offset > (MAX_DISCRIMINATOR if discriminator else MAX_OFFSET):
            raise self._error(f"a line offset can be at most {MAX_OFFSET}")
        if discriminator > MAX_DISCRIMINATOR:
            raise self._error("a discriminator has more than 32 bits")
        return site_at(offset, discriminator)

    def _read_entry(self, depth: i64, site: int) -> None:
        record = self._record_at(depth)
        start = self.position
        samples = self._read_number()
        if samples != _NO_NUMBER and self.position == self.end:
            record.add_samples(site, samples)
        elif samples != _NO_NUMBER and self._skip_blanks():
            record.add_samples(site, samples)
            for name, count in self._targets(self._text(self.position)).items():
                record.add_target(site, name, count)
        else:
            text = self._text(start)
            if not text.startswith("vtables "):  # the classes of a virtual call's objects
                self._open_inlined(record, depth, site, text)

    def _open_inlined(self, caller: FunctionSamples, depth: i64, site: int, text: str) -> None:
        name, _, total = text.rpartition(":")
        if not name or (name[0].isdigit() and not name.isdigit()):  # all digits: an MD5
            raise self._expected(_LINE_SHAPE)
        count = self._count(total, _LINE_SHAPE)
        if depth == 0:
            raise self._error(
                "an inlined call is not indented, so there is no telling which lines are its own. "
                "Restore the indentation: one space for each level"
            )
        if len(self.open) > MAX_INLINE_DEPTH:
            raise self._error(f"calls are inlined more than {MAX_INLINE_DEPTH} deep")
        callee = caller.open_callee(site, name)
        callee.total = add_counts(callee.total, count)
        self.open.append(callee)
        self.indent = self.data[self.start]

    def _targets(self, text: str) -> dict[str, int]:
        name, _, count = text.partition(":")
        if name and count.isdigit():
            return {name: self._count(count, _LINE_SHAPE)}
        targets: dict[str, int] = {}
        parts = _TARGET_COUNT.split(text)
        if parts[-1] or "" in parts[:-1]:
            raise self._expected(_LINE_SHAPE)
        for index in range(0, len(parts) - 1, 2):
            targets[parts[index]] = self._count(parts[index + 1], _LINE_SHAPE)
        return targets

    def _read_metadata(self, record: FunctionSamples) -> None:
        match = _METADATA.fullmatch(self._text(self.position))
        if match is None:
            raise self._expected("`!CFGChecksum: N`, `!Attributes: N` or `!Flat`")
        if match[1] == "Attributes":
            record.is_duplicate = bool(int(match[2]) & DUPLICATE_ATTRIBUTE)
        elif match[1] == "CFGChecksum":
            record.checksum = int(match[2])
            self.contents.has_probes |= record.checksum != 0 and len(self.open) == 1

    def _record_at(self, depth: i64) -> FunctionSamples:
        """Leave the inlined calls that a line of this depth is outside of."""
        if len(self.open) > 1:
            if depth and self.data[self.start] != self.indent:
                raise self._error(
                    "tabs and spaces are mixed, so the depth of inlining is unclear. "
                    "Indent with one space for each level"
                )
            while len(self.open) > 1 and len(self.open) > depth:
                self.open.pop()
        return self.open[-1]

    def _read_number(self) -> int:
        data = self.data
        start = position = self.position
        value: i64 = 0
        while position < self.end and _ZERO <= data[position] <= _NINE:
            if position - start < 18:
                value = value * 10 + (data[position] - _ZERO)
            position += 1
        self.position = position
        if position - start > 18:
            return self._count(data[start:position].decode(), _LINE_SHAPE)
        return value if position > start else _NO_NUMBER

    def _count(self, digits: str, shape: str) -> int:
        if not (digits.isdigit() and digits.isascii()):
            raise self._expected(shape)
        if len(digits) < 20:
            return int(digits)
        digits = digits.lstrip("0") or "0"
        if len(digits) > 20 or int(digits) > MAX_U64:
            raise self._error("a number has more than 64 bits")
        return int(digits)

    def _take(self, byte: i64) -> bool:
        found = self.position < self.end and self.data[self.position] == byte
        if found:
            self.position += 1
        return found

    def _skip_blanks(self) -> bool:
        start = self.position
        while self.position < self.end and _is_blank(self.data[self.position]):
            self.position += 1
        return self.position > start

    def _text(self, start: i64) -> str:
        return self.data[start : self.end].decode("utf-8", "surrogateescape")

    def _expected(self, shape: str) -> InputError:
        found = self._text(self.start).strip()
        return self._error(f"expected {shape}, but found {found[:80]!r}")

    def _error(self, cause: str) -> InputError:
        return InputError(self.path, cause, self.line)


def _is_blank(byte: i64) -> bool:
    return byte in (_SPACE, _TAB)
