"""A fault of a pass: a finding, and what the rules knew when they made it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from blockfreq.audit.compare.changes import Change
from blockfreq.audit.finding import Finding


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
    is_negligible: bool = False  # too small to matter, or to be told from an earlier error

    @property
    def is_threading(self) -> bool:
        """Whether it is about a measured branch that was threaded away."""
        return any(change.threaded is not None for change in self.changes[:1])
