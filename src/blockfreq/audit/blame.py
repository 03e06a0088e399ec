"""Judging what a pass did to a function's profile. `driver.blame` supplies the versions."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from blockfreq.audit.compare.changes import Change, Comparison
from blockfreq.audit.compare.choices import choice_of
from blockfreq.audit.compare.versions import Version, compare
from blockfreq.audit.compare.wording import (
    costliest_first,
    describe_changes,
    describe_choices,
    make_finding,
)
from blockfreq.audit.finding import Finding
from blockfreq.ir.instructions import Op

# Their job is to replace weights.
PROFILE_LOADERS = frozenset(
    {"PGOInstrumentationUse", "SampleProfileLoaderPass", "LowerExpectIntrinsicPass"}
)
_SAME_RUNS = 1e-3


def judge_pass(
    old: Version, new: Version, name: str, pass_name: str, tolerance: float
) -> list[Finding]:
    """Return the faults in one function that both versions define."""
    if pass_name in PROFILE_LOADERS or old.module[name].entry_count == 0:
        return []
    if old.outline(name).covers(new.outline(name)):
        return []
    comparison = compare(old, new, name, tolerance)
    findings = list(_lost_entry_count(comparison, pass_name))
    findings += [_finding(comparison, group, pass_name) for group in _faults(comparison)]
    return [finding._replace(pass_name=pass_name) for finding in findings]


def is_repair(finding: Finding, earlier: Iterable[Finding]) -> bool:
    """Tell whether a pass only takes back some of what an earlier one did at the same place."""
    if finding.before is None or finding.after is None:
        return False
    return any(
        math.isclose(fault.after, finding.before, rel_tol=_SAME_RUNS)
        and abs(finding.after - fault.before) < abs(finding.before - fault.before)
        for fault in earlier
        if fault.before is not None and fault.after is not None
        if (fault.function, _place(fault)) == (finding.function, _place(finding))
    )


def _place(finding: Finding) -> str | None:
    return finding.block if finding.location is None else str(finding.location)


def _faults(comparison: Comparison) -> list[list[Change]]:
    """Changes that share a suspect are one fault."""
    groups: list[tuple[set[int], list[Change]]] = []
    for change in comparison.effect_changes():
        if change.suspects and not change.was_guess:
            suspects, changes = {site.instruction for site in change.suspects}, [change]
            for group in [group for group in groups if group[0] & suspects]:
                groups.remove(group)
                suspects |= group[0]
                changes += group[1]
            groups.append((suspects, changes))
    explained = {suspect for suspects, _ in groups for suspect in suspects}
    return [costliest_first(changes) for _, changes in groups] + [
        [change]
        for change in comparison.choice_changes()
        if not change.was_guess and explained.isdisjoint(s.instruction for s in change.suspects)
    ]


def _finding(comparison: Comparison, changes: list[Change], pass_name: str) -> Finding:
    suspects = sorted(changes[0].suspects, key=lambda site: -site.runs)
    unweighted = [site for site in suspects if choice_of(site).is_guess and site.runs]
    effects = describe_changes(changes, comparison.new)
    choices = describe_choices(unweighted or suspects, comparison.new)
    if unweighted:
        message = (
            f"{pass_name} leaves {choices} without weights: {effects}. "
            "The pass should derive weights from the code that it replaces"
        )
        return make_finding(comparison, "weights-dropped", changes, unweighted[0], message)
    message = (
        f"{pass_name} distorts the profile: {effects}. "
        f"The pass should correct the weights of {choices}"
    )
    return make_finding(comparison, "weights-distorted", changes, suspects[0], message)


def _lost_entry_count(comparison: Comparison, pass_name: str) -> Iterator[Finding]:
    entries, new = comparison.old.entry_count, comparison.new
    # The inliner empties a function that it is about to delete.
    if entries and new.entry_count is None and new.body.opcode[0] != Op.UNREACHABLE:
        message = (
            f"{pass_name} drops the function's entry count: {entries:,} entries become unknown. "
            "The pass should copy the function's !prof"
        )
        location = new.body.block_location(0)
        yield Finding("weights-dropped", new.function.name, None, location, message, entries)
