"""Comparing two profiles without their IR: counter by counter, or line by line.

Which counter counts a function's entries is known only from the IR. So each count is taken as a
share of all those in its function, which a longer run of the same kind leaves alone.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from blockfreq.analysis.selection import matching_patterns, require_matches
from blockfreq.audit.compare.diff import ONLY_NEW, ONLY_OLD
from blockfreq.audit.compare.versions import NEVER_RAN
from blockfreq.audit.finding import Finding, Findings, Unjudged
from blockfreq.profile.measurement import Profile, RawCounts
from blockfreq.profile.names import split_name
from blockfreq.support.errors import InvalidValueError

OTHER_BUILD = "counted in builds with different graphs"

_STANDARD_ERRORS = 3  # a change in samples of fewer is chance


def diff_counts(old: Profile, new: Profile, patterns: Sequence[str], tolerance: float) -> Findings:
    if old.kind != new.kind:
        raise InvalidValueError(
            f"{old.path} and {new.path} are profiles of different kinds, which only their IR can "
            "relate. Name it with --ir"
        )
    was, now = old.raw_counts(), new.raw_counts()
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
    """Return the names that match, whole or by their symbol. No pattern means all."""
    matched = {
        name: matching_patterns(split_name(name)[1], patterns) | {name}.intersection(patterns)
        for name in names
    }
    require_matches(patterns, set().union(*matched.values()), "in the profiles")
    return [name for name in names if matched[name] or not patterns]


def _skip_reason(was: RawCounts | None, now: RawCounts | None) -> str:
    if was is None or now is None:
        return ONLY_NEW if was is None else ONLY_OLD
    if was.checksum != now.checksum:
        return OTHER_BUILD
    return "" if any(was.by_place.values()) and any(now.by_place.values()) else NEVER_RAN


def _changes(
    name: str, was: dict[str, int], now: dict[str, int], new: Profile, tolerance: float
) -> Iterator[Finding]:
    old_total, new_total = sum(was.values()), sum(now.values())
    for place in now | was:
        old_count, new_count = was.get(place, 0), now.get(place, 0)
        before, after = old_count / old_total, new_count / new_total
        noise = 1 / old_total + 1 / new_total
        if not new.is_exact:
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
