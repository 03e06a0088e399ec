"""A profile of plain samples, which say where the time went and count nothing."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import cast

from blockfreq.ir.module import Module
from blockfreq.profile.measurement import Binding, Profile
from blockfreq.profile.perf.binding import TimeBinding
from blockfreq.profile.perf.times import Times
from blockfreq.profile.stage import OPTIMIZED


class TimeProfile(Profile):
    """What `perf record` saw without branch stacks."""

    kind = "time"
    stage = OPTIMIZED
    stale_remedy = "the source has changed since the program was built; build and record it again"
    times: Times

    def __init__(self, path: str, times: Times, warnings: Sequence[str] = ()) -> None:
        self.path = path
        self.times = times
        self.warnings = warnings
        self.description = f"samples of time ({times.event.partition(':')[0] or 'any event'})"

    def plus(self, others: Sequence[Profile]) -> TimeProfile:
        parts = [self, *cast("Sequence[TimeProfile]", others)]
        times = reduce(Times.plus, (part.times for part in parts))
        warnings = [warning for part in parts for warning in part.warnings]
        return TimeProfile(", ".join(part.path for part in parts), times, warnings)

    def _bind(self, module: Module, inference: str) -> Binding:
        return TimeBinding(module, self.times, self.path)

    def __repr__(self) -> str:
        return f"<TimeProfile {self.path!r}: {self.times.sample_count:,} samples>"
