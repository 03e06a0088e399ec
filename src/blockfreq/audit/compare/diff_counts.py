"""Comparing two profiles without their IR: counter by counter, or line by line.

Which counter counts a function's entries is known only from the IR. So each count is taken as a
share of all those in its function, which a longer run of the same kind leaves alone.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from blockfreq.audit.compare.diff import ONLY_NEW, ONLY_OLD
from blockfreq.audit.compare.versions import NEVER_RAN
from blockfreq.audit.finding import Finding, Findings, Unjudged
from blockfreq.profile.instrumented.profile import InstrumentedProfile
from blockfreq.profile.measurement import Profile
from blockfreq.profile.sample.profile import SampleProfile
from blockfreq.support.errors import InvalidValueError, NotFoundError

OTHER_BUILD = "counted in builds with different graphs"

_STANDARD_ERRORS = 3  # a change in samples of fewer is chance


class _Counts(NamedTuple):
    shape: int  # counts can be compared only where this is equal
    by_place: dict[str, int]


def diff_counts(old: Profile, new: Profile, patterns: Sequence[str], tolerance: float) -> Findings:
    if old.kind != new.kind:
        raise InvalidValueError(
            f"{old.path} and {new.path} are profiles of different kinds, which only their IR can "
            "relate. Name it with --ir"
        )
    was, now = dict(_functions(old)), dict(_functions(new))
    if was.keys().isdisjoint(now):
        raise InvalidValueError(
            f"{old.path} and {new.path} are unrelated: they have no function in common. "
            "Give two profiles of the same program"
        )
    findings: list[Finding] = []
    skipped = []
    names = _select(list(now | was), patterns)
    for name in names:
        if cause := _skip_reason(was.get(name), now.get(name)):
            skipped.append(Unjudged(name, cause))
        else:
            findings += _changes(name, was[name].by_place, now[name].by_place, new, tolerance)
    return Findings(findings, len(names) - len(skipped), skipped)


def _select(names: list[str], patterns: Sequence[str]) -> list[str]:
    def is_match(name: str, pattern: str) -> bool:
        plain = name.rpartition(";")[2]  # a static function has its file first
        return pattern in (name, plain) or fnmatchcase(plain, pattern)

    for pattern in patterns:
        if not any(is_match(name, pattern) for name in names):
            raise NotFoundError(f"no function in the profiles matches {pattern!r}")
    return [name for name in names if not patterns or any(is_match(name, p) for p in patterns)]


def _skip_reason(was: _Counts | None, now: _Counts | None) -> str:
    if was is None or now is None:
        return ONLY_NEW if was is None else ONLY_OLD
    if was.shape != now.shape:
        return OTHER_BUILD
    return "" if any(was.by_place.values()) and any(now.by_place.values()) else NEVER_RAN


def _functions(profile: Profile) -> Iterator[tuple[str, _Counts]]:
    if isinstance(profile, InstrumentedProfile):
        for record in sorted(profile.functions, key=lambda record: sum(record.counters)):
            if not record.is_placeholder:  # and of several with one name, the hottest stays
                counters = {f"counter {n}": count for n, count in enumerate(record.counters)}
                yield record.name, _Counts(record.hash, counters)
        return
    assert isinstance(profile, SampleProfile)
    for function in profile:
        lines = {}
        pending = [("", function)]
        for context, samples in pending:  # which grows on the way
            for line in samples.lines:
                lines[f"{_line(line.offset, line.discriminator)}{context}"] = line.samples
            pending += [
                (f" of {callee.name}, inlined at {_line(offset, discriminator)}{context}", callee)
                for offset, discriminator, callee in samples.inlined
            ]
        yield function.name, _Counts(0, lines)


def _line(offset: int, discriminator: int) -> str:
    return f"line +{offset}" + (f".{discriminator}" if discriminator else "")


def _changes(
    name: str, was: dict[str, int], now: dict[str, int], new: Profile, tolerance: float
) -> Iterator[Finding]:
    old_total, new_total = sum(was.values()), sum(now.values())
    for place in now | was:
        old_count, new_count = was.get(place, 0), now.get(place, 0)
        before, after = old_count / old_total, new_count / new_total
        noise = 1 / old_total + 1 / new_total
        if new.kind == "sample":
            pooled = (old_count + new_count) / (old_total + new_total)
            noise = _STANDARD_ERRORS * math.sqrt(pooled * (1 - pooled) * noise)
        if abs(after - before) > max(tolerance * before, noise):
            message = (
                f"The share of {place} in the function's counts goes from {before:.1%} to "
                f"{after:.1%} ({old_count:,} to {new_count:,}). Name the IR with --ir to see "
                "blocks and runs per entry."
            )
            code = "hotter" if after > before else "colder"
            cost = abs(after - before) * new_total
            yield Finding(
                code, name, None, None, message, cost, file=new.path, before=before, after=after
            )
