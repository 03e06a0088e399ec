"""The two tables that JSON, CSV, Parquet and pandas share: a row per block, and a row per edge.

`file`, `function` and `block_id` lead both, and join an edge to the block that it leaves.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final, TypeAlias

from mypy_extensions import i64

from blockfreq.analysis.views import FLAG_NAMES, Analysis
from blockfreq.graph.adjacency import NONE
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.debug import Location
from blockfreq.numeric.digits import U64_MAX
from blockfreq.numeric.probability import DENOMINATOR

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


def valid_text(text: str) -> str:
    """Names in IR may be any bytes, but tables hold UTF-8. Stray bytes are spelled as `\\xff`."""
    if text.isascii():
        return text
    return text.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


def columns_of(analysis: Analysis, rows: str, spell: Spelling = valid_text) -> Columns:
    """Return the table of "blocks" or "edges". The user's own text goes through `spell`."""
    graph: BlockGraph = analysis.graph
    cfg = graph.cfg
    module = analysis.function.module
    names = [spell(graph.label(block)) for block in range(cfg.block_count)]
    if rows == "blocks":
        blocks = list(range(int(cfg.block_count)))
        columns = block_columns(analysis)
        locations: list[Location | None] = columns.pop("location")
        loops = cfg.loops()
        columns["loop_depth"] = [i64(0) if n == NONE else loops.depth[n] for n in loops.innermost]
        columns["instructions"] = [graph.size(block) for block in blocks]
        columns["flags"] = [_FLAG_TEXTS[bits] for bits in columns["flags"]]
    else:
        blocks = [block for block in range(int(cfg.block_count)) for _ in cfg.out_edges(block)]
        columns = edge_columns(analysis)
        branches = [graph.branch_location(block) for block in range(cfg.block_count)]
        locations = [branches[block] for block in blocks]
        freq, shares = analysis.frequencies.freq, analysis.shares
        columns["slot"] = [edge - cfg.first_edge[block] for edge, block in enumerate(blocks)]
        columns["target"] = [names[target] for target in cfg.target]
        columns["frequency"] = [
            freq[block] * shares[edge] if shares[edge] else 0.0 for edge, block in enumerate(blocks)
        ]
    reasons = [str(reason) for reason in analysis.probabilities.reason]
    columns["file"] = [None if module is None else spell(module.path)] * len(blocks)
    columns["function"] = [spell(analysis.name)] * len(blocks)
    columns["block_id"] = blocks
    columns["block"] = [names[block] for block in blocks]
    columns["reason"] = [reasons[block] for block in blocks]
    columns["source_file"] = [None if at is None else spell(at.file) for at in locations]
    columns["source_line"] = [None if at is None else at.line for at in locations]
    return {name: columns[name] for name in SCHEMAS[rows]}


def block_columns(analysis: Analysis) -> Columns:
    """Return what every format says of each block. `flags` are bits, and `location` is whole."""
    graph: BlockGraph = analysis.graph
    count = graph.cfg.block_count
    has_counts = analysis.count_of(0) is not None
    return {
        "frequency": list(analysis.frequencies.freq),
        "count": [_capped(analysis.count_of(b)) if has_counts else None for b in range(count)],
        "location": [graph.block_location(block) for block in range(count)],
        "flags": [i64(bits) for bits in analysis.frequencies.flags],
    }


def edge_columns(analysis: Analysis) -> Columns:
    """Return what every format says of each edge."""
    prob = analysis.probabilities.prob
    counts = None if analysis.measurement is None else analysis.measurement.edge_counts
    return {
        "target_id": list(analysis.graph.cfg.target),
        "probability": [float(numerator) / DENOMINATOR for numerator in prob],
        "numerator": list(prob),
        "count": [None] * len(prob) if counts is None else [_capped(count) for count in counts],
    }


def _capped(count: int | None) -> int | None:
    return None if count is None else min(count, U64_MAX)
