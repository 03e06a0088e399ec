"""Whether a profile belongs to the code at all. Counts that do not can prove nothing else."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import permutations

from blockfreq.analysis.analyze import analyze
from blockfreq.analysis.views import Analysis
from blockfreq.audit.check.context import CheckContext
from blockfreq.audit.finding import Finding
from blockfreq.graph.reason import Reason
from blockfreq.ir.demangle import short_name
from blockfreq.ir.instructions import Op
from blockfreq.ir.module import Function
from blockfreq.profile.instrumented.profile import InstrumentedProfile
from blockfreq.profile.measurement import Match, Measurement, Profile
from blockfreq.program.lines import start_of
from blockfreq.source.ownership import is_library

_SIGNS_SHOWN = 2
_HINTED = (Reason.HINT, Reason.METADATA, Reason.COLD)


def check_fit(analysis: Analysis, context: CheckContext, profile: Profile) -> Finding | None:
    measurement = analysis.measurement
    assert measurement is not None
    if measurement.match is Match.STALE:
        return _stale(context, measurement, profile)
    if measurement.misfits:
        block, count = measurement.misfits[0]
        proof = f"they imply a count of {count:,} at {context.label(block)}"
        return _misfit(context, block, proof, -count)
    if isinstance(profile, InstrumentedProfile):
        return next(_swapped_ways(context, measurement, profile), None)
    return _drifted(context, measurement)


def _stale(context: CheckContext, measurement: Measurement, profile: Profile) -> Finding:
    message = (
        f"The profile of this function is stale, so LLVM falls back on guesses: "
        f"{measurement.detail}. Record it again, from this source and with these flags."
    )
    cost = _largest_counters(profile).get(context.function.name, 0)
    finding = context.finding("stale-profile", 0, message, cost)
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


def _swapped_ways(context: CheckContext, run: Measurement, profile: Profile) -> Iterator[Finding]:
    """Where an `if` has an `else`, a flipped hint swaps their counts, and all still adds up.

    A function that one of them calls can tell. Threads lose counts too, so it is not enough that
    the callee ran too seldom: it must have run exactly as often as the other way.
    """
    cfg, counts = context.cfg, run.edge_counts
    for block, reason in enumerate(context.reason):
        if counts is None or reason not in _HINTED or cfg.out_degree(block) != 2:
            continue
        for edge, other in permutations(cfg.out_edges(block)):
            if not 0 < 2 * counts[other] < counts[edge]:
                continue
            callee = _first_callee(context, cfg.target[edge])
            if callee is not None and _calls_of(callee, profile) == counts[other]:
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


def _calls_of(function: Function, profile: Profile) -> int | None:
    measurement = analyze(function, profile=profile).measurement
    return None if measurement is None else measurement.calls


def _drifted(context: CheckContext, measurement: Measurement) -> Finding | None:
    # Nobody edits a system header, so there a stray sample is only the optimiser's doing.
    signs = [sign for sign in measurement.staleness if not is_library(sign.location)]
    if not signs:
        return None
    message = (
        f"The samples of this function are stale, and LLVM applies them all the same: "
        f"{'; '.join(sign.message for sign in signs[:_SIGNS_SHOWN])}. Sample this source anew."
    )
    first = context.body.first_instruction[signs[0].block or 0]
    finding = context.finding("stale-profile", first, message, signs[0].count)
    return finding._replace(location=signs[0].location)


@lru_cache(maxsize=1)
def _largest_counters(profile: Profile) -> dict[str, int]:
    """By symbol. Stale counters fit no edge, but they still say how busy the function was."""
    largest: dict[str, int] = {}
    for record in profile.functions if isinstance(profile, InstrumentedProfile) else ():
        symbol = record.name.replace(":", ";").rpartition(";")[2]
        largest[symbol] = max([largest.get(symbol, 0), *record.counters])
    return largest
