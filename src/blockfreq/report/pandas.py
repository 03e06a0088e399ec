"""Results as pandas tables, with the columns of the CSV and Parquet files."""

from __future__ import annotations

from typing import TYPE_CHECKING

from blockfreq.analysis.views import Analysis
from blockfreq.report.columns import SCHEMAS, Columns, columns_of, valid_text
from blockfreq.support.errors import InvalidValueError
from blockfreq.support.extras import needs_extra

if TYPE_CHECKING:
    import pandas

    from blockfreq.program.hot import HotSpots

# These may be missing, and a plain integer column would then turn to floats and lose digits.
_NULLABLE = {"count": "UInt64", "source_line": "Int64"}


def analysis_frame(analysis: Analysis, rows: str) -> pandas.DataFrame:
    if rows not in SCHEMAS:
        raise InvalidValueError(f"unknown rows {rows!r}; choose from {', '.join(SCHEMAS)}")
    return _frame(SCHEMAS[rows], columns_of(analysis, rows))


def spots_frame(spots: HotSpots) -> pandas.DataFrame:
    from blockfreq.report.hot import spot_table

    return _frame(*spot_table(spots, valid_text))


def _frame(columns: dict[str, str], data: Columns | list[tuple[object, ...]]) -> pandas.DataFrame:
    with needs_extra("pandas", "to_pandas"):
        import pandas

    frame = pandas.DataFrame(data, columns=list(columns), dtype=object)
    return frame.astype({name: _NULLABLE.get(name, kind) for name, kind in columns.items()})
