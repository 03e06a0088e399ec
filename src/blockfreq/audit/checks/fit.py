"""Whether a profile belongs to the code at all. Counts that do not can prove nothing else."""

from __future__ import annotations

from functools import lru_cache

from blockfreq.analysis.views import Analysis
from blockfreq.audit.checks.places import is_library
from blockfreq.audit.checks.subject import finding_at
from blockfreq.audit.finding import Finding
from blockfreq.ir.debug import Location
from blockfreq.profile.instrumented.profile import InstrumentedProfile
from blockfreq.profile.measurement import Match, Profile

_SIGNS_SHOWN = 2


def check_fit(analysis: Analysis, profile: Profile) -> Finding | None:
    measurement, function, body = analysis.measurement, analysis.function, analysis.body
    assert measurement is not None
    if measurement.match is Match.STALE:
        message = (
            f"The profile of this function is stale, so LLVM falls back on guesses: "
            f"{measurement.detail}. Record it again, from this source and with these flags."
        )
        cost = _largest_counters(profile).get(function.name, 0)
        finding = finding_at(function, body, "stale-profile", 0, message, cost)
        if (at := function.read_subprogram()) is not None:
            return finding._replace(
                location=Location(at.file, at.directory, at.line, 0, 0, at, None)
            )
        return finding
    if measurement.misfits:
        block, count = measurement.misfits[0]
        message = (
            f"The profile's hash matches, but its counters cannot belong to these edges: they "
            f"imply a count of {count:,} at %{body.label(block)}. A changed hint or attribute "
            "moves the counters, and LLVM misreads them without a warning. Record it again."
        )
        return finding_at(function, body, "profile-misfit", body.terminator(block), message, -count)
    # Nobody edits a system header, so there a stray sample is only the optimiser's doing.
    if signs := [sign for sign in measurement.drift if not is_library(sign.location)]:
        message = (
            f"The samples of this function are stale, and LLVM applies them all the same: "
            f"{'; '.join(sign.message for sign in signs[:_SIGNS_SHOWN])}. Sample this source anew."
        )
        first = body.first_instruction[signs[0].block or 0]
        finding = finding_at(function, body, "stale-profile", first, message, signs[0].count)
        return finding._replace(location=signs[0].location)
    return None


@lru_cache(maxsize=1)
def _largest_counters(profile: Profile) -> dict[str, int]:
    """By symbol. Stale counters fit no edge, but they still say how busy the function was."""
    largest: dict[str, int] = {}
    for record in profile.functions if isinstance(profile, InstrumentedProfile) else ():
        symbol = record.name.replace(":", ";").rpartition(";")[2]
        largest[symbol] = max([largest.get(symbol, 0), *record.counters])
    return largest
