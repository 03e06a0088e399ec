"""`show --format parquet`. Only the process that writes the file needs pyarrow."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import BinaryIO

from blockfreq.report.columns import SCHEMAS, Columns, columns_of
from blockfreq.report.format import Format, FormatOptions
from blockfreq.support.extras import needs_extra

_ROWS_PER_GROUP = 50_000  # all that is held in memory


def make_format(options: FormatOptions) -> Format:
    return Format(partial(columns_of, rows=options.rows), partial(_write, SCHEMAS[options.rows]))


def _write(types: dict[str, str], out: BinaryIO, functions: Iterable[Columns]) -> None:
    with needs_extra("parquet", "--format parquet"):
        import pyarrow
        import pyarrow.parquet

    schema = pyarrow.schema(types)
    writer = pyarrow.parquet.ParquetWriter(out, schema, compression="zstd")
    held: Columns = {name: [] for name in types}

    def flush() -> None:
        if held["block_id"]:
            writer.write_table(pyarrow.table(held, schema=schema))
        held.update({name: [] for name in types})

    with writer:
        for columns in functions:
            for name, values in columns.items():
                held[name] += values
            if len(held["block_id"]) >= _ROWS_PER_GROUP:
                flush()
        flush()
