"""Which functions `check` and `score` look at, and which of those a profile lets them judge."""

from __future__ import annotations

from collections.abc import Iterator

from blockfreq.analysis.options import Diagnostics, Options, analyze_module
from blockfreq.analysis.views import Analysis
from blockfreq.ir.module import Module
from blockfreq.profile.measurement import Match, Measurement

_COPIED_LINKAGES = ("linkonce", "linkonce_odr", "weak_odr", "available_externally")


class Scope:
    """An inline function is in every module that uses it, and is looked at in the first."""

    def __init__(self, settings: Options, diagnostics: Diagnostics) -> None:
        self._settings = settings
        self._diagnostics = diagnostics
        self._seen: set[str] = set()

    def analyses(self, module: Module) -> Iterator[Analysis]:
        for analysis in analyze_module(module, self._settings, self._diagnostics):
            if analysis.function.linkage not in _COPIED_LINKAGES or analysis.name not in self._seen:
                self._seen.add(analysis.name)
                yield analysis


def why_unmeasured(measurement: Measurement) -> str | None:
    """Return why a function's counts say nothing of its branches, or None if they do."""
    if measurement.match is Match.MISSING:
        return "not in the profile"
    if measurement.match is Match.STALE or measurement.misfits or measurement.staleness:
        return "the profile does not fit"
    if measurement.edge_counts is None or not any(measurement.block_counts or ()):
        return "never ran"
    return None
