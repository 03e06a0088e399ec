"""LLVM's profile summary: the spread of all counts, from which it tells hot code from cold."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Final, NamedTuple

from blockfreq.ir.body import Metadata

_MILLION: Final = 1_000_000
_MASK: Final = 2**64 - 1  # LLVM's sums wrap around
_HOT_SHARE: Final = 990_000
_SHARES: Final = (
    10_000,
    *range(100_000, _MILLION, 100_000),
    *(950_000, _HOT_SHARE, 999_000, 999_900, 999_990, 999_999),
)


class Cutoff(NamedTuple):
    """The `num_counts` largest counts, down to `min_count`, hold `share` millionths of all."""

    share: int
    min_count: int
    num_counts: int


class Summary(NamedTuple):
    """A profile's totals, under the names that LLVM gives them."""

    total_count: int
    max_count: int
    max_internal_count: int  # leaving out each function's first counter; 0 for samples
    max_function_count: int  # the largest first counter, or the largest head count
    num_counts: int
    num_functions: int
    cutoffs: tuple[Cutoff, ...]

    @property
    def hot_threshold(self) -> int:
        """The least count that LLVM calls hot."""
        return next((row.min_count for row in self.cutoffs if row.share >= _HOT_SHARE), 0)

    def metadata(self, profile_format: str, is_partial: bool = False) -> Metadata:
        """Return the module flag's value. The format is "InstrProf" or "SampleProfile"."""
        return (
            ("ProfileFormat", profile_format),
            ("TotalCount", self.total_count),
            ("MaxCount", self.max_count),
            ("MaxInternalCount", self.max_internal_count),
            ("MaxFunctionCount", self.max_function_count),
            ("NumCounts", self.num_counts),
            ("NumFunctions", self.num_functions),
            ("IsPartialProfile", int(is_partial)),
            ("PartialProfileRatio", 0.0),
            ("DetailedSummary", tuple(tuple(row) for row in self.cutoffs)),
        )


def summarize(
    counts: Iterable[int], num_functions: int, max_function_count: int, max_internal_count: int = 0
) -> Summary:
    """Return the summary of a profile that holds these counts, as LLVM 22 builds it."""
    ascending = sorted(Counter(counts).items())
    total = sum(count * times for count, times in ascending) & _MASK
    num_counts = sum(times for _, times in ascending)
    max_count = ascending[-1][0] if ascending else 0
    cutoffs = []
    covered = seen = count = 0
    for share in _SHARES:
        while ascending and covered < total * share // _MILLION:
            count, times = ascending.pop()
            covered = (covered + count * times) & _MASK
            seen += times
        cutoffs.append(Cutoff(share, count, seen))
    return Summary(
        total,
        max_count,
        max_internal_count,
        max_function_count,
        num_counts,
        num_functions,
        tuple(cutoffs),
    )
