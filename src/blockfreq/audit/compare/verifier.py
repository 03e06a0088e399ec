"""Judging what a pass did to a function's profile. `driver.blame` supplies the versions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from blockfreq.analysis.selection import matching_patterns
from blockfreq.audit.compare.call_profiles import call_profile_findings
from blockfreq.audit.compare.changes import Change, Comparison
from blockfreq.audit.compare.entry_counts import entry_count_findings
from blockfreq.audit.compare.faults import Fault, SiteSet
from blockfreq.audit.compare.first_profile import FirstProfile
from blockfreq.audit.compare.messages import (
    costliest_first,
    describe_branches,
    describe_changes,
    make_finding,
    missing_weights_code,
)
from blockfreq.audit.compare.passes import INLINERS, PROFILE_LOADERS
from blockfreq.audit.compare.sites import Site, branch_of
from blockfreq.audit.compare.versions import NO_WEIGHTS, Version, compare, skip_reason
from blockfreq.audit.finding import Finding, Findings, Unjudged
from blockfreq.ir.module import Module

# A fault is negligible below this share of a run's counts. LLVM calls the last millionth cold.
_MIN_SHARE = 1e-6
_MIN_EXECUTIONS = 0.5


class PassVerifier:
    """Gathers the findings of one module, and what could be judged of it."""

    def __init__(self, patterns: Sequence[str], tolerance: float) -> None:
        self.patterns = patterns
        self.tolerance = tolerance
        self.faults: list[Fault] = []
        self.refuted: list[Fault] = []  # those that a run did not bear out
        self.negligible = 0  # how many faults were left out as too small
        self.skip_reasons: dict[str, str] = {}  # by function; empty once it has been judged
        self.warnings: list[str] = []
        self.patterns_matched: set[str] = set()
        self._first: dict[str, Version] = {}  # by function: the first that could be judged
        self._passes: dict[str, str] = {}  # the class names seen so far, by `_plain_name`

    def register(self, version: Version, names: Iterable[str] | None = None) -> None:
        """Note what can be said of each function that is new, or has had no weights so far."""
        module = version.module
        for function in module if names is None else (module[n] for n in names if n in module):
            wanted = matching_patterns(function.name, self.patterns)
            self.patterns_matched |= wanted
            is_open = self.skip_reasons.get(function.name, NO_WEIGHTS) == NO_WEIGHTS
            if is_open and (wanted or not self.patterns):
                self.skip_reasons[function.name] = skip_reason(version, function.name)
                if not self.skip_reasons[function.name]:
                    self._first[function.name] = version

    def compare(
        self, old: Version, new: Version, names: Iterable[str] | None, passes: Sequence[str]
    ) -> list[Fault]:
        """Return the faults of some passes that ran in a row, on these functions or else on all."""
        if names is None:
            names = (function.name for version in (new, old) for function in version.module)
        added = (function.name for function in new.module if function.name not in old.module)
        names = list(dict.fromkeys([*names, *added]))
        pass_name = passes[0] if len(passes) == 1 else ""
        self._passes |= {_plain_name(name): name for name in set(passes)}
        faults = []
        if pass_name not in PROFILE_LOADERS:
            for name in names:
                if self._has_profile(name) and name in old.module and name in new.module:
                    first = self._first.get(name, old)
                    faults += judge_pass(first, old, new, name, pass_name, self.tolerance)
        # Other passes' weights are guesses, and give no profile to a function that had none.
        adds_profile = not (PROFILE_LOADERS | INLINERS).isdisjoint(passes)
        self.register(new, [n for n in names if adds_profile or n not in self.skip_reasons])
        if pass_name not in PROFILE_LOADERS | INLINERS:
            found = judge_entry_counts(old, new, names, pass_name, self.tolerance)
            faults += (fault for fault in found if fault.finding.function in self.skip_reasons)
        return _mark_negligible(faults, new.module)

    def record(self, faults: Iterable[Fault], run: int, path: str) -> None:
        """Keep the faults of one run of a pass on the module at `path`."""
        self.faults += [f._replace(finding=f.finding._replace(file=path), run=run) for f in faults]

    def mark_partly_judged(self, names: Iterable[str], cause: str) -> None:
        """Count these functions as not judged, where they were. Their faults stay."""
        self.skip_reasons |= {name: cause for name in names if self.skip_reasons.get(name) == ""}

    def conclude(self) -> None:
        """Put the faults in order, and leave out the negligible ones of functions not asked for."""
        found = sorted(self.faults, key=lambda fault: fault.run)
        self.faults = [fault for fault in found if self.patterns or not fault.is_negligible]
        self.negligible += len(found) - len(self.faults)

    def result(self) -> Findings:
        skipped = [Unjudged(name, cause) for name, cause in self.skip_reasons.items() if cause]
        findings = map(self._at_origin, self.faults)
        result = Findings(findings, len(self.skip_reasons) - len(skipped), skipped)
        result.hidden = self.negligible
        return result

    def _at_origin(self, fault: Fault) -> Finding:
        """Return a finding that names the pass whose guess a later one only made costly."""
        finding, exposed = fault.finding, fault.changes[0].exposed if fault.changes else None
        origin = exposed and self._passes.get(_plain_name(branch_of(exposed).marked_by))
        if not origin:
            return finding
        return finding._replace(pass_name=origin, group=f"{origin}: {finding.code}")

    def _has_profile(self, name: str) -> bool:
        return self.skip_reasons.get(name, NO_WEIGHTS) != NO_WEIGHTS


def judge_pass(
    first: Version, old: Version, new: Version, name: str, pass_name: str, tolerance: float
) -> list[Fault]:
    """Return the faults in the weights and call profiles of a function that `old` and `new` have.

    `first` has the function as it was before any pass.
    """
    if old.module[name].entry_count == 0:
        return []
    if old.structural_key(name).covers(new.structural_key(name)):
        return []
    comparison = compare(old, new, name, tolerance)
    faults = []
    if groups := list(_group(comparison)):
        profile = FirstProfile(first, comparison, tolerance)
        faults = [
            _fault(comparison, changes, pass_name, profile.is_slight(changes[0]))
            for changes in groups
            if not profile.excuses(changes[0])
        ]
    faults += map(Fault, call_profile_findings(comparison, tolerance, pass_name))
    return [_attributed(fault, pass_name) for fault in faults]


def judge_entry_counts(
    old: Version, new: Version, names: Sequence[str], pass_name: str, tolerance: float
) -> list[Fault]:
    """Return the faults in entry counts, where only the functions `names` have changed."""
    findings = entry_count_findings(old, new, names, tolerance, pass_name)
    return [_attributed(Fault(finding), pass_name) for finding in findings]


def _plain_name(name: str) -> str:
    """Return the same for a pass's class name and for the name in its markers."""
    return name.removesuffix("Pass").replace("-", "").lower()


