"""From all that an audit has found to what should fail a build."""

from __future__ import annotations

from collections.abc import Collection
from copy import copy

from blockfreq.audit.codes import JOB_CODES
from blockfreq.audit.finding import Finding, Findings
from blockfreq.audit.gate.baseline import Entry, find_known
from blockfreq.support.formatting import format_share, plural


def apply_gate(
    findings: Findings,
    baseline: list[Entry],
    min_judged: float,
    ignore: Collection[str],
    min_cost: float,
) -> Findings:
    """Return a copy with the findings that fail, and with the others in `known` and `hidden`.

    A finding about the whole job says that the audit was blind, so only `ignore` can hide it.
    """
    found = [*findings, *_too_few_judged(findings, min_judged)]
    known = find_known(found, [entry for entry in baseline if entry.kind[0] not in JOB_CODES])
    failing = copy(findings)
    failing.known = [*findings.known, *(found[index] for index in sorted(known))]
    failing[:] = (
        finding
        for index, finding in enumerate(found)
        if index not in known
        and finding.code not in ignore
        and (finding.cost >= min_cost or finding.code in JOB_CODES)
    )
    failing.hidden += len(found) - len(known) - len(failing)
    return failing


def _too_few_judged(findings: Findings, min_judged: float) -> list[Finding]:
    total = findings.judged + len(findings.not_judged)
    share = findings.judged / total if total else 0.0
    if share >= min_judged:
        return []
    noun = "hint" if findings.audit == "hints" else "function"
    message = (
        f"Only {findings.judged:,} of {plural(total, noun)} could be judged, which is "
        f"{format_share(share)}, and the gate asks for {format_share(min_judged)}. Give a profile "
        "that fits this code, from a workload that runs more of it."
    )
    return [Finding("too-few-judged", "", None, None, message, 0.0)]
