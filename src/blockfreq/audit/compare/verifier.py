"""Judging what a pass did to a function's profile. `driver.blame` supplies the versions."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from blockfreq.analysis.selection import matching_patterns
from blockfreq.audit.compare.changes import Change, Comparison
from blockfreq.audit.compare.choices import choice_of
from blockfreq.audit.compare.versions import NO_WEIGHTS, Version, compare, skip_reason
from blockfreq.audit.compare.wording import (
    costliest_first,
    describe_changes,
    describe_choices,
    make_finding,
)
from blockfreq.audit.finding import Finding, Findings, Unjudged
from blockfreq.ir.instructions import Op

# Their job is to replace weights.
PROFILE_LOADERS = frozenset(
    {"PGOInstrumentationUse", "SampleProfileLoaderPass", "LowerExpectIntrinsicPass"}
)
_SAME_RUNS = 1e-3


class Fault(NamedTuple):
    finding: Finding
    moves: tuple[tuple[float, float], ...]  # runs before and after, by effect, costliest first
    run: int = 0  # the pass's place in the pipeline, as opt numbers it


class PassVerifier:
    """Gathers the findings of one module, and what could be judged of it."""

    def __init__(self, patterns: Sequence[str], tolerance: float) -> None:
        self.patterns = patterns
        self.tolerance = tolerance
        self.faults: list[Fault] = []
        self.skip_reasons: dict[str, str] = {}  # by function; empty once it has been judged
        self.warnings: list[str] = []
        self.patterns_matched: set[str] = set()

    def register(self, version: Version, names: Iterable[str] | None = None) -> None:
        """Note what can be said of each function that is new, or has had no weights so far."""
        module = version.module
        for function in module if names is None else (module[n] for n in names if n in module):
            wanted = matching_patterns(function.name, self.patterns)
            self.patterns_matched |= wanted
            is_open = self.skip_reasons.get(function.name, NO_WEIGHTS) == NO_WEIGHTS
            if is_open and (wanted or not self.patterns):
                self.skip_reasons[function.name] = skip_reason(version, function.name)

    def compare(
        self, old: Version, new: Version, names: Iterable[str] | None, pass_name: str
    ) -> list[Fault]:
        names = [f.name for f in new.module] if names is None else list(names)
        faults = []
        for name in names:
            if name in self.skip_reasons and name in old.module and name in new.module:
                faults += judge_pass(old, new, name, pass_name, self.tolerance)
        self.register(new, names)
        return faults

    def record(self, faults: Iterable[Fault], run: int, path: str) -> None:
        self.faults += [Fault(f.finding._replace(file=path), f.moves, run) for f in faults]

    def result(self) -> Findings:
        skipped = [Unjudged(name, cause) for name, cause in self.skip_reasons.items() if cause]
        findings = (fault.finding for fault in without_repairs(self.faults))
        return Findings(findings, len(self.skip_reasons) - len(skipped), skipped)


def judge_pass(
    old: Version, new: Version, name: str, pass_name: str, tolerance: float
) -> list[Fault]:
    """Return the faults in one function that both versions define."""
    if pass_name in PROFILE_LOADERS or old.module[name].entry_count == 0:
        return []
    if old.structural_key(name).covers(new.structural_key(name)):
        return []
    comparison = compare(old, new, name, tolerance)
    found = [(_finding(comparison, changes, pass_name), changes) for changes in _group(comparison)]
    found += [(finding, []) for finding in _lost_entry_count(comparison, pass_name)]
    return [
        Fault(finding._replace(pass_name=pass_name), tuple((c.before, c.after) for c in changes))
        for finding, changes in found
    ]


def without_repairs(faults: Iterable[Fault]) -> list[Fault]:
    """Leave out each pass that only takes back some of what an earlier one did at that place."""
    kept = []
    history: dict[tuple[str, str | None], list[Fault]] = defaultdict(list)
    for fault in sorted(faults, key=lambda fault: fault.run):
        earlier = history[fault.finding.function, _place(fault.finding)]
        if not any(other.run < fault.run and _undoes(fault, other) for other in earlier):
            kept.append(fault)
        earlier.append(fault)
    return kept


def _undoes(later: Fault, earlier: Fault) -> bool:
    return any(
        math.isclose(wrong, before, rel_tol=_SAME_RUNS) and abs(after - right) < abs(wrong - right)
        for before, after in later.moves[:1]
        for right, wrong in earlier.moves
    )


def _place(finding: Finding) -> str | None:
    return finding.block if finding.location is None else str(finding.location)


def _group(comparison: Comparison) -> list[list[Change]]:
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
            "The pass should copy the function's !prof."
        )
        location = new.body.block_location(0)
        yield Finding("weights-dropped", new.function.name, None, location, message, entries)
