"""Results as pandas tables, with the columns of the CSV and Parquet files."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from blockfreq.analysis.views import Analysis
from blockfreq.report.rows import TABLES, Row, valid_text
from blockfreq.support.errors import InvalidValueError
from blockfreq.support.extras import needs_extra

if TYPE_CHECKING:
    import pandas

    from blockfreq.program.hot import HotSpots

# These may be missing, and a plain integer column would then turn to floats and lose digits.
_NULLABLE = {"count": "UInt64", "source_line": "Int64"}


def analysis_frame(analysis: Analysis, rows: str) -> pandas.DataFrame:
    if rows not in TABLES:
        raise InvalidValueError(f"unknown rows {rows!r}; choose from {', '.join(TABLES)}")
    table = TABLES[rows]
    return _frame(table.columns, table.rows(analysis, valid_text))


def spots_frame(spots: HotSpots) -> pandas.DataFrame:
    from blockfreq.report.hot import SPOT_COLUMNS, spot_row

    return _frame(SPOT_COLUMNS, [spot_row(spot, valid_text) for spot in spots])


def _frame(columns: dict[str, str], rows: Sequence[Row]) -> pandas.DataFrame:
    with needs_extra("pandas", "to_pandas"):
        import pandas

    frame = pandas.DataFrame(rows, columns=list(columns), dtype=object)
    return frame.astype({name: _NULLABLE.get(name, kind) for name, kind in columns.items()})
