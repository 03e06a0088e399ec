"""`show --format json`: one object, written a function at a time so that memory stays flat."""

from __future__ import annotations

import json
import math
from typing import Final

from mypy_extensions import i64

from blockfreq.analysis.views import FLAG_NAMES, Analysis
from blockfreq.numeric.probability import DENOMINATOR

SCHEMA: Final = 1


def dump_json(**fields: object) -> bytes:
    """Return a whole report: one object with the schema's number. Infinity has no place in it."""
    return json.dumps({"schema": SCHEMA, **fields}, indent=1, allow_nan=False).encode() + b"\n"


def finite(value: float) -> float | None:
    """JSON has no infinity, so an infinite value is null, with a flag beside it."""
    return value if math.isfinite(value) else None


def render_json(analysis: Analysis) -> bytes:
    """Return one element of `functions`."""
    body = analysis.body
    module = analysis.function.module
    measurement = analysis.measurement
    names = [body.label(block) for block in range(body.cfg.block_count)]
    function: dict[str, object] = {
        "name": analysis.name,
        "file": None if module is None else module.path,
        "solver": analysis.solver,
        "entry_count": analysis.entry_count,
        "profile": analysis.profile_match,
    }
    if measurement is not None and measurement.sampled is not None:
        function["samples"] = measurement.samples_total
        function["samples_placed"] = measurement.samples_placed
    function["blocks"] = [_block(analysis, block, names) for block in range(len(names))]
    return json.dumps(function, allow_nan=False, check_circular=False).encode()


def _block(analysis: Analysis, block: i64, names: list[str]) -> dict[str, object]:
    cfg = analysis.body.cfg
    probabilities = analysis.probabilities
    frequencies = analysis.frequencies
    measurement = analysis.measurement
    counts = None if measurement is None else measurement.edge_counts
    location = analysis.body.block_location(block)
    fields: dict[str, object] = {
        "id": block,
        "name": names[block],
        "frequency": finite(frequencies.freq[block]),
        "count": analysis.count_of(block),
        "location": None if location is None else str(location),
        "flags": FLAG_NAMES[frequencies.flags[block]],
    }
    if measurement is not None and measurement.sampled is not None:
        fields["sampled_count"] = measurement.sampled[block]
    fields["edges"] = [
        {
            "target": names[cfg.target[edge]],
            "target_id": cfg.target[edge],
            "probability": float(probabilities.prob[edge]) / DENOMINATOR,
            "numerator": probabilities.prob[edge],
            "reason": probabilities.reason[block],
            "count": None if counts is None else counts[edge],
        }
        for edge in range(cfg.first_edge[block], cfg.first_edge[block + 1])
    ]
    return fields
