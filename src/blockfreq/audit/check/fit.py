"""Whether a profile belongs to the code at all. Counts that do not can prove nothing else."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations

from blockfreq.audit.check.context import Check, CheckContext
from blockfreq.audit.finding import Finding
from blockfreq.graph.reason import Reason
from blockfreq.ir.debug import start_of
from blockfreq.ir.demangle import short_name
from blockfreq.ir.instructions import Op
from blockfreq.ir.module import Function
from blockfreq.profile.measurement import Match, Measurement, describe_staleness
from blockfreq.source.ownership import own_staleness

_HINTED = (Reason.HINT, Reason.METADATA, Reason.COLD)


def _inspect(context: CheckContext) -> Iterator[Finding]:
    if context.measurement is not None and (finding := _judge(context, context.measurement)):
        context.reject_run()
        yield finding


def _judge(context: CheckContext, measurement: Measurement) -> Finding | None:
    if measurement.match is Match.STALE:
        return _stale(context, measurement)
    if measurement.misfits:
        block, count = measurement.misfits[0]
        proof = f"they imply a count of {count:,} at {context.label(block)}"
        return _misfit(context, block, proof, -count)
    if measurement.is_exact:
        return next(_swapped_arms(context, measurement), None)
    return _stale_samples(context, measurement)


def _stale(context: CheckContext, measurement: Measurement) -> Finding:
    message = (
        f"The profile of this function is stale, so LLVM falls back on guesses: "
        f"{measurement.detail}. Record it again, from this source and with these flags."
    )
    finding = context.finding("stale-profile", 0, message, measurement.max_count)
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


def _swapped_arms(context: CheckContext, run: Measurement) -> Iterator[Finding]:
    """Yield each hinted branch whose counts a callee shows to be the wrong way round.

    Where an `if` has an `else`, a flipped hint swaps their counts, and all still adds up. Threads
    lose counts too, so the callee must have run exactly as often as the other arm.
    """
    cfg, counts = context.cfg, run.edge_counts
    for block, reason in enumerate(context.reason):
        if counts is None or reason not in _HINTED or cfg.out_degree(block) != 2:
            continue
        for edge, other in permutations(cfg.out_edges(block)):
            if not 0 < 2 * counts[other] < counts[edge]:
                continue
            callee = _first_callee(context, cfg.target[edge])
            if callee is not None and _calls_of(callee, context) == counts[other]:
                proof = (
                    f"they put {counts[edge]:,} in {context.label(cfg.target[edge])}, which calls "
                    f"{short_name(callee.name)}, and that ran {counts[other]:,} times"
                )
                yield _misfit(context, block, proof, counts[edge] - counts[other])


def _first_callee(context: CheckContext, block: int) -> Function | None:
    """Return the function that a block calls first, if the module defines it."""
    body, module = context.body, context.function.module
    calls = (i for i in body.instructions(block) if body.opcode[i] in (Op.CALL, Op.INVOKE))
    names = (name for name in map(body.callee_name, calls) if not name.startswith("llvm."))
    name = next(names, "")
    return module[name] if module is not None and name in module else None


def _calls_of(function: Function, context: CheckContext) -> int | None:
    binding = context.facts.binding
    return None if binding is None else binding.measure(function, function.read_body()).calls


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
