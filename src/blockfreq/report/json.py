"""`show --format json`: one object, written a function at a time so that memory stays flat."""

from __future__ import annotations

import json
import math

from mypy_extensions import i64

from blockfreq.analysis.views import FLAG_NAMES, Analysis
from blockfreq.report.columns import block_columns, edge_columns
from blockfreq.report.format import Format, FormatOptions, joining
from blockfreq.support.version import JSON_SCHEMA


def dump_json(**fields: object) -> bytes:
    """Return a whole report: one object with the schema's number. Infinity has no place in it."""
    report = {"schema": JSON_SCHEMA, **fields}
    return json.dumps(report, indent=1, allow_nan=False).encode() + b"\n"


def finite(value: float) -> float | None:
    """JSON has no infinity, so an infinite value is null, with a flag beside it."""
    return value if math.isfinite(value) else None


def make_format(options: FormatOptions) -> Format:
    opening = b'{"schema": %d, "functions": [\n' % JSON_SCHEMA
    return Format(render_json, joining(opening, b",\n", b"\n]}\n"))


def render_json(analysis: Analysis) -> bytes:
    """Return one element of `functions`."""
    module = analysis.function.module
    measurement = analysis.measurement
    function: dict[str, object] = {
        "name": analysis.name,
        "file": None if module is None else module.path,
        "solver": analysis.solver,
        "entry_count": analysis.entry_count,
        "profile": analysis.profile_match,
    }
    sampled = None if measurement is None else measurement.sampled
    if measurement is not None and sampled is not None:
        function["samples"] = measurement.samples_total
        function["samples_placed"] = measurement.samples_placed
    if measurement is not None and (salvage := measurement.salvage) is not None:
        function["salvage"] = salvage._asdict()
    function["blocks"] = blocks = _blocks(analysis, sampled)
    if measurement is not None and measurement.timed_symbols:
        function["time"] = measurement.samples_total
        for block, time in zip(blocks, measurement.time or (), strict=False):
            block["time"] = round(time, 3)
    return json.dumps(function, allow_nan=False, check_circular=False).encode()


def _blocks(analysis: Analysis, sampled: list[int | None] | None) -> list[dict[str, object]]:
    cfg = analysis.graph.cfg
    names = [analysis.graph.label(block) for block in range(cfg.block_count)]
    frequency, count, location, flags = block_columns(analysis).values()
    target, probability, numerator, taken = edge_columns(analysis).values()
    blocks = []
    for block, reason in enumerate(analysis.probabilities.reason):
        fields: dict[str, object] = {
            "id": block,
            "name": names[block],
            "frequency": finite(frequency[block]),
            "count": count[block],
            "location": location[block] and str(location[block]),
            "flags": FLAG_NAMES[flags[block]],
        }
        if sampled is not None:
            fields["sampled_count"] = sampled[block]
        end: i64 = cfg.first_edge[block + 1]
        fields["edges"] = [
            {
                "target": names[target[edge]],
                "target_id": target[edge],
                "probability": probability[edge],
                "numerator": numerator[edge],
                "reason": reason,
                "count": taken[edge],
            }
            for edge in range(cfg.first_edge[block], end)
        ]
        blocks.append(fields)
    return blocks
