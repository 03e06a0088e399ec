"""`show --format csv`."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable
from functools import lru_cache, partial

from librt.strings import BytesWriter
from mypy_extensions import i64

from blockfreq.analysis.views import Analysis
from blockfreq.report.columns import SCHEMAS, columns_of, spell_float, write_integer
from blockfreq.report.format import Format, FormatOptions, joining
from blockfreq.support.formatting import printable


def make_format(options: FormatOptions) -> Format:
    return Format(partial(_render, options.rows), joining(csv_rows([SCHEMAS[options.rows]])))


def _render(rows: str, analysis: Analysis) -> bytes:
    """Return what `csv_rows` would, without looking for commas in numbers and in our own words."""
    columns = list(columns_of(analysis, rows, _field).values())
    out = BytesWriter()
    for row in range(i64(len(columns[0]))):
        for cells in columns:
            cell: object = cells[row]
            if isinstance(cell, str):
                out.write(cell.encode())
            elif isinstance(cell, int):
                write_integer(out, cell)
            elif isinstance(cell, float):
                out.write(spell_float(cell))
            out.append(ord(","))
        out[-1] = ord("\n")
    return out.getvalue()


@lru_cache(maxsize=1024)
def _field(name: str) -> str:
    return csv_rows([[as_text(name)]]).decode().removesuffix("\n") if name else ""


def csv_rows(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


@lru_cache(maxsize=1024)
def as_text(name: str) -> str:
    """A spreadsheet would run a name such as `=cmd()` as a formula. An apostrophe stops that."""
    name = printable(name)
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
