"""What runs more or less often per entry in one module than in another."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from blockfreq.analysis.selection import matching_patterns, require_matches, select_functions
from blockfreq.audit.compare.call_profiles import call_profile_findings
from blockfreq.audit.compare.changes import Change, Comparison
from blockfreq.audit.compare.entry_counts import entry_count_findings
from blockfreq.audit.compare.messages import (
    costliest_first,
    describe_branches,
    describe_changes,
    describe_place,
    make_finding,
    missing_weights_code,
)
from blockfreq.audit.compare.sites import BRANCH, CALL, LOAD, RETURN, Site, branch_of
from blockfreq.audit.compare.values import STACK
from blockfreq.audit.compare.versions import NEVER_RAN, NO_WEIGHTS, Version, compare, skip_reason
from blockfreq.audit.coverage import SALVAGED
from blockfreq.audit.finding import Finding, Findings, Unjudged
from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Op
from blockfreq.ir.text.body import TextBody
from blockfreq.support.errors import InvalidValueError

ONLY_OLD = "only in the old version"
ONLY_NEW = "only in the new version"
OTHER_CODE = "the two versions have next to nothing in common"

_ID = re.compile(rb"[!#]\d+")
_NO_EFFECT = (BRANCH, RETURN, LOAD)
_SUBJECT = "The new version"
# Of what the smaller version does, the share that the other must do too.
_MIN_IN_COMMON = 1 / 3


def diff_versions(
    old: Version, new: Version, patterns: Sequence[str], tolerance: float
) -> Findings:
    """Compare the functions that match `patterns`, or raise if the modules are unrelated."""
    chosen = [f for version in (new, old) for f in select_functions(version.module, patterns)]
    require_matches(patterns, {p for f in chosen for p in matching_patterns(f.name, patterns)})
    names = [function.name for function in chosen]
    findings = diff_functions(old, new, names, tolerance)
    if not patterns and not findings.judged and not _share_code(old, new, findings.not_judged):
        shared = "only names" if any(n in old.module and n in new.module for n in names) else ""
        raise InvalidValueError(
            f"{old.module.path} and {new.module.path} are unrelated: they have "
            f"{shared or 'no function'} in common. Give two versions of the same code"
        )
    return findings


def diff_functions(old: Version, new: Version, names: Sequence[str], tolerance: float) -> Findings:
    """Compare the functions with these names, of which either version may lack some."""
    findings: list[Finding] = []
    causes: dict[str, str] = {}
    for name in dict.fromkeys(names):
        if name not in old.module or name not in new.module:
            causes[name] = ONLY_OLD if name in old.module else ONLY_NEW
            continue
        causes[name] = _skip_reason(old, new, name)
        if not causes[name] and not _is_unchanged(old, new, name):
            comparison = compare(old, new, name, tolerance)
            old.summary(name)  # which its callers may need when all else is forgotten
            if _are_related(comparison):
                are_runs = old.profile is not None and new.profile is not None
                findings += _findings(comparison, are_runs)
                if _is_same_run(old, new, name):
                    findings += call_profile_findings(comparison, tolerance, _SUBJECT)
            else:
                causes[name] = OTHER_CODE
        old.forget(name)
        new.forget(name)
    findings += (f for f in _entry_count_findings(old, new, tolerance) if f.function in causes)
    skipped = [Unjudged(name, cause) for name, cause in causes.items() if cause]
    findings = [finding._replace(file=new.module.path) for finding in findings]
    return Findings(findings, len(causes) - len(skipped), skipped)


def _is_unchanged(old: Version, new: Version, name: str) -> bool:
    """Tell, at little cost, whether a function has the same text and the same `!prof`."""
    if old.profile is not None or new.profile is not None:
        return False
    was, now = old.structural_key(name), new.structural_key(name)
    if was.opcodes != now.opcodes or not was.covers(now):
        return False
    text = _text_without_ids(old.body(name))
    if text is None or text != _text_without_ids(new.body(name)):
        return False
    if Op.SWITCH in now.opcodes:
        new.effects(name)  # which refuses a case that is there twice
    return True


def _text_without_ids(body: Body) -> bytes | None:
    """Return a function's instructions without the numbers of metadata, or None for bitcode."""
    if not isinstance(body, TextBody):
        return None
    return _ID.sub(b"", body.source.data[body.span(0)[0] : body.span(len(body.opcode) - 1)[1]])


def _is_same_run(old: Version, new: Version, name: str) -> bool:
    """Tell whether two versions' counts are on one scale, which those of two runs are not."""
    if old.profile is not None or new.profile is not None:
        return False
    if old.module[name].entry_count == new.module[name].entry_count:
        return True
    return not old.structural_key(name).weights.isdisjoint(new.structural_key(name).weights)


