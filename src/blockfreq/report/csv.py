"""`show --format csv`."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable
from functools import lru_cache, partial

from blockfreq.analysis.views import Analysis
from blockfreq.report.columns import SCHEMAS, columns_of
from blockfreq.report.format import Format, FormatOptions, joining
from blockfreq.support.formatting import printable


def make_format(options: FormatOptions) -> Format:
    return Format(partial(_render, options.rows), joining(csv_rows([SCHEMAS[options.rows]])))


def _render(rows: str, analysis: Analysis) -> bytes:
    return csv_rows(zip(*columns_of(analysis, rows, as_text).values(), strict=True))


def csv_rows(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


@lru_cache(maxsize=1024)
def as_text(name: str) -> str:
    """A spreadsheet would run a name such as `=cmd()` as a formula. An apostrophe stops that."""
    name = printable(name)
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
