"""Whether a profile belongs to the code at all. Counts that do not can prove nothing else."""

from __future__ import annotations

from collections.abc import Iterator

from blockfreq.audit.check.context import Check, CheckContext
from blockfreq.audit.finding import Finding
from blockfreq.audit.swapped import find_swapped_counts
from blockfreq.ir.debug import start_of
from blockfreq.ir.demangle import short_name
from blockfreq.profile.measurement import Match, Measurement, Salvage, describe_staleness
from blockfreq.source.ownership import own_staleness


def _inspect(context: CheckContext) -> Iterator[Finding]:
    if context.measurement is not None and (finding := _judge(context, context.measurement)):
        context.skip_reason = None  # for this is a verdict
        yield finding


def _judge(context: CheckContext, measurement: Measurement) -> Finding | None:
    if measurement.match is Match.STALE:
        return _stale(context, measurement)
    if measurement.salvage is not None:
        return _salvaged(context, measurement, measurement.salvage)
    if measurement.misfits:
        block, count = measurement.misfits[0]
        proof = f"they imply a count of {count:,} at {context.label(block)}"
        return _misfit(context, block, proof, -count)
    if measurement.is_exact:
        return _swapped_counts(context, measurement) or _moved_counters(context, measurement)
    return _stale_samples(context, measurement)


def _stale(context: CheckContext, measurement: Measurement) -> Finding:
    message = (
        f"The profile of this function is stale, so LLVM falls back on guesses: "
        f"{measurement.detail}. Record it again, from this source and with these flags."
    )
    return _at_start(context, message, measurement.max_count)


def _salvaged(context: CheckContext, measurement: Measurement, salvage: Salvage) -> Finding:
    message = (
        f"The samples of this function are stale, so its counts are a guess, and its hints are not "
        f"judged. They are {salvage.describe()}. Sample this source anew."
    )
    return _at_start(context, message, measurement.samples_total)


def _moved_counters(context: CheckContext, measurement: Measurement) -> Finding | None:
    if not measurement.has_moved_counters:
        return None
    message = (
        "This function's counters lay on other edges when the profile was recorded, as before a "
        "change of a hint or an attribute. Its hash still matches, so LLVM misreads them without a "
        "warning. Record it again."
    )
    return _at_start(context, message, max(measurement.block_counts or [0]), "profile-misfit")


def _at_start(
    context: CheckContext, message: str, cost: int, code: str = "stale-profile"
) -> Finding:
    finding = context.finding(code, 0, message, cost)
    if (source := context.function.read_subprogram()) is not None:
        return finding._replace(location=start_of(source))
    return finding


def _misfit(context: CheckContext, block: int, proof: str, cost: int) -> Finding:
    message = (
        f"The profile's hash matches, but its counters cannot belong to these edges: {proof}. "
        "A changed hint or attribute moves the counters, and LLVM misreads them without a warning. "
        "Record it again."
    )
    return context.finding_at_end("profile-misfit", block, message, cost)


def _swapped_counts(context: CheckContext, run: Measurement) -> Finding | None:
    binding = context.facts.binding
    assert binding is not None
    if not any(run.edge_counts or ()):  # most functions never run, and so need no guess
        return None
    for swap in find_swapped_counts(context.body, context.reason, run, binding):
        proof = (
            f"they put {swap.claimed:,} at {context.label(swap.successor)}, which calls "
            f"{short_name(swap.callee.name)}, and that ran {swap.calls:,} times"
        )
        return _misfit(context, swap.block, proof, swap.claimed - swap.calls)
    return None


def _stale_samples(context: CheckContext, measurement: Measurement) -> Finding | None:
    signs = own_staleness(measurement)
    if not signs:
        return None
    message = (
        f"The samples of this function are stale, and LLVM applies them all the same: "
        f"{describe_staleness(signs)}. Sample this source anew."
    )
    first = context.body.first_instruction[signs[0].block or 0]
    finding = context.finding("stale-profile", first, message, signs[0].count)
    return finding._replace(location=signs[0].location)


CHECK = Check(
    {
        "stale-profile": "the profile was made from other code",
        "profile-misfit": "the hash matches, but the counters cannot belong to these edges",
    },
    _inspect,
)
