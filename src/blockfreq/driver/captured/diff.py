"""What runs more or less often per entry under one workload of a captured build than another."""

from __future__ import annotations

from collections.abc import Sequence

from blockfreq.analysis.selection import matching_patterns, require_matches
from blockfreq.audit.compare.diff import diff_functions
from blockfreq.audit.compare.versions import Version, check_tolerance
from blockfreq.audit.finding import Findings, Unjudged, merge_findings
from blockfreq.driver.captured.inputs import CapturedInputs
from blockfreq.driver.captured.profile import INLINE_LINKAGES, CapturedProfile
from blockfreq.driver.captured.selection import Selection
from blockfreq.driver.captured.store import Store
from blockfreq.source.ownership import is_library, is_library_function
from blockfreq.support.errors import InvalidValueError

ONE_WORKLOAD = "only one workload ran its program"


def compare_workloads(
    store: Store, names: tuple[str, str], patterns: Sequence[str], tolerance: float
) -> Findings:
    """Compare the runs of the first name with those of the second, a module at a time.

    The user's own code comes before libraries'.
    """
    check_tolerance(tolerance)
    sides = [Selection(store, [name]) for name in names]
    for side in sides:
        side.require_counts()
    shared = set.intersection(*({unit.key for unit in side.units} for side in sides))
    if not shared:
        raise InvalidValueError("the workloads {!r} and {!r} ran no code in common".format(*names))
    profiles = [CapturedProfile(side) for side in sides]
    both = Selection(store, names)
    both.units.sort(key=lambda unit: unit.key not in shared)

    parts, matched, inline_functions = [], set[str](), set[str]()
    library_functions = set()
    for module in CapturedInputs(both):
        chosen = []
        for function in module:
            matching = matching_patterns(function.name, patterns)
            matched |= matching
            if (matching or not patterns) and function.name not in inline_functions:
                chosen.append(function.name)
            if is_library_function(function):
                library_functions.add(function.name)
            if function.linkage in INLINE_LINKAGES:  # each copy has the same counts
                inline_functions.add(function.name)
        if module.origin is not None and module.origin.unit in shared:
            old, new = (Version(module, profile) for profile in profiles)
            parts.append(diff_functions(old, new, chosen, tolerance))
        else:
            parts.append(Findings((), 0, (Unjudged(name, ONE_WORKLOAD) for name in chosen)))
    require_matches(patterns, matched)
    findings = merge_findings(parts)
    findings.sort(key=lambda each: each.location is not None and is_library(each.location))
    findings.not_judged.sort(key=lambda each: each.function in library_functions)
    findings.warnings = both.warnings()
    return findings