def _mark_negligible(faults: list[Fault], module: Module) -> list[Fault]:
    """Only a module with a summary has counts from a run. In a test, they are often mere ratios."""
    flags = module.read_named_metadata("llvm.module.flags") if faults else ()
    totals = (
        field[1]
        for flag in flags
        if flag[1:2] == ("ProfileSummary",) and isinstance(flag[2], tuple)
        for field in flag[2]
        if isinstance(field, tuple) and field[:1] == ("TotalCount",)
    )
    if not isinstance(total := next(totals, None), int):
        return faults
    least = max(_MIN_SHARE * total, _MIN_EXECUTIONS)
    return [
        fault._replace(is_negligible=True)
        if fault.finding.cost < least and module[fault.finding.function].entry_count
        else fault
        for fault in faults
    ]


def _attributed(fault: Fault, pass_name: str) -> Fault:
    """Name the pass. Faults with one pass, code and kind of branch are taken to have one cause."""
    group = f"{pass_name}: {fault.finding.code}"
    if fault.changes:
        branch = branch_of(max(fault.changes[0].suspects, key=lambda site: site.runs))
        kinds = {
            "a threaded branch": fault.is_threading,
            "a select": branch.is_select,
            "a loop exit": branch.is_exit,
            "a switch": len(branch.weights) > 2,
        }
        group += " on " + next((kind for kind, applies in kinds.items() if applies), "a branch")
    return fault._replace(finding=fault.finding._replace(pass_name=pass_name, group=group))


def _group(comparison: Comparison) -> Iterator[list[Change]]:
    """Yield the changes of each fault, costliest first. Those that share a suspect are one."""
    leader: dict[int, int] = {}  # a union-find forest of suspects

    def root(suspect: int) -> int:
        while leader.setdefault(suspect, suspect) != suspect:
            leader[suspect] = leader[leader[suspect]]
            suspect = leader[suspect]
        return suspect

    changes = [c for c in comparison.effect_changes() if c.suspects and not c.was_guess]
    for change in changes:
        for site in change.suspects:
            leader[root(site.instruction)] = root(change.suspects[0].instruction)
    groups = defaultdict(list)
    for change in changes:
        groups[root(change.suspects[0].instruction)].append(change)
    yield from map(costliest_first, groups.values())
    for change in comparison.branch_changes():
        if not change.was_guess and not any(s.instruction in leader for s in change.suspects):
            yield [change]


def _fault(comparison: Comparison, changes: list[Change], pass_name: str, is_slight: bool) -> Fault:
    first = changes[0]
    code, at, message = _describe(comparison, changes, pass_name)
    return Fault(
        make_finding(comparison, code, changes, at, message),
        sites=SiteSet(frozenset(site.key for site in first.copies), first.outcome),
        changes=changes,
        is_negligible=is_slight,
    )


def _describe(
    comparison: Comparison, changes: list[Change], pass_name: str
) -> tuple[str, Site, str]:
    """Return a fault's code, the branch to point at, and the message."""
    suspects = sorted(changes[0].suspects, key=lambda site: -site.runs)
    unweighted = [site for site in suspects if branch_of(site).is_guess and site.runs]
    effects = describe_changes(changes, comparison.new)
    branches = describe_branches(unweighted or suspects, comparison.new)
    if (exposed := changes[0].exposed) is not None:
        message = (
            f"The pass {branch_of(exposed).marked_by} marks the weights of "
            f"{describe_branches([exposed], comparison.new)} as unknown, and {pass_name} later "
            f"relies on LLVM's guess there: {effects}. The first pass should derive weights from "
            "the code that it replaces"
        )
        return "unknown-marker", exposed, message
    if (threaded := changes[0].threaded) is not None:
        removed = describe_branches([threaded], comparison.old)
        message = (
            f"{pass_name} removes {removed}, and with it what the profile measured there: "
            f"{effects}. The pass should carry those weights over to {branches}"
        )
        return "weights-distorted", suspects[0], message
    if not unweighted:
        message = (
            f"{pass_name} distorts the profile: {effects}. "
            f"The pass should correct the weights of {branches}"
        )
        return "weights-distorted", suspects[0], message
    code = missing_weights_code(unweighted)
    verb = f"marks the weights of {branches} as unknown"
    if code == "weights-dropped":
        verb = f"leaves {branches} without weights"
    advice = "The pass should derive weights from the code that it replaces"
    return code, unweighted[0], f"{pass_name} {verb}: {effects}. {advice}"
