"""Which functions a profile lets an audit judge."""

from __future__ import annotations

from blockfreq.profile.measurement import Match, Measurement

MISFIT = "the profile does not fit"
SALVAGED = "salvaged from a stale profile"


def why_unmeasured(measurement: Measurement) -> str | None:
    """Return why a function's counts say nothing of its branches, or None if they do."""
    if measurement.match is Match.MISSING:
        return "not in the profile"
    if measurement.match is Match.CORRUPT:
        return "its counters are corrupt"
    if measurement.salvage is not None:
        return SALVAGED
    is_misfit = measurement.misfits or measurement.has_moved_counters
    if measurement.match is Match.STALE or is_misfit or measurement.staleness:
        return MISFIT
    if measurement.edge_counts is None or not any(measurement.block_counts or ()):
        return "never ran"
    return None
