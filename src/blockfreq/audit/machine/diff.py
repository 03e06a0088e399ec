"""What runs more or less often per entry in one version of some machine code than in another.

Block numbers and registers change from pass to pass, and from build to build. So branches are
compared only where a function has the very same graph in both. Elsewhere we compare how often each
callee is called, which also works between machine code and the IR that it came from.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from typing import Final, TypeAlias

from blockfreq.analysis.selection import matching_patterns, require_matches, select_functions
from blockfreq.analysis.views import Analysis
from blockfreq.audit.compare.diff import ONLY_NEW, ONLY_OLD
from blockfreq.audit.compare.versions import Version
from blockfreq.audit.finding import Finding, Findings, Unjudged
from blockfreq.source.locations import nearest_location, own_location
from blockfreq.support.errors import InvalidValueError
from blockfreq.support.formatting import format_amount, format_probability

CallRuns: TypeAlias = dict[str, dict[int, float]]  # runs per entry, by callee and by direct call

_NOTHING_TO_MATCH: Final = "has another graph, and no call to go by"
_CONDITIONAL_TAIL_CALL: Final = re.compile(r"TCRETURN\w+cc |TAILJMP\w+_CC |j(?!mp)\w+ ")  # x86's
_NOISE: Final = 1e-6  # runs per entry; an edge of probability 0 still gets 2**-31


def diff_machine_code(
    old: Version, new: Version, patterns: Sequence[str], tolerance: float
) -> Findings:
    """Compare two modules, of which at least one is machine code."""
    chosen = [f.name for each in (new, old) for f in select_functions(each.module, patterns)]
    require_matches(patterns, {p for name in chosen for p in matching_patterns(name, patterns)})
    shared = {name for name in chosen if name in old.module and name in new.module}
    if not shared and not patterns:
        raise InvalidValueError(
            f"{old.module.path} and {new.module.path} are unrelated: they have no function in "
            "common. Give two versions of the same code, with their symbols"
        )
    findings: list[Finding] = []
    skipped = []
    for name in dict.fromkeys(chosen):
        if name not in shared:
            skipped.append(Unjudged(name, ONLY_OLD if name in old.module else ONLY_NEW))
            continue
        changes = _diff_function(old.analysis(name), new.analysis(name), tolerance)
        if changes is None:
            skipped.append(Unjudged(name, _NOTHING_TO_MATCH))
        findings += changes or []
        old.forget(name)
        new.forget(name)
    return Findings(findings, len(set(chosen)) - len(skipped), skipped)


def _diff_function(old: Analysis, new: Analysis, tolerance: float) -> list[Finding] | None:
    """Return what has changed, or None if nothing can be compared."""
    was, now = _edges(old), _edges(new)
    before, after = call_runs(old), call_runs(new)
    if was.keys() == now.keys() and before.keys() == after.keys():
        return list(_changed_branches(old, new, was, tolerance))
    if before.keys().isdisjoint(after):
        has_branch = any(len(block.edges) > 1 for each in (old, new) for block in each)
        return None if has_branch else []
    return [
        _change(new, call, f"The call to @{callee}", runs, "Check the branches that lead to it")
        for callee, call, runs in changed_calls(before, after, tolerance)
    ]


def call_runs(analysis: Analysis) -> CallRuns:
    """Return nothing for a function with a conditional tail call, which has no edge to count."""
    graph = analysis.graph
    calls: CallRuns = {}
    for block, freq in enumerate(analysis.frequencies.freq):
        for call in graph.instructions(block):
            if callee := graph.callee(call):
                if _CONDITIONAL_TAIL_CALL.match(graph.text(call) or ""):
                    return {}
                calls.setdefault(callee, {})[call] = freq
    return calls


def changed_calls(
    before: CallRuns, after: CallRuns, tolerance: float
) -> Iterator[tuple[str, int, tuple[float, float]]]:
    """Yield each callee whose runs differ, with its hottest call and its runs before and after."""
    for callee, calls in after.items():
        if callee in before:
            runs = sum(before[callee].values()), sum(calls.values())
            if _differ(*runs, tolerance):
                yield callee, max(calls, key=calls.__getitem__), runs


def finding_in(
    new: Analysis, instruction: int, code: str, message: str, runs: tuple[float, float]
) -> Finding:
    """Return a finding about an instruction whose runs per entry went from one value to another."""
    graph, module = new.graph, new.function.module
    before, after = runs
    change = abs(after - before) if math.isfinite(after - before) else min(runs)
    return Finding(
        code,
        new.name,
        graph.label(graph.block_of(instruction)),
        own_location(nearest_location(new.function, graph, instruction)),
        message,
        change * (new.entry_count or 1),
        file=None if module is None else module.path,
        line=graph.line(instruction),
        before=before,
        after=after,
    )


def _edges(analysis: Analysis) -> dict[tuple[str, str], int]:
    graph, cfg = analysis.graph, analysis.graph.cfg
    return {
        (graph.label(block), graph.label(cfg.target[edge])): edge
        for block in range(cfg.block_count)
        for edge in cfg.out_edges(block)
    }


def _changed_branches(
    old: Analysis, new: Analysis, was: dict[tuple[str, str], int], tolerance: float
) -> Iterator[Finding]:
    """Yield a finding for each branch whose probabilities have changed.

    A branch is told by the edge that has lost or gained most, and not what follows from it.
    """
    graph, cfg = new.graph, new.graph.cfg
    for block in range(cfg.block_count):
        label, edges = graph.label(block), cfg.out_edges(block)
        changes = []
        for edge in edges if graph.size(block) else ():
            target = graph.label(cfg.target[edge])
            shares = old.shares[was[label, target]], new.shares[edge]
            if _differ(*shares, tolerance):
                changes.append((abs(shares[1] - shares[0]) / max(shares), target, *shares))
        if changes:
            _, target, share_before, share_after = max(changes)
            before = old[label].frequency * share_before
            after = new.frequencies.freq[block] * share_after
            remedy = (
                f"Its probability was {format_probability(share_before)}, "
                f"and is {format_probability(share_after)}"
            )
            if max(before, after) > _NOISE and before != after:
                subject = f"The edge from %{label} to %{target}"
                yield _change(new, graph.instructions(block)[-1], subject, (before, after), remedy)


def _differ(before: float, after: float, tolerance: float) -> bool:
    return not math.isclose(before, after, rel_tol=tolerance, abs_tol=_NOISE)


def _change(
    new: Analysis, instruction: int, subject: str, runs: tuple[float, float], remedy: str
) -> Finding:
    before, after = map(format_amount, runs)
    message = f"{subject} goes from {before} to {after} runs per entry. {remedy}."
    return finding_in(new, instruction, "hotter" if runs[1] > runs[0] else "colder", message, runs)
