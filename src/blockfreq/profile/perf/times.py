"""Where the time went, by symbol and by source location."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import NamedTuple

from blockfreq.ir.debug import Location, inline_frames


class SymbolTime(NamedTuple):
    """The time spent in one function's machine code, with all that was inlined into it."""

    binary: str
    name: str
    address: int  # tells static functions of one name apart; 0 in a binary that was not read
    periods: Counter[Location | None]  # under None where there is no debug information

    @property
    def own_locations(self) -> list[Location]:
        """Its sampled places, with the call in place of any code that was inlined."""
        return [list(inline_frames(location))[-1] for location in self.periods if location]


class Times:
    """All samples of one event. A sample's period is how many events it stands for.

    perf varies the period to keep its rate, so shares are of periods, as in `perf report`.
    """

    def __init__(
        self, event: str, sample_count: int, symbols: list[SymbolTime], build_ids: dict[str, str]
    ) -> None:
        self.event = event
        self.sample_count = sample_count
        self.symbols = sorted(symbols, key=lambda symbol: (-symbol.periods.total(), symbol[:3]))
        self.build_ids = build_ids  # of the user's binaries, by path; no other was read
        self.period = sum(symbol.periods.total() for symbol in symbols)

    def in_samples(self, period: float) -> float:
        """Return a part of the time as so many samples of the mean period."""
        return period * self.sample_count / self.period

    @property
    def seconds(self) -> float | None:
        """The processor time in all, if the event is a clock, whose periods are nanoseconds."""
        is_clock = "-clock" in self.event and self.period > self.sample_count
        return self.period / 1e9 if is_clock else None

    def plus(self, other: Times) -> Times:
        """Return the sum of two recordings of one event."""
        sums: dict[tuple[str, str, int], Counter[Location | None]] = defaultdict(Counter)
        for binary, name, address, periods in (*self.symbols, *other.symbols):
            sums[binary, name, address].update(periods)
        symbols = [SymbolTime(*key, periods) for key, periods in sums.items()]
        count = self.sample_count + other.sample_count
        return Times(self.event, count, symbols, self.build_ids | other.build_ids)
