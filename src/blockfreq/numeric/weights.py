"""Turning 64-bit counts into the 32-bit weights of `!prof`, and rescaling them, as LLVM 22 does.

It matches `calculateCountScale`, `scaleBranchCount`, `downscaleWeights` and `scaleProfData` in
IR/ProfDataUtils.h and .cpp. The remark is that of `setProfMetadata` in
Transforms/Instrumentation/PGOInstrumentation.cpp.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Final

from librt import strings

from blockfreq.numeric.checks import checked
from blockfreq.numeric.digits import U32_MAX, U64_MAX
from blockfreq.numeric.probability import ratio, write_probability
from blockfreq.support.errors import InvalidValueError

# In a value profile, this count marks a call target that must not be promoted again.
_NO_MORE_PROMOTION: Final = U64_MAX


def count_scale(max_count: int) -> int:
    """Return the divisor that brings every count up to `max_count` below 2**32 - 1."""
    return checked(max_count, "the largest count", U64_MAX) // U32_MAX + 1


def scale_count(count: int, scale: int) -> int:
    """Return `count // scale`, which must fit in a 32-bit weight."""
    weight = checked(count, "a count", U64_MAX) // checked(scale, "the scale", U64_MAX, minimum=1)
    if weight > U32_MAX:
        raise InvalidValueError(
            f"{count} divided by {scale} does not fit in 32 bits; take the scale from count_scale"
        )
    return weight


def downscale_weights(counts: Iterable[int], max_count: int | None = None) -> list[int]:
    """Return 32-bit weights in the ratio of these 64-bit counts. Zeros stay zeros.

    Pass `max_count` to scale several branches alike. It may not be below any of the counts.
    """
    values = [checked(count, "a count", U64_MAX) for count in counts]
    largest = max(values, default=0)
    if max_count is not None:
        largest = checked(max_count, "max_count", U64_MAX, minimum=largest)
    scale = count_scale(largest)
    return [count // scale for count in values]


def scale_branch_weights(weights: Iterable[int], numerator: int, denominator: int) -> list[int]:
    """Return each weight times numerator / denominator, rounded down and capped at 2**32 - 1."""
    numerator, denominator = _checked_factor(numerator, denominator)
    return [
        min(checked(weight, "a weight", U64_MAX) * numerator // denominator, U32_MAX)
        for weight in weights
    ]


def scale_value_profile(
    total: int, counts: Iterable[tuple[int, int]], numerator: int, denominator: int
) -> tuple[int, list[tuple[int, int]]]:
    """Return the total and the (value, count) pairs of a `VP` node, scaled in the same way.

    Counts are capped at 2**64 - 1. One that is 2**64 - 1 already is a marker, and stays.
    """
    numerator, denominator = _checked_factor(numerator, denominator)

    def scaled(count: int) -> int:
        count = checked(count, "a count", U64_MAX)
        if count == _NO_MORE_PROMOTION:
            return count
        return min(count * numerator // denominator, U64_MAX)

    return scaled(total), [(value, scaled(count)) for value, count in counts]


def probability_remark(condition: str, counts: Sequence[int], max_count: int | None = None) -> str:
    """Return what `-pgo-emit-branch-prob` says of a branch with these (true, false) counts.

    LLVM names a `condition` by its predicate, type and constant, as in "sgt_i32_Zero".
    """
    if len(counts) != 2:
        raise InvalidValueError(f"a conditional branch has 2 counts, not {len(counts)}")
    taken, other = downscale_weights(counts, max_count)
    if taken + other == 0:
        raise InvalidValueError(f"{condition} has no probability: both of its weights are 0")
    scale = count_scale(taken + other)
    out = strings.BytesWriter()
    write_probability(out, ratio(taken // scale, (taken + other) // scale))
    total = sum(map(int, counts)) & U64_MAX  # LLVM's sum wraps
    return (
        f"{condition} is true with probability : {out.getvalue().decode()} (total count : {total})"
    )


def _checked_factor(numerator: int, denominator: int) -> tuple[int, int]:
    return (
        checked(numerator, "the numerator", U64_MAX),
        checked(denominator, "the denominator", U64_MAX, minimum=1),
    )