def _entry_count_findings(old: Version, new: Version, tolerance: float) -> Iterator[Finding]:
    """Yield wrong entry counts, unless the modules hold the counts of different runs."""
    shared = [f.name for f in new.module if f.name in old.module and old.module[f.name].entry_count]
    if 2 * sum(_is_same_run(old, new, name) for name in shared) > len(shared):
        names = list(dict.fromkeys(f.name for version in (new, old) for f in version.module))
        for finding in entry_count_findings(old, new, names, tolerance, _SUBJECT):
            if finding.function not in old.module or _is_same_run(old, new, finding.function):
                yield finding


def _share_code(old: Version, new: Version, not_judged: list[Unjudged]) -> bool:
    return any(
        cause not in (ONLY_OLD, ONLY_NEW, OTHER_CODE) and _are_related(compare(old, new, name, 0))
        for name, cause in not_judged
    )


def _skip_reason(old: Version, new: Version, name: str) -> str:
    """Return why a function cannot be compared. One side without weights is a change to tell."""
    if any(each.profile is not None and each.analysis(name).salvage for each in (old, new)):
        return SALVAGED
    before, after = skip_reason(old, name), skip_reason(new, name)
    if after == NEVER_RAN:
        return after
    return "" if before == NO_WEIGHTS != after else before


def _are_related(comparison: Comparison) -> bool:
    """Tell whether two functions of one name are versions of the same code.

    Effects say what a function is for, and its weights survive most rewriting. Tests are alike in
    too many functions, and count only where one version has no effects.
    """

    def have_in_common(features: Callable[[Site], Hashable]) -> bool:
        old, new = (set(filter(None, map(features, sites))) for sites in comparison.sites)
        return len(old & new) >= max(1, _MIN_IN_COMMON * min(len(old), len(new)))

    def sides_with(features: Callable[[Site], Hashable]) -> int:
        return sum(any(map(features, sites)) for sites in comparison.sites)

    if any(site.prof and not site.name for site in comparison.sites[0]):
        return True  # an indirect call with a value profile may have become any other
    if any(map(have_in_common, (_effect, _result, _weights))):
        return True
    if sides_with(_effect) == 2 or sides_with(_result) == 2:
        return False
    return not sides_with(_effect) or sides_with(_test) < 2 or have_in_common(_test)


def _effect(site: Site) -> Hashable:
    """Return what a site acts on. A clone such as `f.specialized.1` counts as its original."""
    kind, name = site.kind, site.name
    if kind in _NO_EFFECT or name == STACK:
        return None
    is_clone = "." in name and kind == CALL and not name.startswith("llvm.")
    return kind, name.partition(".")[0] if is_clone else name


def _result(site: Site) -> Hashable:
    """Return the constant that a `ret` yields. Zero is left out, as too common to identify one."""
    value = site.constants[0] if site.kind == RETURN and site.constants else None
    return None if value == "0" else value


def _weights(site: Site) -> Hashable:
    branch = site.branch
    return None if branch is None or branch.is_guess else tuple(sorted(branch.weights))


def _test(site: Site) -> Hashable:
    return site.fingerprint if site.kind == BRANCH else None


def _findings(comparison: Comparison, are_runs: bool) -> Iterator[Finding]:
    """Yield one finding for the changes that begin at one place and go in one direction."""
    groups: dict[Hashable, list[Change]] = defaultdict(list)
    explained: set[int] = set()
    for change in filter(_is_reported, comparison.effect_changes()):
        groups[change.origin, change.after > change.before].append(change)
        explained.update(site.instruction for site in change.suspects)
    for change in filter(_is_reported, comparison.branch_changes()):
        if are_runs and not change.site.runs:  # they differ earlier, and its split is a mere guess
            continue
        if explained.isdisjoint(site.instruction for site in change.suspects):
            groups[change.origin].append(change)
    return (_finding(comparison, costliest_first(each), are_runs) for each in groups.values())


def _is_reported(change: Change) -> bool:
    """Tell whether a change is more than moved work, or one guess in place of another."""
    if change.was_guess:
        return not all(branch_of(site).is_guess for site in change.suspects)
    return bool(change.suspects) or not change.site.is_movable


def _finding(comparison: Comparison, changes: list[Change], are_runs: bool) -> Finding:
    """If the versions `are_runs`, both were measured, so no weight is to be mended."""
    first, new = changes[0], comparison.new
    effects = describe_changes(changes, new)
    suspects = sorted(first.suspects, key=lambda site: -site.runs)
    unweighted = [site for site in suspects if branch_of(site).is_guess and site.runs]
    code = "hotter" if first.after > first.before else "colder"
    if are_runs and suspects and not unweighted:
        advice = f"The two runs differ at {describe_place(suspects[0], new)}"
    elif unweighted:
        code = missing_weights_code(unweighted)
        advice = f"Restore the weights of {describe_branches(unweighted, new)}"
    elif first.threaded is not None:
        advice = f"Restore what {describe_branches([first.threaded], comparison.old)} measured"
    elif suspects:
        advice = f"Check the weights of {describe_branches(suspects, new)}"
    else:
        advice = "Check the branches that led to it, since some are gone"
    return make_finding(comparison, code, changes, first.site, f"{effects}. {advice}")
