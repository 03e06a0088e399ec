"""The members of an `ar` archive: GNU's, BSD's, Microsoft's and thin ones. An rlib is one too."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import BinaryIO, Final, NamedTuple

from blockfreq.support.errors import InputError

MAGIC: Final = b"!<arch>\n"
THIN_MAGIC: Final = b"!<thin>\n"  # its members stay in their own files

_HEADER_SIZE: Final = 60
_NAME_TABLE: Final = b"//"
_BSD_NAME: Final = b"#1/"  # then the length of the name, which opens the member's content
_MAX_NAME_BYTES: Final = 4096


class Member(NamedTuple):
    name: str
    header: int  # where its header starts
    start: int | None  # where its content starts; None in a thin archive, where `name` is a path
    size: int
    inner_header: int | None  # if that path is another archive, the member of it that is meant


def members(file: BinaryIO, path: str) -> Iterator[Member]:
    """Yield the members in order, without the symbol index. The caller may seek meanwhile."""
    end = file.seek(0, os.SEEK_END)
    file.seek(0)
    is_thin = file.read(len(MAGIC)) == THIN_MAGIC
    long_names = b""
    position = len(MAGIC)
    while position < end:
        header = position
        name, size = _read_header(file, path, header)
        start = header + _HEADER_SIZE
        is_table = name.startswith(b"/") and not name[1:2].isdigit()
        is_stored = is_table or not is_thin
        if is_stored and start + size > end:
            raise _damaged(path, header, f"it is cut off {start + size - end} bytes too early")
        position = start + size + size % 2 if is_stored else start
        if name == _NAME_TABLE:
            long_names = file.read(size)
        if is_table:
            continue
        inner_header = None
        if name.startswith(_BSD_NAME) and name != _BSD_NAME:
            length = _number(name.removeprefix(_BSD_NAME), path, header)
            if length > size:
                raise _damaged(path, header, "a name is longer than its member")
            name = file.read(length).rstrip(b"\0")
            start += length
            size -= length
        elif name.startswith(b"/"):
            offset, colon, origin = name[1:].rstrip(b" /").partition(b":")
            name = _long_name(long_names, _number(offset, path, header), path, header)
            inner_header = _number(origin, path, header) if colon else None
        if not name.startswith(b"__.SYMDEF"):
            label = os.fsdecode(name.removesuffix(b"/"))
            yield Member(label, header, start if is_stored else None, size, inner_header)


def _read_header(file: BinaryIO, path: str, position: int) -> tuple[bytes, int]:
    file.seek(position)
    header = file.read(_HEADER_SIZE)
    if len(header) < _HEADER_SIZE:
        raise _damaged(path, position, "it is cut off inside a member's header")
    if not header.endswith(b"`\n"):
        raise _damaged(path, position, "a member's header should start here")
    return header[:16].rstrip(b" "), _number(header[48:58].strip(b" "), path, position)


def _long_name(table: bytes, offset: int, path: str, header: int) -> bytes:
    """Return the name at `offset` in the archive's table of names.

    GNU ends each name with a newline, and Microsoft with a zero.
    """
    if offset >= len(table):
        raise _damaged(path, header, "a name lies outside the table of names")
    return table[offset : offset + _MAX_NAME_BYTES].partition(b"\n")[0].partition(b"\0")[0]


def _number(digits: bytes, path: str, header: int) -> int:
    if not digits.isdigit():
        raise _damaged(path, header, "a member's header has text where a number belongs")
    return int(digits)


def _damaged(path: str, byte: int, cause: str) -> InputError:
    return InputError(path, f"damaged archive: {cause}; build it again", position=f"byte {byte}")
