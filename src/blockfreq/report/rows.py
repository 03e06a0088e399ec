"""The two tables that CSV, Parquet and pandas share: a row per block, and a row per edge.

`file`, `function` and `block_id` lead both, and join an edge to the block that it leaves.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, NamedTuple, TypeAlias

from mypy_extensions import i64

from blockfreq.analysis.views import FLAG_NAMES, Analysis
from blockfreq.graph.adjacency import NONE
from blockfreq.ir.debug import Location
from blockfreq.numeric.probability import DENOMINATOR

Row: TypeAlias = tuple[object, ...]
Spelling: TypeAlias = Callable[[str], str]

# Each column's name and Arrow type. Only `count`, `source_file` and `source_line` can be null,
# and `file` for a graph of the user's own.
BLOCK_COLUMNS: Final = {
    "file": "string",
    "function": "string",
    "block_id": "int64",
    "block": "string",
    "frequency": "float64",
    "count": "uint64",
    "loop_depth": "int64",
    "instructions": "int64",
    "reason": "string",
    "flags": "string",
    "source_file": "string",
    "source_line": "int64",
}
EDGE_COLUMNS: Final = {
    "file": "string",
    "function": "string",
    "block_id": "int64",
    "block": "string",
    "slot": "int64",
    "target_id": "int64",
    "target": "string",
    "probability": "float64",
    "numerator": "int64",
    "frequency": "float64",
    "count": "uint64",
    "reason": "string",
    "source_file": "string",
    "source_line": "int64",
}

_FLAG_TEXTS: Final = [" ".join(names) for names in FLAG_NAMES]
_LARGEST_COUNT: Final = 2**64 - 1


def valid_text(text: str) -> str:
    """Names in IR may be any bytes, but tables hold UTF-8. Stray bytes are spelled as `\\xff`."""
    if text.isascii():
        return text
    return text.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


def block_rows(analysis: Analysis, spell: Spelling = valid_text) -> list[Row]:
    """Return the rows of `BLOCK_COLUMNS`. The user's own text goes through `spell`."""
    body = analysis.body
    file, function = _origin(analysis, spell)
    frequencies = analysis.frequencies
    reasons = analysis.probabilities.reason
    loops = body.cfg.loops()
    has_counts = analysis.count_of(0) is not None
    rows: list[Row] = []
    for block in range(body.cfg.block_count):
        loop = loops.innermost[block]
        source_file, source_line = _source(body.block_location(block), spell)
        row = (
            file,
            function,
            block,
            spell(body.label(block)),
            frequencies.freq[block],
            _capped(analysis.count_of(block)) if has_counts else None,
            i64(0) if loop == NONE else loops.depth[loop],
            body.first_instruction[block + 1] - body.first_instruction[block],
            str(reasons[block]),
            _FLAG_TEXTS[i64(frequencies.flags[block])],
            source_file,
            source_line,
        )
        rows.append(row)
    return rows


def edge_rows(analysis: Analysis, spell: Spelling = valid_text) -> list[Row]:
    """Return the rows of `EDGE_COLUMNS`. The user's own text goes through `spell`."""
    body = analysis.body
    cfg = body.cfg
    file, function = _origin(analysis, spell)
    probabilities = analysis.probabilities
    counts = None if analysis.measurement is None else analysis.measurement.edge_counts
    shares = analysis.shares
    names = [spell(body.label(block)) for block in range(cfg.block_count)]
    rows: list[Row] = []
    for block in range(cfg.block_count):
        first = cfg.first_edge[block]
        frequency = analysis.frequencies.freq[block]
        reason = str(probabilities.reason[block])
        source_file, source_line = _source(body.branch_location(block), spell)
        for edge in range(first, cfg.first_edge[block + 1]):
            row = (
                file,
                function,
                block,
                names[block],
                edge - first,
                cfg.target[edge],
                names[cfg.target[edge]],
                float(probabilities.prob[edge]) / DENOMINATOR,
                probabilities.prob[edge],
                frequency * shares[edge] if shares[edge] else 0.0,
                None if counts is None else _capped(counts[edge]),
                reason,
                source_file,
                source_line,
            )
            rows.append(row)
    return rows


class Table(NamedTuple):
    columns: dict[str, str]
    rows: Callable[[Analysis, Spelling], list[Row]]


TABLES: Final = {
    "blocks": Table(BLOCK_COLUMNS, block_rows),
    "edges": Table(EDGE_COLUMNS, edge_rows),
}


def _origin(analysis: Analysis, spell: Spelling) -> tuple[str | None, str]:
    module = analysis.function.module
    return None if module is None else spell(module.path), spell(analysis.name)


def _source(location: Location | None, spell: Spelling) -> tuple[str | None, int | None]:
    if location is None:
        return None, None
    return spell(location.file), location.line


def _capped(count: int | None) -> int | None:
    return None if count is None else min(count, _LARGEST_COUNT)
