"""What a format of `show` is. It renders functions one by one, so any process can do any part."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, BinaryIO, NamedTuple

from blockfreq.analysis.views import Analysis
from blockfreq.report.terminal import PLAIN, Style


class FormatOptions(NamedTuple):
    style: Style = PLAIN
    rows: str = "blocks"  # what a table has a row for
    source_folders: tuple[str, ...] = ()


class Format(NamedTuple):
    render: Callable[[Analysis], Any]  # it and its results can be pickled
    write: Callable[[BinaryIO, Iterable[Any]], None]  # takes those results, in order


def joining(
    opening: bytes = b"", separator: bytes = b"", closing: bytes = b""
) -> Callable[[BinaryIO, Iterable[bytes]], None]:
    """Return a `Format.write` for functions that are rendered as bytes."""

    def write(out: BinaryIO, pieces: Iterable[bytes]) -> None:
        is_first = True  # nothing is written before then, since the input may yet be refused
        for piece in pieces:
            out.write(opening if is_first else separator)
            out.write(piece)
            is_first = False
        out.write(opening + closing if is_first else closing)

    return write
