"""What runs more or less often per entry in one module than in another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from blockfreq.analysis.selection import matching_patterns, require_matches, select_functions
from blockfreq.audit.compare.changes import Change, Comparison
from blockfreq.audit.compare.choices import choice_of
from blockfreq.audit.compare.sites import CHOICE, RETURN, Site
from blockfreq.audit.compare.values import STACK
from blockfreq.audit.compare.versions import NEVER_RAN, NO_WEIGHTS, Version, compare, skip_reason
from blockfreq.audit.compare.wording import (
    costliest_first,
    describe_changes,
    describe_choices,
    make_finding,
)
from blockfreq.audit.finding import Finding, Findings, Unjudged
from blockfreq.support.errors import InvalidValueError

ONLY_OLD = "only in the old version"
ONLY_NEW = "only in the new version"
OTHER_CODE = "the two versions have next to nothing in common"

# Of what the smaller version does, the share that the other must do too.
_MIN_IN_COMMON = 1 / 3


def diff_versions(
    old: Version, new: Version, patterns: Sequence[str], tolerance: float
) -> Findings:
    chosen = [f for version in (new, old) for f in select_functions(version.module, patterns)]
    require_matches(patterns, {p for f in chosen for p in matching_patterns(f.name, patterns)})
    findings = diff_functions(old, new, [function.name for function in chosen], tolerance)
    causes = {function.cause for function in findings.not_judged}
    if not patterns and not findings.judged and causes <= {ONLY_OLD, ONLY_NEW, OTHER_CODE}:
        shared = "only names" if OTHER_CODE in causes else "no function"
        raise InvalidValueError(
            f"{old.module.path} and {new.module.path} are unrelated: they have {shared} in common. "
            "Give two versions of the same code"
        )
    return findings


def diff_functions(old: Version, new: Version, names: Sequence[str], tolerance: float) -> Findings:
    findings: list[Finding] = []
    causes: dict[str, str] = {}
    for name in dict.fromkeys(names):
        if name not in old.module or name not in new.module:
            causes[name] = ONLY_OLD if name in old.module else ONLY_NEW
            continue
        causes[name] = _skip_reason(old, new, name)
        comparison = compare(old, new, name, tolerance)
        if not _are_related(comparison):
            causes[name] = OTHER_CODE
        elif not causes[name]:
            findings += _findings(comparison)
        old.forget(name)
        new.forget(name)
    skipped = [Unjudged(name, cause) for name, cause in causes.items() if cause]
    findings = [finding._replace(file=new.module.path) for finding in findings]
    return Findings(findings, len(causes) - len(skipped), skipped)


def _skip_reason(old: Version, new: Version, name: str) -> str:
    """One side without weights is a change worth telling, and so is a loop that stops ending."""
    before, after = skip_reason(old, name), skip_reason(new, name)
    if after == NEVER_RAN:
        return after
    return "" if before == NO_WEIGHTS != after else before


def _are_related(comparison: Comparison) -> bool:
    """Effects say what a function is for, and its weights survive most rewriting.

    Tests are alike in too many functions, and count only where one version has no effects.
    """

    def have_in_common(features: Callable[[Site], Hashable]) -> bool:
        old, new = (set(filter(None, map(features, sites))) for sites in comparison.sites)
        return len(old & new) >= max(1, _MIN_IN_COMMON * min(len(old), len(new)))

    def sides_with(features: Callable[[Site], Hashable]) -> int:
        return sum(any(map(features, sites)) for sites in comparison.sites)

    if any(map(have_in_common, (_effect, _result, _weights))):
        return True
    if sides_with(_effect) == 2 or sides_with(_result) == 2:
        return False
    return not sides_with(_effect) or sides_with(_test) < 2 or have_in_common(_test)


def _effect(site: Site) -> Hashable:
    return None if site.kind in (CHOICE, RETURN) or site.name == STACK else (site.kind, site.name)


def _result(site: Site) -> Hashable:
    """Too many functions return 0 for that to tell."""
    value = site.constants[0] if site.kind == RETURN and site.constants else None
    return None if value == "0" else value


def _weights(site: Site) -> Hashable:
    choice = site.choice
    return None if choice is None or choice.is_guess else tuple(sorted(choice.weights))


def _test(site: Site) -> Hashable:
    return site.fingerprint if site.kind == CHOICE else None


def _findings(comparison: Comparison) -> Iterator[Finding]:
    """Changes that begin at one place and go the same way are one finding."""
    groups: dict[Hashable, list[Change]] = defaultdict(list)
    explained: set[int] = set()
    for change in filter(_is_news, comparison.effect_changes()):
        groups[change.origin, change.after > change.before].append(change)
        explained.update(site.instruction for site in change.suspects)
    for change in filter(_is_news, comparison.choice_changes()):
        if explained.isdisjoint(site.instruction for site in change.suspects):
            groups[change.origin].append(change)
    return (_finding(comparison, costliest_first(changes)) for changes in groups.values())


def _is_news(change: Change) -> bool:
    """Work that was only moved is no news, and nor is one guess in place of another."""
    if change.was_guess:
        return not all(choice_of(site).is_guess for site in change.suspects)
    return bool(change.suspects) or not change.site.is_movable


def _finding(comparison: Comparison, changes: list[Change]) -> Finding:
    first, new = changes[0], comparison.new
    effects = describe_changes(changes, new)
    suspects = sorted(first.suspects, key=lambda site: -site.runs)
    unweighted = [site for site in suspects if choice_of(site).is_guess and site.runs]
    code = "hotter" if first.after > first.before else "colder"
    if unweighted:
        code = "weights-dropped"
        advice = f"Restore the weights of {describe_choices(unweighted, new)}"
    elif suspects:
        advice = f"Check the weights of {describe_choices(suspects, new)}"
    else:
        advice = "Check the branches that led to it, since some are gone"
    return make_finding(comparison, code, changes, first.site, f"{effects}. {advice}")
