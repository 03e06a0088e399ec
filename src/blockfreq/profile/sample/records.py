"""One function's samples, with those of the calls that were inlined into it.

This matches `FunctionSamples` in LLVM 22's SampleProf.h. A site is its `LineLocation`.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from typing import Final, NamedTuple, final

from mypy_extensions import mypyc_attr

from blockfreq.profile.cursor import MAX_U64

MAX_OFFSET: Final = 0xFFFF
MAX_DISCRIMINATOR: Final = 0xFFFF_FFFF


def site_at(offset: int, discriminator: int) -> int:
    """Return a site: a line's offset from its function's first, and a discriminator, as one key.

    The offset takes the low bits, since those are what a dict spreads its keys by.
    """
    return discriminator << 32 | offset


def offset_of(site: int) -> int:
    return site & 0xFFFF_FFFF


def _transposed(key: int) -> int:
    """Turn a site into a key that sorts in source order, or such a key back into its site."""
    return offset_of(key) << 32 | key >> 32


def in_source_order(sites: Iterable[int]) -> list[int]:
    return sorted(sites, key=_transposed)


def _first_site(sites: Iterable[int]) -> int:
    return _transposed(min([_transposed(site) for site in sites]))


def add_counts(left: int, right: int) -> int:
    """Return the sum, which saturates at 64 bits as in LLVM."""
    total = left + right
    return MAX_U64 if total >> 32 >> 32 else total  # a shift by 64 would leave the fast path


class SampledLine(NamedTuple):
    """The samples of one line, and the functions that were seen called from it."""

    offset: int  # from the function's first line
    discriminator: int
    samples: int
    calls: dict[str, int]


class InlinedCall(NamedTuple):
    """A call that was inlined in the sampled binary, with the samples of that copy."""

    offset: int
    discriminator: int
    callee: FunctionSamples


@final
@mypyc_attr(serializable=True)
class FunctionSamples:
    """The record of a function. `name`, `total`, `head`, `lines` and `inlined` are public."""

    def __init__(self, name: str) -> None:
        self.name = name  # in a profile of MD5 names, the hash in decimal
        self.total = 0  # as the file states it
        self.head = 0  # samples of calls to it; 0 in an inlined copy
        self.counts: dict[int, int] = {}  # by site
        self.targets: dict[int, dict[str, int]] = {}  # by site, then by the function called
        self.callees: dict[int, dict[str, FunctionSamples]] = {}  # likewise, for inlined calls
        self.callee_count = 0
        self.is_duplicate = False  # an inlined copy that the callee's own record includes
        self.checksum = 0  # of the graph that its pseudo-probes were numbered in
        self.location_map: dict[int, int] | None = None  # if stale: the IR's sites to its own

    def locate(self, site: int) -> int:
        """Return the site under which this record has what the IR has at `site`."""
        return site if self.location_map is None else self.location_map.get(site, site)

    @property
    def lines(self) -> list[SampledLine]:
        """The function's own lines, in source order."""
        return [
            SampledLine(
                offset_of(site), site >> 32, self.counts[site], dict(self.targets.get(site, {}))
            )
            for site in in_source_order(self.counts)
        ]

    @property
    def inlined(self) -> list[InlinedCall]:
        """The calls that were inlined into it, in source order."""
        return [
            InlinedCall(offset_of(site), site >> 32, self.callees[site][name])
            for site in in_source_order(self.callees)
            for name in sorted(self.callees[site])
        ]

    def add_samples(self, site: int, count: int) -> None:
        earlier = self.counts.get(site)
        self.counts[site] = count if earlier is None else add_counts(earlier, count)

    def add_target(self, site: int, name: str, count: int) -> None:
        targets = self.targets.get(site)
        if targets is None:
            self.targets[site] = {name: count}
        else:
            targets[name] = add_counts(targets.get(name, 0), count)

    def open_callee(self, site: int, name: str) -> FunctionSamples:
        """Return the record of an inlined call, which is made if it is new."""
        callees = self.callees.setdefault(site, {})
        if name not in callees:
            self.callee_count += 1
        return open_record(callees, name)

    def merge(
        self,
        other: FunctionSamples,
        rename: Callable[[str], str] | None = None,
        discriminator_mask: int | None = None,
    ) -> None:
        """Add another record to this one, sharing nothing with it.

        A recursive function takes in copies that lie inside itself, which then grow while they
        are read. So the order matters, and it is LLVM's: depth first, by site and name.

        As in LLVM's `FunctionSamples::merge`, a record with another checksum is left out, and the
        sites of inlined calls are taken for the IR's, though they are the profile's already.
        """
        mask = -1 if discriminator_mask is None else site_at(0xFFFF_FFFF, discriminator_mask)
        if not self._add_lines(other, rename, mask):
            return
        path = [(self, _CalleeWalk(other))]
        while path:
            ours, walk = path[-1]
            theirs = walk.advance()
            if theirs is None:
                path.pop()
                continue
            site, name = _transposed(walk.latest[0]), walk.latest[1]
            copy = ours.open_callee(ours.locate(site & mask), rename(name) if rename else name)
            if copy._add_lines(theirs, rename, mask) and theirs.callees:
                path.append((copy, _CalleeWalk(theirs)))

    def _add_lines(
        self, other: FunctionSamples, rename: Callable[[str], str] | None, mask: int
    ) -> bool:
        if self.checksum and self.checksum != other.checksum:
            return False
        self.checksum = other.checksum
        self.total = add_counts(self.total, other.total)
        self.head = add_counts(self.head, other.head)
        self.is_duplicate = self.is_duplicate or other.is_duplicate
        if self.counts or mask != -1:
            for site, count in other.counts.items():
                self.add_samples(site & mask, count)
        else:
            self.counts = other.counts.copy()
        for site, targets in other.targets.items():
            for name, count in targets.items():
                self.add_target(site & mask, rename(name) if rename else name, count)
        return True

    def with_inlined(self) -> list[FunctionSamples]:
        """Return this record and all inside it, each before its own callees."""
        records = [self]
        position = 0
        while position < len(records):
            for callees in records[position].callees.values():
                records.extend(callees.values())
            position += 1
        return records

    def count_samples(self, without: Container[FunctionSamples] = ()) -> int:
        """Return the sum of its lines and its inlinees'. `total` may count them otherwise."""
        count = 0
        pending = [self]
        while pending:
            record = pending.pop()
            count += sum(record.counts.values())
            for callees in record.callees.values():
                pending += [callee for callee in callees.values() if callee not in without]
        return count

    def estimate_head(self) -> int:
        """Return the samples of its first line, as `getHeadSamplesEstimate` does."""
        openers = [(self, 0)]  # the records that the first line lies in, each with its caller
        entries: list[int] = []
        while len(entries) < len(openers):
            record = openers[len(entries)][0]
            first = _first_site([*record.counts, *record.callees] or [0])
            callees = record.callees.get(first)
            if callees is not None:
                openers += [(callee, len(entries)) for callee in callees.values()]
            entries.append(record.counts.get(first, 0) if callees is None else 0)
        for index in range(len(openers) - 1, 0, -1):
            record, caller = openers[index]
            entries[caller] += entries[index] or min(record.total, 1)
        return entries[0] & MAX_U64 or min(self.total, 1)

    def __repr__(self) -> str:
        return f"<FunctionSamples {self.name!r}: {self.total} samples, {self.head} at the head>"


@final
class _CalleeWalk:
    """Visits a record's inlined calls in order, and also those that appear ahead on the way."""

    def __init__(self, record: FunctionSamples) -> None:
        self.record = record
        self.latest = (-1, "")  # a transposed site, and a name
        self.ahead: list[tuple[int, str]] = []  # the next one last
        self.known_count = 0

    def advance(self) -> FunctionSamples | None:
        callees = self.record.callees
        if self.known_count != self.record.callee_count:
            self.known_count = self.record.callee_count
            calls = [(_transposed(site), name) for site, names in callees.items() for name in names]
            self.ahead = sorted([call for call in calls if call > self.latest], reverse=True)
        if not self.ahead:
            return None
        self.latest = self.ahead.pop()
        return callees[_transposed(self.latest[0])][self.latest[1]]


def open_record(records: dict[str, FunctionSamples], name: str) -> FunctionSamples:
    """Return the record under a name, which is made if it is new."""
    record = records.get(name)
    if record is None:
        record = records[name] = FunctionSamples(name)
    return record
