"""What `blockfreq hot` prints of a profile that measures time, where it differs from counts."""

from __future__ import annotations

import os

from blockfreq.program.hot import HotSpots
from blockfreq.support.formatting import format_share, plural

# Each column's name and Arrow type, as in columns.py.
TIME_COLUMNS = {
    "file": "string",
    "function": "string",
    "demangled": "string",
    "block": "string",
    "source_file": "string",
    "source_line": "int64",
    "samples": "float64",
    "own_samples": "float64",
    "share": "float64",
}
_BINARIES_NAMED = 4


def time_notes(spots: HotSpots) -> list[str]:
    """Return the sentences below the table."""
    times = spots.times
    assert times is not None
    whole = plural(times.sample_count, "sample") + (times.event and f" of {times.event}")
    if times.seconds is not None:
        whole = f"{times.seconds:.3g} s in {whole}"
    notes = [f"Shares are of time, and not of executions: {whole}."]
    if spots.outside:
        parts = [
            f"{format_share(share)} in {os.path.basename(name)}"
            for name, share in spots.outside[:_BINARIES_NAMED]
        ]
        others = len(spots.outside) - _BINARIES_NAMED
        parts += [f"and the rest in {others:,} more"] * (others > 0)
        total = format_share(min(1.0, sum(share for _, share in spots.outside)))
        where = "has no blocks to rank" if spots.by in ("loop", "block") else "is outside your code"
        notes.append(f"{total} {where}: {', '.join(parts)}.")
    return notes


def time_fields(spots: HotSpots) -> dict[str, object]:
    """Return what the JSON report says of the recording."""
    times = spots.times
    assert times is not None
    return {
        "instructions": None,
        "event": times.event,
        "samples": times.sample_count,
        "seconds": times.seconds,
        "outside": [{"name": name, "share": share} for name, share in spots.outside],
    }
