"""`show --format json`: one object, written a function at a time so that memory stays flat."""

from __future__ import annotations

import json
import math
from json.encoder import encode_basestring_ascii
from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64, u64

from blockfreq.analysis.analyze import believed_counts
from blockfreq.analysis.views import FLAG_NAMES, Analysis
from blockfreq.graph.reason import Reason
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.numeric.digits import write_decimal
from blockfreq.numeric.probability import DENOMINATOR
from blockfreq.report.columns import (
    block_counts,
    capped,
    edge_counts,
    is_word,
    spell_float,
    write_integer,
)
from blockfreq.report.format import Format, FormatOptions, joining
from blockfreq.report.memo import Memo
from blockfreq.support.version import JSON_SCHEMA

_FLAG_LISTS: Final = [json.dumps(names).encode() for names in FLAG_NAMES]
_REASON_FIELDS: Final = {reason: b', "reason": "%s"' % reason.encode() for reason in Reason}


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
    """Return one element of `functions`, just as `json.dumps` would spell it.

    Making its objects for `json.dumps` would take twice as long as reading and solving it.
    """
    module = analysis.function.module
    measurement = analysis.measurement
    out = BytesWriter()
    _write_text(out, b'{"name": ', analysis.function.name)
    _write_text(out, b', "file": ', None if module is None else module.path)
    _write_text(out, b', "solver": ', analysis.solver)
    _write_count(out, b', "entry_count": ', analysis.entry_count)
    _write_text(out, b', "profile": ', analysis.profile_match)
    sampled = None if measurement is None else measurement.sampled
    if measurement is not None and sampled is not None:
        _write_count(out, b', "samples": ', measurement.samples_total)
        _write_count(out, b', "samples_placed": ', measurement.samples_placed)
    if measurement is not None and measurement.salvage is not None:
        out.write(b', "salvage": %s' % json.dumps(measurement.salvage._asdict()).encode())
    is_timed = measurement is not None and bool(measurement.timed_symbols)
    out.write(b', "blocks": [')
    _write_blocks(out, analysis, sampled, measurement.time if measurement and is_timed else None)
    out.append(ord("]"))
    if measurement is not None and is_timed:
        _write_count(out, b', "time": ', measurement.samples_total)
    out.append(ord("}"))
    return out.getvalue()


def _write_blocks(
    out: BytesWriter, analysis: Analysis, sampled: list[int | None] | None, time: list[float] | None
) -> None:
    graph: BlockGraph = analysis.graph
    cfg, frequencies, probabilities = graph.cfg, analysis.frequencies, analysis.probabilities
    names = [_escaped(graph.label(block)) for block in range(cfg.block_count)]
    counts = capped(block_counts(analysis), cfg.block_count)
    taken = capped(edge_counts(analysis), cfg.edge_count)
    locations = graph.block_locations()
    believed = believed_counts(analysis) if graph.is_machine_code else []
    for block in range(cfg.block_count):
        out.write(b', {"id": ' if block else b'{"id": ')
        write_decimal(out, u64(block))
        out.write(b', "name": "')
        out.write(names[block])
        out.write(b'", "frequency": ')
        freq = frequencies.freq[block]
        out.write(b"null" if math.isinf(freq) or math.isnan(freq) else spell_float(freq))
        _write_count(out, b', "count": ', counts[block])
        at = locations[block] if locations else None
        _write_text(out, b', "location": ', None if at is None else f"{at.file}:{at.line}")
        out.write(b', "flags": ')
        out.write(_FLAG_LISTS[frequencies.flags[block]])
        if sampled is not None:
            _write_count(out, b', "sampled_count": ', sampled[block])
        if believed:
            _write_count(out, b', "believed_count": ', believed[block])
        extent = graph.extent(block)
        if extent is not None:
            _write_count(out, b', "address": ', extent.start)
            _write_count(out, b', "size_in_bytes": ', len(extent))
        out.write(b', "edges": [')
        reason = _REASON_FIELDS[probabilities.reason[block]]
        first: i64 = cfg.first_edge[block]
        for edge in range(first, cfg.first_edge[block + 1]):
            out.write(b', {"target": "' if edge > first else b'{"target": "')
            out.write(names[cfg.target[edge]])
            out.write(b'", "target_id": ')
            write_decimal(out, u64(cfg.target[edge]))
            out.write(_PROBABILITY_FIELDS.of(float(probabilities.prob[edge])))
            out.write(reason)
            _write_count(out, b', "count": ', taken[edge])
            out.append(ord("}"))
        out.append(ord("]"))
        if time:
            out.write(b', "time": %s' % spell_float(round(time[block], 3)))
        out.append(ord("}"))


def _probability_fields(prob: float) -> bytes:
    return b', "probability": %s, "numerator": %d' % (spell_float(prob / DENOMINATOR), int(prob))


_PROBABILITY_FIELDS: Final = Memo(_probability_fields)


def _write_count(out: BytesWriter, key: bytes, count: int | None) -> None:
    out.write(key)
    if count is None:
        out.write(b"null")
    else:
        write_integer(out, count)


def _write_text(out: BytesWriter, key: bytes, text: str | None) -> None:
    out.write(key)
    out.write(b"null" if text is None else encode_basestring_ascii(text).encode())


def _escaped(text: str) -> bytes:
    """Return what stands between a string's quotes."""
    return (text if is_word(text) else encode_basestring_ascii(text)[1:-1]).encode()
