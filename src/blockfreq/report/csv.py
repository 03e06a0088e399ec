"""`show --format csv`."""

from __future__ import annotations

import csv
import io
from functools import lru_cache

from blockfreq.analysis.views import Analysis
from blockfreq.report.rows import TABLES, Row
from blockfreq.support.formatting import printable


def csv_header(table: str) -> bytes:
    return ",".join(TABLES[table].columns).encode() + b"\n"


def render_csv(table: str, analysis: Analysis) -> bytes:
    return csv_rows(TABLES[table].rows(analysis, as_text))


def csv_rows(rows: list[Row]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


@lru_cache(maxsize=1024)
def as_text(name: str) -> str:
    """A spreadsheet would run a name such as `=cmd()` as a formula. An apostrophe stops that."""
    name = printable(name)
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
