"""The profiles on calls: how often one ran, and which targets an indirect one had."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from blockfreq.audit.compare.changes import Comparison
from blockfreq.audit.compare.effects import FunctionEffects
from blockfreq.audit.compare.messages import describe_callee
from blockfreq.audit.compare.sites import CALL, Site
from blockfreq.audit.finding import Finding
from blockfreq.ir.body import Metadata
from blockfreq.ir.module import Function
from blockfreq.numeric.digits import U64_MAX
from blockfreq.predict.metadata import parse_branch_weights
from blockfreq.profile.cursor import name_hash
from blockfreq.profile.names import static_names
from blockfreq.source.locations import nearest_location, own_location
from blockfreq.support.formatting import format_amount

_INDIRECT_CALL_TARGETS = 0  # the kind of a value profile
_ALREADY_PROMOTED = U64_MAX  # in place of a target's count
_NOISE_CALLS = 2


class _Targets(NamedTuple):
    """A function's calls per entry."""

    runs: dict[int, float]  # by the target's hash: direct calls, and those of value profiles
    sites: dict[int, Site]  # likewise: one of the calls
    profiled: set[int]  # the hashes in value profiles
    unprofiled: list[Site]  # indirect calls without a value profile


def call_profile_findings(
    comparison: Comparison, tolerance: float, subject: str
) -> Iterator[Finding]:
    """Yield the calls whose counts or targets have changed. `subject` begins each message."""
    yield from _count_findings(comparison, tolerance, subject)
    yield from _target_findings(comparison, subject)


def _count_findings(comparison: Comparison, tolerance: float, subject: str) -> Iterator[Finding]:
    """Yield the calls whose counts were lost or changed.

    The counts of a call's copies keep their sum, unless they are scaled with the entry count.
    """
    old, new = comparison.old, comparison.new
    scale = (new.entry_count or 0) / old.entry_count if old.entry_count else 1.0
    for match in comparison.matches:
        if match.kind != CALL or not (0 < len(match.old) <= len(match.new) and match.old[0].prof):
            continue
        was, now = ([_call_count(site.prof) for site in side] for side in (match.old, match.new))
        if None in was or any(site.is_in_callee for site in match.old + match.new):
            continue
        before, after = sum(filter(None, was)), sum(filter(None, now))
        if all(
            abs(after - expected) > max(tolerance * expected, _NOISE_CALLS)
            for expected in (before, before * scale)
        ):
            callee = (
                describe_callee(match.new[0].name) if match.new[0].name else "an unknown target"
            )
            result = "none" if set(now) == {None} else f"{after:,}"
            message = (
                f"{subject} changes the count of the call to {callee} from {before:,} to {result}. "
                "The counts of a call's copies should add up to the original's."
            )
            finding = _finding(new, match.new[0], "call-count-wrong", message, abs(after - before))
            entries = old.entry_count or 1
            yield finding._replace(before=before / entries, after=after / entries)


def _target_findings(comparison: Comparison, subject: str) -> Iterator[Finding]:
    """Yield a finding if the targets of indirect calls no longer run as often as they did.

    A target is called as often as its value profile said, also once it is called directly.
    """
    old, new = comparison.old, comparison.new
    was, now = (set(filter(_value_profile, {s.prof for s in side.sites})) for side in (old, new))
    if not was or was == now or any(site.is_in_callee for site in comparison.sites[0]):
        return
    before, after = _targets(old), _targets(new)
    # Calls that had no value profile may have gone to any target, and be promoted now.
    slack = sum(site.runs for site in before.unprofiled)
    is_dropped = len(after.unprofiled) > len(before.unprofiled)
    wrong = []
    for target in sorted(before.profiled):
        runs, expected = after.runs.get(target, 0.0), before.runs[target]
        excess = comparison.excess(runs, runs, (expected, expected + slack))
        if excess and math.isfinite(excess) and (target in after.sites or is_dropped):
            wrong.append((excess, target))
    if wrong:
        excess, target = max(wrong, key=lambda pair: (round(pair[0], 9), before.runs[pair[1]]))
        site = after.sites.get(target) or max(after.unprofiled, key=lambda site: site.runs)
        name = _names_by_hash(old).get(target)
        callee = f"the one with hash {target}" if name is None else describe_callee(name)
        figures = before.runs[target], after.runs.get(target, 0.0)
        message = (
            f"{subject} changes the targets of an indirect call: {callee} goes from "
            f"{format_amount(figures[0])} to {format_amount(figures[1])} calls per entry. "
            "The value profile should be kept, or become the weights of the direct calls."
        )
        finding = _finding(
            new, site, "call-targets-wrong", message, excess * (old.entry_count or 1)
        )
        yield finding._replace(before=figures[0], after=figures[1])


def _targets(effects: FunctionEffects) -> _Targets:
    found = _Targets(defaultdict(float), {}, set(), [])
    module = effects.function.module
    assert module is not None
    for site in effects.sites:
        if site.kind != CALL:
            continue
        if site.name in module.symbols:
            shares = dict.fromkeys(_profile_hashes(module.symbols[site.name]), 1.0)
        elif shares := _value_profile(site.prof):
            found.profiled.update(shares)
        elif not site.name:
            found.unprofiled.append(site)
        for target, share in shares.items():
            found.runs[target] += site.runs * share
            found.sites[target] = site
    return found


def _call_count(prof: Metadata | None) -> int | None:
    found = parse_branch_weights(prof)
    return found.weights[0] if found is not None and len(found.weights) == 1 else None


def _value_profile(prof: Metadata | None) -> dict[int, float]:
    """Return each target's share of the calls, by its hash, or nothing for another `!prof`."""
    if not prof or prof[:2] != ("VP", _INDIRECT_CALL_TARGETS):
        return {}
    total, *pairs = [item & U64_MAX for item in prof[2:] if isinstance(item, int)] or [0]
    counts = zip(pairs[::2], pairs[1::2], strict=False)
    return {target: n / total for target, n in counts if total and n != _ALREADY_PROMOTED}


def _profile_hashes(function: Function) -> list[int]:
    """Return the keys by which value profiles can name a function, also before ThinLTO's suffix."""
    recorded = function.read_metadata("PGOFuncName")
    if recorded and isinstance(recorded[0], str):
        return [name_hash(recorded[0])]
    assert function.module is not None
    static_name, _ = static_names(function.module.source_filename, function.name)
    name = static_name if function.is_local else function.name
    return [name_hash(name), name_hash(name.partition(".llvm.")[0])]


def _names_by_hash(effects: FunctionEffects) -> dict[int, str]:
    module = effects.function.module
    assert module is not None
    return {key: f.name for f in module.symbols.values() for key in _profile_hashes(f)}


def _finding(new: FunctionEffects, site: Site, code: str, message: str, cost: float) -> Finding:
    location = own_location(nearest_location(new.function, new.body, site.instruction))
    return Finding(code, new.function.name, new.body.label(site.block), location, message, cost)
