"""Lines onto blocks. A block's weight is the largest sample count of its instructions.

The largest is taken because samples get lost. This matches `getBlockWeight` in LLVM 22's
SampleProfileLoaderBaseImpl.h, and `SampleProfileLoader::getInstWeight` in SampleProfile.cpp.
"""

from __future__ import annotations

from typing import final

from librt.vecs import append, vec
from mypy_extensions import i64

from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location
from blockfreq.ir.instructions import Op
from blockfreq.profile.sample.records import MAX_OFFSET, FunctionSamples, site_at
from blockfreq.profile.sample.sites import Locator, is_call, is_indirect


@final
class Placement:
    """Where one function's samples fell."""

    def __init__(self, block_count: i64) -> None:
        self.sampled: list[int | None] = [None] * block_count  # by block
        self.placed = 0  # samples whose site some instruction has
        self.total = 0  # all samples, less those of inlined copies that are calls here
        self.named_calls = vec[i64]()  # those of globals, other than intrinsics
        self.call_targets: dict[int, dict[str, int]] = {}  # by indirect call, then by name
        self.records: list[FunctionSamples] = []  # its own, and those of the code inlined here

    def weigh(self, block: i64, count: int) -> None:
        heaviest = self.sampled[block]
        if heaviest is None or count > heaviest:
            self.sampled[block] = count

    def note_targets(self, call: i64, record: FunctionSamples, site: int) -> list[FunctionSamples]:
        """Keep what an indirect call has called, and return the copies that were inlined there."""
        site = record.locate(site)
        targets = dict(record.targets.get(site, {}))
        inlined = record.callees.get(site, {})
        for target, callee in inlined.items():
            targets[target] = targets.get(target, 0) + callee.estimate_head()
        if targets:
            self.call_targets[call] = targets
        return list(inlined.values())


def place_samples(
    body: Body, function: FunctionSamples, locator: Locator, cached_misses: set[Location]
) -> Placement:
    """Return each block's samples. Calls at `cached_misses` are taken to have no record.

    Branches and phis are left out, since they often bear another block's line.
    """
    placement = Placement(body.cfg.block_count)
    lookup = _Lookup(function, locator)
    for block in range(body.cfg.block_count):
        for instruction in range(body.first_instruction[block], body.first_instruction[block + 1]):
            opcode = i64(body.opcode[instruction])
            location = body.location(instruction)
            lookup.move_to(None if cached_misses and location in cached_misses else location)
            count = lookup.count
            if is_call(opcode):
                count = _place_call(body, instruction, lookup, placement)
            if count is not None and opcode != Op.BR and opcode != Op.PHI:
                placement.weigh(block, count)
    placement.placed = lookup.placed
    placement.records = list(lookup.unplaced)
    # A copy can be a call in one place and code in another, as after a call was promoted.
    placement.total = function.count_samples(lookup.called - lookup.entered())
    return placement


def _place_call(body: Body, call: i64, lookup: _Lookup, placement: Placement) -> int | None:
    """Return the call's sample count, or None if it has none."""
    opcode = i64(body.opcode[call])
    name = body.callee_name(call)
    if opcode == Op.CALL and name.startswith("llvm."):
        return None
    if name and opcode != Op.CALLBR:
        placement.named_calls = append(placement.named_calls, call)
    record = lookup.record
    if record is None:
        return None
    if not name and is_indirect(body, call):
        lookup.called.update(placement.note_targets(call, record, lookup.site))
        return lookup.count
    if record.locate(lookup.site) not in record.callees:
        return lookup.count
    copy = lookup.locator.inlined_copy(record, lookup.site, name if body.is_direct(call) else "")
    if copy is None:
        return lookup.count
    # LLVM reasons that it would have inlined this call again, had the call been hot.
    lookup.called.add(copy)
    return 0


@final
class _Lookup:
    """The profile's entry for the current instruction. Neighbours mostly share all or part."""

    def __init__(self, function: FunctionSamples, locator: Locator) -> None:
        self.function = function
        self.locator = locator
        self.location: Location | None = None
        self.record: FunctionSamples | None = None
        self.site = -1
        self.count: int | None = None

        self.placed = 0
        self.unplaced: dict[FunctionSamples, dict[int, int]] = {}  # by record that has code here
        self.unplaced_here: dict[int, int] = {}
        self.called: set[FunctionSamples] = set()  # inlined copies that are calls in this IR

    def move_to(self, location: Location | None) -> None:
        previous = self.location
        if location is previous:
            return
        self.location = location
        if location is None:
            self.record = self.count = None
            return
        site = self.locator.site(location)
        if (
            previous is None
            or location.inlined_at is not previous.inlined_at
            or location.subprogram is not previous.subprogram
        ):
            self._enter(self.locator.record(self.function, location))
        elif site == self.site:
            return
        self.site = site
        record = self.record
        if record is None:
            self.count = None
            return
        site = record.locate(site)
        self.count = record.counts.get(site)
        if self.count:
            self.placed += self.unplaced_here.pop(site, 0)

    def _enter(self, record: FunctionSamples | None) -> None:
        self.record = record
        if record is not None:
            if record not in self.unplaced:
                self.unplaced[record] = record.counts.copy()
            self.unplaced_here = self.unplaced[record]

    def entered(self) -> set[FunctionSamples]:
        """Return the called copies that also have code here."""
        return {
            copy
            for copy in self.called
            if any(record in self.unplaced for record in copy.with_inlined())
        }


def place_samples_2015(body: Body, function: FunctionSamples, first_line: int) -> Placement:
    """Return each block's samples as LLVM 3.7 did: no inlining, and raw discriminators."""
    placement = Placement(body.cfg.block_count)
    visited: set[int] = set()
    for block in range(body.cfg.block_count):
        for instruction in range(body.first_instruction[block], body.first_instruction[block + 1]):
            location = body.location(instruction)
            if location is not None and 0 <= location.line - first_line <= MAX_OFFSET:
                site = site_at(location.line - first_line, location.discriminator)
                if site in function.counts:
                    placement.weigh(block, function.counts[site] or 1)
                    visited.add(site)
    placement.placed = sum(function.counts[site] for site in visited)
    placement.total = function.count_samples()
    return placement
