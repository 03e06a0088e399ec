"""An audit's findings as JSON."""

from __future__ import annotations

from blockfreq.audit.finding import Finding, Findings, Unjudged
from blockfreq.audit.gate.anchors import anchor_of, fingerprints
from blockfreq.ir.debug import location_text
from blockfreq.report.json import dump_json, finite
from blockfreq.report.ledger import ledger_fields
from blockfreq.report.terminal import Style
from blockfreq.source.files import SourceFiles


def render(findings: Findings, style: Style) -> bytes:
    return dump_json(**report_fields(findings))


def report_fields(findings: Findings) -> dict[str, object]:
    """Return all that a report needs to serve as a baseline."""
    listed, files = [*findings, *findings.known], SourceFiles()
    anchors = [anchor_of(finding, files) for finding in listed]
    rows = [
        {**finding_fields(finding), "fingerprint": name, "anchor": anchor._asdict()}
        for finding, name, anchor in zip(
            listed, fingerprints(listed, anchors), anchors, strict=True
        )
    ]
    return {
        "command": findings.audit,
        "findings": rows[: len(findings)],
        "known": rows[len(findings) :],
        "summary": summary_fields(findings),
        **({} if findings.ledger is None else ledger_fields(findings.ledger)),
    }


def finding_fields(finding: Finding) -> dict[str, object]:
    fields: dict[str, object] = {
        "code": finding.code,
        "function": finding.function,
        "block": finding.block,
        "location": location_text(finding.location),
        "message": finding.message,
        "cost": finite(finding.cost),
        "pass": finding.pass_name,
        "file": finding.file,
    }
    if finding.after is not None:
        before = None if finding.before is None else finite(finding.before)
        fields |= {"before": before, "after": finite(finding.after)}
    if finding.measured is not None:
        fields["measured"] = finite(finding.measured)
    if finding.group is not None:
        fields["group"] = finding.group
    if finding.reproducer is not None:
        fields["reproducer"] = finding.reproducer
    return fields


def summary_fields(findings: Findings) -> dict[str, object]:
    coverage = coverage_fields(findings.judged, findings.not_judged)
    return {
        "findings": len(findings),
        "hidden": findings.hidden,
        "known": len(findings.known),
        "accepted": len(findings.accepted),
        **coverage,
    }


def coverage_fields(judged: int, not_judged: list[Unjudged]) -> dict[str, object]:
    return {
        "judged": judged,
        "not_judged": len(not_judged),
        "not_judged_functions": [function._asdict() for function in not_judged],
    }
