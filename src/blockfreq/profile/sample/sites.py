"""From a source location to its entry in a profile.

This matches `getCallSiteIdentifier` and `findFunctionSamples` in LLVM 22's SampleProf.cpp.
"""

from __future__ import annotations

from typing import final

from mypy_extensions import i64

from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location, inline_frames
from blockfreq.ir.instructions import Kind, Op
from blockfreq.ir.module import Function
from blockfreq.profile.sample.names import Spelling
from blockfreq.profile.sample.records import MAX_OFFSET, FunctionSamples, offset_of, site_at


def first_line(function: Function) -> int:
    """Return the line that offsets count from, or 0 if it has no debug information."""
    subprogram = function.read_subprogram()
    return 0 if subprogram is None else subprogram.line


def is_call(opcode: i64) -> bool:
    return opcode == Op.CALL or opcode == Op.INVOKE or opcode == Op.CALLBR


def is_indirect(body: Body, call: i64) -> bool:
    callee = body.decode(call).callee
    return callee is not None and not callee.is_constant() and callee.kind != Kind.ASSEMBLY


def inlined_name(location: Location) -> str:
    """Return the symbol of the function whose source holds this location."""
    subprogram = location.subprogram
    return "" if subprogram is None else subprogram.linkage_name or subprogram.name


def base_discriminator(raw: i64) -> i64:
    """Return the part that tells blocks of one line apart, without unroll factors and copy ids."""
    if raw & 7 == 7 and raw > 7:  # a pseudo-probe has taken its place
        return raw >> 16 & 7 if raw & 1 << 28 else raw >> 3 & 0xFFFF
    if raw & 1:
        return 0
    return raw >> 1 & 31 | (raw >> 2 & 0xFE0 if raw & 64 else 0)


def call_probe_id(location: Location) -> int:
    """Return the number of the pseudo-probe that a call has in its discriminator."""
    raw = location.discriminator
    return raw >> 3 & (0x1FFF if raw & 1 << 28 else 0xFFFF)


@final
class Locator:
    """Looks up locations as one profile keys them."""

    def __init__(
        self, spelling: Spelling, is_flow_sensitive: bool, has_probes: bool = False
    ) -> None:
        self.spelling = spelling
        self.is_flow_sensitive = is_flow_sensitive
        self.has_probes = has_probes

    def site(self, location: Location) -> int:
        """Return the site of an instruction. With probes, only a call has one."""
        if self.has_probes:
            return call_probe_id(location)
        subprogram = location.subprogram
        offset = (location.line - (0 if subprogram is None else subprogram.line)) & MAX_OFFSET
        raw: i64 = location.discriminator & 0xFFFF_FFFF
        return site_at(offset, base_discriminator(raw) if raw else 0)

    def inlining_site(self, call: Location) -> int:
        """Return the site of an inlined call, with a flow-sensitive discriminator left whole."""
        site = self.site(call)
        is_whole = self.is_flow_sensitive and not self.has_probes
        return site_at(offset_of(site), call.discriminator) if is_whole else site

    def record(self, function: FunctionSamples, location: Location) -> FunctionSamples | None:
        """Return the function's own record, or that of the inlined copy that holds this code."""
        if location.inlined_at is None:
            return function
        if not function.callees:
            return None
        frames = list(inline_frames(location))
        record: FunctionSamples | None = function
        call = frames.pop()
        while frames and record is not None:
            inner = frames.pop()
            record = self.inlined_copy(record, self.inlining_site(call), inlined_name(inner))
            call = inner
        return record

    def inlined_copy(self, caller: FunctionSamples, site: int, name: str) -> FunctionSamples | None:
        """Return the record of a call that the profile shows inlined. No name fits any callee."""
        callees = caller.callees.get(caller.locate(site))
        if callees is None:
            return None
        if name:
            return callees.get(self.spelling.callee_key(name))
        return max(callees.values(), key=_total)


def _total(record: FunctionSamples) -> int:
    return record.total
