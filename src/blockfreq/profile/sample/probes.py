"""Pseudo-probes onto blocks.

A probe is a number that the compiler gives to each block and each call before it optimises. A
block holds its number in a call of `llvm.pseudoprobe`, and a call in its discriminator. A pass that
copies a probe gives each copy a factor, which is its part of the count.

This matches `extractProbe` in LLVM 22's PseudoProbe.cpp, and `getProbeWeight` in
SampleProfileLoaderBaseImpl.h.
"""

from __future__ import annotations

import struct
from typing import Final, final

from librt.vecs import append
from mypy_extensions import i64

from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location
from blockfreq.ir.instructions import Op
from blockfreq.ir.module import Module
from blockfreq.profile.cursor import MAX_U64
from blockfreq.profile.sample.placement import Placement
from blockfreq.profile.sample.records import FunctionSamples, site_at
from blockfreq.profile.sample.sites import Locator, call_probe_id, is_call, is_indirect

_FULL_CALL_FACTOR: Final = 100
_EXACT_IN_FLOAT: Final = 1 << 24
_FLOAT: Final = struct.Struct("f")


@final
class Probe:
    def __init__(self, site: int, factor: float, location: Location | None, is_call: bool) -> None:
        self.site = site
        self.factor = factor
        self.location = location
        self.is_call = is_call

    def weigh(self, count: int) -> int:
        """Return this copy's part of a count. LLVM multiplies in single precision."""
        if self.factor == 1.0 and count <= _EXACT_IN_FLOAT:
            return count
        return min(int(_single(_single(float(count)) * self.factor)), MAX_U64)


def read_checksums(module: Module) -> dict[int, int]:
    """Return the checksum of each probed function's graph, by the `name_hash` of its name."""
    checksums: dict[int, int] = {}
    for node in module.read_named_metadata("llvm.pseudo_probe_desc"):
        if len(node) >= 2 and isinstance(guid := node[0], int) and isinstance(crc := node[1], int):
            checksums.setdefault(guid & MAX_U64, crc & MAX_U64)
    return checksums


def read_probe(body: Body, call: i64, callee: str) -> Probe | None:
    """Return the probe that a call is or bears. `callee` is its `Body.callee_name`."""
    if callee == "llvm.pseudoprobe":
        operands = body.decode(call).operands
        if len(operands) < 4:
            return None
        location = body.location(call)
        site = site_at(operands[1].number & 0xFFFF_FFFF, location.discriminator if location else 0)
        share = operands[3].number
        factor = 1.0 if share == -1 else _single(float(share & MAX_U64)) / 2.0**64
        return Probe(site, factor, location, False)
    location = None if callee.startswith("llvm.") else body.location(call)
    if location is None or location.discriminator & 7 != 7 or location.discriminator == 7:
        return None
    percent = location.discriminator >> 19 & 0x7F
    factor = 1.0 if percent == _FULL_CALL_FACTOR else _single(percent / _FULL_CALL_FACTOR)
    return Probe(call_probe_id(location), factor, location, True)


def place_probes(body: Body, function: FunctionSamples, locator: Locator) -> Placement:
    """Return each block's weight: the largest count of its probes, or None if none has one."""
    placement = Placement(body.cfg.block_count)
    placed: dict[FunctionSamples, dict[int, int]] = {}  # by record, then by site
    called: set[FunctionSamples] = set()  # inlined copies that are calls in this IR
    for block in range(body.cfg.block_count):
        for call in range(body.first_instruction[block], body.first_instruction[block + 1]):
            opcode = i64(body.opcode[call])
            if not is_call(opcode):
                continue
            name = body.callee_name(call)
            if name and opcode != Op.CALLBR and not name.startswith("llvm."):
                placement.named_calls = append(placement.named_calls, call)
            probe = read_probe(body, call, name)
            if probe is None:
                continue
            record = locator.record(function, probe.location) if probe.location else function
            if record is None:
                continue
            site = record.locate(probe.site)
            counts = placed.setdefault(record, {})
            count = record.counts.get(site)
            if count is not None:
                counts[site] = count
                placement.weigh(block, probe.weigh(count))
            if probe.is_call and not name and is_indirect(body, call):
                called.update(placement.note_targets(call, record, probe.site))
            elif probe.is_call and (copy := locator.inlined_copy(record, probe.site, name)):
                called.add(copy)
    placement.records = list(placed)
    placement.placed = sum([sum(counts.values()) for counts in placed.values()])
    placement.total = function.count_samples(called - placed.keys())
    return placement


def _single(value: float) -> float:
    rounded: float = _FLOAT.unpack(_FLOAT.pack(value))[0]
    return rounded
