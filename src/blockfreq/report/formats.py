"""The formats of `show`. Each renders functions one by one, so that any process can do any part."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, BinaryIO, NamedTuple

from blockfreq.analysis.views import Analysis
from blockfreq.report.terminal import PLAIN, Style
from blockfreq.support.formatting import printable

TABLE_FORMATS = ("csv", "parquet")


class Format(NamedTuple):
    render: Callable[[Analysis], Any]  # it and its results can be pickled
    write: Callable[[BinaryIO, Iterable[Any]], None]  # takes those results, in order


def find_format(
    name: str, table: str = "blocks", style: Style = PLAIN, source_folders: tuple[str, ...] = ()
) -> Format:
    """Only the format that is asked for gets imported, since start-up time counts."""
    if name == "llvm":
        from blockfreq.report.llvm import render_llvm

        is_for_terminal = style.width is not None
        return Format(_printable_llvm if is_for_terminal else render_llvm, _joining())
    if name == "json":
        from blockfreq.report.json import SCHEMA, render_json

        opening = b'{"schema": %d, "functions": [\n' % SCHEMA
        return Format(render_json, _joining(opening, b",\n", b"\n]}\n"))
    if name == "csv":
        from blockfreq.report.csv import csv_header, render_csv

        return Format(partial(render_csv, table), _joining(csv_header(table)))
    if name == "parquet":
        from blockfreq.report.parquet import render_rows, write_parquet

        return Format(partial(render_rows, table), partial(write_parquet, table))
    if name == "source":
        from blockfreq.report.source import render_source

        return Format(partial(render_source, source_folders, style), _joining(separator=b"\n"))
    from blockfreq.report.table import render_table

    return Format(partial(render_table, style=style), _joining(separator=b"\n"))


def _printable_llvm(analysis: Analysis) -> bytes:
    """opt prints names raw, and so do we, except where a terminal would obey them."""
    from blockfreq.report.llvm import render_llvm

    lines = render_llvm(analysis).decode(errors="surrogateescape").split("\n")
    return "\n".join(map(printable, lines)).encode()


def _joining(
    opening: bytes = b"", separator: bytes = b"", closing: bytes = b""
) -> Callable[[BinaryIO, Iterable[bytes]], None]:
    def write(out: BinaryIO, pieces: Iterable[bytes]) -> None:
        is_first = True  # nothing is written before then, since the input may yet be refused
        for piece in pieces:
            out.write(opening if is_first else separator)
            out.write(piece)
            is_first = False
        out.write(opening + closing if is_first else closing)

    return write
