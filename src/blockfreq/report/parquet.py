"""`show --format parquet`. Only the process that writes the file needs pyarrow."""

from __future__ import annotations

from collections.abc import Iterable
from typing import BinaryIO

from blockfreq.analysis.views import Analysis
from blockfreq.report.rows import TABLES, Row, valid_text
from blockfreq.support.extras import needs_extra

_ROWS_PER_GROUP = 50_000  # all that is held in memory


def render_rows(table: str, analysis: Analysis) -> list[Row]:
    return TABLES[table].rows(analysis, valid_text)


def write_parquet(table: str, out: BinaryIO, functions: Iterable[list[Row]]) -> None:
    with needs_extra("parquet", "--format parquet"):
        import pyarrow
        import pyarrow.parquet

    schema = pyarrow.schema(TABLES[table].columns)
    writer = pyarrow.parquet.ParquetWriter(out, schema, compression="zstd")
    rows: list[Row] = []

    def flush() -> None:
        if rows:
            writer.write_table(pyarrow.table(list(zip(*rows, strict=True)), schema=schema))
        rows.clear()

    with writer:
        for function_rows in functions:
            rows += function_rows
            if len(rows) >= _ROWS_PER_GROUP:
                flush()
        flush()
