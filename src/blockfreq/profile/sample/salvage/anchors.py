"""The calls by which a function and its stale record are lined up.

This matches `findIRAnchors` and `findProfileAnchors` in LLVM 22's SampleProfileMatcher.cpp.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from mypy_extensions import i64

from blockfreq.ir.body import Body
from blockfreq.ir.debug import inline_frames
from blockfreq.profile.sample.probes import read_probe
from blockfreq.profile.sample.records import FunctionSamples, in_source_order, offset_of
from blockfreq.profile.sample.salvage.alignment import Anchor
from blockfreq.profile.sample.sites import Locator, inlined_name, is_call

ANY_CALLEE: Final = "unknown.indirect.callee"  # of a call through a pointer

_NEGATIVE_OFFSET: Final = 0x8000


def sites_in_ir(body: Body, locator: Locator) -> list[Anchor]:
    """Return the calls in source order, and among them the blocks' probes, whose callee is "".

    Inlined code stands for the call that it has replaced.
    """
    callees: dict[int, str] = {}
    for call in range(len(body.opcode)):
        location = body.location(call) if is_call(i64(body.opcode[call])) else None
        if location is None:
            continue
        name = body.callee_name(call)
        is_intrinsic = name.startswith("llvm.")
        probe = read_probe(body, call, name) if locator.has_probes else None
        if probe is None and (locator.has_probes or is_intrinsic):
            continue
        if location.inlined_at is not None:
            frames = list(inline_frames(location))
            site = locator.inlining_site(frames[-1])
            callee = locator.spelling.key(inlined_name(frames[-2]))
        else:
            site = locator.inlining_site(location) if probe is None else offset_of(probe.site)
            if is_intrinsic:
                callee = ""
            else:
                callee = locator.spelling.callee_key(name) if body.is_direct(call) else ANY_CALLEE
        callees.setdefault(site, callee)
    return [(site, callees[site]) for site in in_source_order(callees)]


def calls_in_records(records: Iterable[FunctionSamples]) -> list[Anchor]:
    """Return in source order each call that some record of one function has, inlined or not."""
    callees: dict[int, str] = {}
    for record in records:
        calls = [(site, name) for site, names in record.targets.items() for name in names]
        calls += [(site, name) for site, names in record.callees.items() for name in names]
        for site, name in calls:
            if not site & _NEGATIVE_OFFSET and callees.setdefault(site, name) != name:
                callees[site] = ANY_CALLEE
    return [(site, callees[site]) for site in in_source_order(callees)]
