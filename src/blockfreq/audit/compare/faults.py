"""A pass's fault, and which faults still stand once the earlier ones are known.

The rules hold a pass to the profile that it was given. Where an earlier pass has made that wrong,
a change may as well bring it nearer the truth, and is then no fault.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from blockfreq.audit.compare.changes import Change
from blockfreq.audit.compare.sites import BRANCH, Site
from blockfreq.audit.finding import Finding
from blockfreq.ir.debug import inline_frames

_LEAST_RUNS = 1e-9  # stands for 0 in a ratio


class SiteSet(NamedTuple):
    """What a finding's figures count, in the version after the pass."""

    keys: frozenset[Hashable]  # see `Site.key`
    outcome: Hashable  # if the sites are branches


class Fault(NamedTuple):
    """A finding, with what is needed to measure it and to relate it to others."""

    finding: Finding
    run: int = 0  # the pass's place in the pipeline, as opt numbers it
    sites: SiteSet | None = None
    changes: Sequence[Change] = ()  # the costliest first
    is_negligible: bool = False  # beside all that the profiled run did

    @property
    def is_threading(self) -> bool:
        """Whether it is about a measured branch that was threaded away."""
        return any(change.threaded is not None for change in self.changes[:1])


def without_repairs(faults: Iterable[Fault]) -> list[Fault]:
    """Return the faults in order, without those that may only take back an earlier one."""
    kept: list[Fault] = []
    drift: dict[Hashable, float] = defaultdict(float)  # by effect: the logarithm of its factor
    distorted: set[Hashable] = set()  # the places of branches with wrong weights
    for _, of_run in groupby(sorted(faults, key=lambda fault: fault.run), lambda fault: fault.run):
        found = list(of_run)
        kept += (f for f in found if not (_undoes(f, drift) or _splits_anew(f, distorted)))
        for fault in found:
            if fault.finding.code == "weights-distorted":
                distorted.add(_place(fault.finding))
            for change in fault.changes:
                for key in {next(_keys(site, change, fault)) for site in change.copies}:
                    drift[key] += _log_factor(change)
    return kept


def _undoes(fault: Fault, drift: dict[Hashable, float]) -> bool:
    """Tell whether a fault leaves its costliest effect nearer to what the profile first said."""
    if not fault.changes:
        return False
    change = fault.changes[0]
    earlier = sum(drift.get(key, 0.0) for key in _keys(change.site, change, fault))
    return abs(earlier + _log_factor(change)) < abs(earlier)


def _splits_anew(fault: Fault, distorted: set[Hashable]) -> bool:
    """Tell whether a fault is only a new split, of a branch whose old one was wrong already."""
    is_split = any(change.site.kind == BRANCH for change in fault.changes[:1])
    is_weighted = fault.finding.code == "weights-distorted"
    return is_split and is_weighted and _place(fault.finding) in distorted


def _keys(site: Site, change: Change, fault: Fault) -> Iterator[Hashable]:
    """Yield what tells an effect in its function, and then in each callee that it came from."""
    what = site.kind, change.outcome
    if site.location is None or not site.location.line:
        yield what, fault.finding.function, site.fingerprint
        return
    frames = tuple((at.subprogram, at.line, at.column) for at in inline_frames(site.location))
    yield from ((what, frames[:depth]) for depth in range(len(frames), 0, -1))


def _log_factor(change: Change) -> float:
    return math.log(max(change.after, _LEAST_RUNS)) - math.log(max(change.before, _LEAST_RUNS))


def _place(finding: Finding) -> Hashable:
    return finding.function, finding.block if finding.location is None else str(finding.location)
