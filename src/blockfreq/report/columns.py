"""The two tables that JSON, CSV, Parquet and pandas share: a row per block, and a row per edge.

`file`, `function` and `block_id` lead both, and join an edge to the block that it leaves.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Final, TypeAlias

from librt.strings import BytesWriter
from mypy_extensions import i64, u64

from blockfreq.analysis.views import FLAG_NAMES, Analysis
from blockfreq.frequency.counts import block_count
from blockfreq.graph.adjacency import NONE
from blockfreq.graph.reason import Reason
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.debug import Location
from blockfreq.numeric.digits import U64_MAX, write_decimal
from blockfreq.numeric.probability import DENOMINATOR
from blockfreq.report.memo import Memo

Columns: TypeAlias = dict[str, list[Any]]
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

SCHEMAS: Final = {"blocks": BLOCK_COLUMNS, "edges": EDGE_COLUMNS}

_FLAG_TEXTS: Final = [" ".join(names) for names in FLAG_NAMES]
_REASON_TEXTS: Final = {reason: reason.value for reason in Reason}
_IS_IN_WORD: Final = bytes([chr(code).isalnum() or chr(code) in "_." for code in range(128)])
_MAX_SMALL: Final = 1 << 60
_FLOATS: Final = Memo(lambda value: repr(value).encode())


def valid_text(text: str) -> str:
    """Names in IR may be any bytes, but tables hold UTF-8. Stray bytes are spelled as `\\xff`."""
    if text.isascii():
        return text
    return text.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


def is_word(text: str) -> bool:
    """Tell whether a name is only letters, digits, `_` and `.`, which no format escapes."""
    for index in range(i64(len(text))):
        code: i64 = ord(text[index])
        if code >= len(_IS_IN_WORD) or not _IS_IN_WORD[code]:
            return False
    return True


def columns_of(analysis: Analysis, rows: str, spell: Spelling = valid_text) -> Columns:
    """Return the table of "blocks" or "edges". The user's own text goes through `spell`."""
    graph: BlockGraph = analysis.graph
    module = analysis.function.module
    names = [_spelled(graph.label(block), spell) for block in range(graph.cfg.block_count)]
    reasons = [_REASON_TEXTS[reason] for reason in analysis.probabilities.reason]
    if rows == "blocks":
        columns = _block_columns(analysis, names, reasons)
    else:
        columns = _edge_columns(analysis, names, reasons)
    count = len(columns["block"])
    locations: list[Location | None] = columns.pop("location")
    files: list[str | None] = [None] * count
    lines: list[int | None] = [None] * count
    for row, at in enumerate(locations):
        if at is not None:
            files[row], lines[row] = spell(at.file), at.line
    return {
        "file": [None if module is None else spell(module.path)] * count,
        "function": [_spelled(analysis.function.name, spell)] * count,
        **columns,
        "source_file": files,
        "source_line": lines,
    }


def _spelled(name: str, spell: Spelling) -> str:
    return name if is_word(name) else spell(name)


def _block_columns(analysis: Analysis, names: list[str], reasons: list[str]) -> Columns:
    graph: BlockGraph = analysis.graph
    loops = graph.cfg.loops()
    frequencies = analysis.frequencies
    return {
        "block_id": list(range(len(names))),
        "block": names,
        "frequency": list(frequencies.freq),
        "count": capped(block_counts(analysis), len(names)),
        "loop_depth": [i64(0) if n == NONE else loops.depth[n] for n in loops.innermost],
        "instructions": [graph.size(block) for block in range(graph.cfg.block_count)],
        "reason": reasons,
        "flags": [_FLAG_TEXTS[bits] for bits in frequencies.flags],
        "location": graph.block_locations(),
    }


def _edge_columns(analysis: Analysis, names: list[str], reasons: list[str]) -> Columns:
    graph: BlockGraph = analysis.graph
    cfg = graph.cfg
    blocks = [0] * cfg.edge_count
    for source in range(cfg.block_count):
        for edge in range(cfg.first_edge[source], cfg.first_edge[source + 1]):
            blocks[edge] = source
    freq, shares, prob = analysis.frequencies.freq, analysis.shares, analysis.probabilities.prob
    branches = graph.branch_locations()
    return {
        "block_id": blocks,
        "block": [names[block] for block in blocks],
        "slot": [edge - cfg.first_edge[block] for edge, block in enumerate(blocks)],
        "target_id": list(cfg.target),
        "target": [names[target] for target in cfg.target],
        "probability": [float(numerator) / DENOMINATOR for numerator in prob],
        "numerator": list(prob),
        "frequency": [
            freq[block] * shares[edge] if shares[edge] else 0.0 for edge, block in enumerate(blocks)
        ],
        "count": capped(edge_counts(analysis), len(blocks)),
        "reason": [reasons[block] for block in blocks],
        "location": [branches[block] for block in blocks] if branches else [],
    }


def block_counts(analysis: Analysis) -> Sequence[int | None] | None:
    """Return `Block.count` by block, or None if no block has one."""
    measurement = analysis.measurement
    if measurement is not None and measurement.block_counts is not None:
        return measurement.block_counts
    calls = analysis.entry_count
    if calls is None:
        return None
    frequencies = analysis.frequencies
    return [block_count(frequencies, block, calls) for block in range(len(frequencies.freq))]


def edge_counts(analysis: Analysis) -> list[int] | None:
    return None if analysis.measurement is None else analysis.measurement.edge_counts


def capped(counts: Sequence[int | None] | None, length: int) -> list[int | None]:
    """Return a column of counts that fit in 64 bits. All are null if the first is."""
    if not counts or counts[0] is None:
        return [None] * length
    return [U64_MAX if count is not None and count > U64_MAX else count for count in counts]


def write_integer(out: BytesWriter, value: int) -> None:
    if 0 <= value < _MAX_SMALL:
        write_decimal(out, u64(value))
    else:
        out.write(b"%d" % value)


def spell_float(value: float) -> bytes:
    """Return the shortest digits that read back as the same float."""
    return _FLOATS.of(value)
