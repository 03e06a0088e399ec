"""Saying what changed: the parts of a finding that `diff` and `blame` share."""

from __future__ import annotations

import math
from collections.abc import Sequence

from blockfreq.audit.compare.changes import Change, Comparison
from blockfreq.audit.compare.effects import FunctionEffects
from blockfreq.audit.compare.sites import BRANCH, CALL, DIVISION, LOAD, STORE, Site, branch_of
from blockfreq.audit.finding import Finding
from blockfreq.ir.debug import Location
from blockfreq.ir.demangle import short_name
from blockfreq.ir.instructions import OPCODE_NAMES
from blockfreq.source.locations import nearest_location, own_location
from blockfreq.support.formatting import format_amount

_MAX_EFFECTS = 3
_MAX_WEIGHTS = 6


def make_finding(
    comparison: Comparison, code: str, changes: Sequence[Change], at: Site, message: str
) -> Finding:
    """Return a finding at the new version's site `at`. `changes` has the costliest first."""
    new, first = comparison.new, changes[0]
    entries = comparison.old.entry_count or new.entry_count or 1
    excess = first.excess if math.isfinite(first.excess) else first.before
    places = (_with_line(site.location) for site in (at, first.site))
    return Finding(
        code,
        new.function.name,
        new.body.label(at.block),
        next(filter(None, places), None)
        or nearest_location(new.function, new.body, new.body.terminator(at.block)),
        f"{message[0].upper()}{message[1:]}.",
        cost=excess * entries,
        before=first.before,
        after=first.after,
    )


def costliest_first(changes: Sequence[Change]) -> list[Change]:
    """Sort by cost. Of two that cost the same, as a branch's arms do, the hotter is first."""
    return sorted(changes, key=lambda change: (-float(f"{change.excess:.6g}"), -change.before))


def describe_changes(changes: Sequence[Change], new: FunctionEffects) -> str:
    first, *others = changes
    text = f"{_subject(first, new)} goes from {_number(first.before)} to {_number(first.after)}"
    text += " runs per entry"
    low, high = first.allowed
    if not math.isclose(low, high) and math.isfinite(high) and first.site.kind != LOAD:
        text += f" (a merged one must run between {_number(low)} and {_number(high)} times)"
    # Two stores on one line may change alike, and would read as a stutter.
    clauses = list(dict.fromkeys(_clause(change, new) for change in changes))[1:_MAX_EFFECTS]
    text += "".join(f", {clause}" for clause in clauses)
    unnamed = len(others) - len(clauses)
    return text + (f", and {unnamed:,} more with them" if unnamed > 0 else "")


def _clause(change: Change, new: FunctionEffects) -> str:
    return f"{_subject(change, new)} from {_number(change.before)} to {_number(change.after)}"


def describe_branches(sites: Sequence[Site], new: FunctionEffects) -> str:
    """Return a phrase such as "the branch in %loop (2:1) and 2 more"."""
    site, branch = sites[0], branch_of(sites[0])
    text = f"the {_opcode(site, new)} in %{new.body.label(site.block)}"
    if not branch.is_guess and len(branch.weights) <= _MAX_WEIGHTS:
        text += f" ({':'.join(f'{weight:.0f}' for weight in branch.weights)})"
    return text + (f" and {len(sites) - 1:,} more" if len(sites) > 1 else "")


def describe_callee(symbol: str) -> str:
    name = short_name(symbol)
    return f"@{symbol}" if name == symbol else name


def describe_place(site: Site, new: FunctionEffects) -> str:
    """Return a phrase such as "the branch at line 9", or one that names the block."""
    location = _with_line(site.location)
    if location is None:
        return describe_branches([site], new)
    return f"the {_opcode(site, new)} at line {location.line}"


def missing_weights_code(unweighted: Sequence[Site]) -> str:
    """Return the code for branches without weights, which a pass may have left so on purpose."""
    is_deliberate = all(branch_of(site).is_unknown for site in unweighted)
    return "unknown-marker" if is_deliberate else "weights-dropped"


def _subject(change: Change, new: FunctionEffects) -> str:
    site = change.site
    if site.kind == BRANCH:
        return _edge(site, change.outcome, new)
    if site.kind == CALL:
        text = f"the call to {describe_callee(site.name)}" if site.name else "the indirect call"
    elif site.kind == STORE:
        text = f"the store to {site.name}" if site.name else "the store"
    elif site.kind == LOAD:
        text = f"the load from {site.name}" if site.name else "the load"
    elif site.kind == DIVISION:
        text = "the division"
    else:
        values = {copy.constants for copy in change.copies}
        value = site.constants[0] if len(values) == 1 and site.constants else None
        if value is not None:
            return f"returning {value}"
        return f"the return by way of %{new.body.label(site.block)}"
    location = _with_line(site.location)
    text += "" if location is None else f" at line {location.line}"
    return text + (f" (over {len(change.copies):,} copies)" if len(change.copies) > 1 else "")


def _edge(site: Site, outcome: object, new: FunctionEffects) -> str:
    branch = branch_of(site)
    slot = next((slot for slot, each in enumerate(branch.shares) if each == outcome), 0)
    label = new.body.label(site.block)
    if branch.is_select:
        return f"the {'false' if slot else 'true'} arm of the select in %{label}"
    target = new.cfg.target[new.cfg.first_edge[site.block] + slot]
    return f"the edge from %{label} to %{new.body.label(target)}"


def _opcode(site: Site, new: FunctionEffects) -> str:
    name = OPCODE_NAMES[new.body.opcode[site.instruction]]
    return "branch" if name == "br" else name


def _with_line(location: Location | None) -> Location | None:
    location = own_location(location)
    return location if location is not None and location.line else None


def _number(value: float) -> str:
    return "infinitely many" if math.isinf(value) else format_amount(value)
