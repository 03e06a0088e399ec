"""An audit's findings as SARIF 2.1.0."""

from __future__ import annotations

import json
import os
from urllib.parse import quote

from blockfreq.audit.codes import CODES
from blockfreq.audit.finding import Finding, Findings
from blockfreq.report.findings_json import finding_fields, summary_fields
from blockfreq.report.terminal import Style
from blockfreq.support.formatting import printable
from blockfreq.support.version import VERSION


def render(findings: Findings, style: Style) -> bytes:
    return json.dumps(_sarif(findings), indent=1, allow_nan=False).encode() + b"\n"


def _sarif(findings: Findings) -> dict[str, object]:
    codes = sorted({finding.code for finding in findings})
    rules = [{"id": code, "shortDescription": {"text": CODES[code]}} for code in codes]
    results = [
        {
            "ruleId": finding.code,
            "ruleIndex": codes.index(finding.code),
            "level": "warning",
            "message": {"text": _sarif_text(finding.message)},
            "locations": [_sarif_location(finding)],
            "properties": {
                key: value
                for key, value in finding_fields(finding).items()
                if key in ("block", "cost", "pass", "before", "after") and value is not None
            },
        }
        for finding in findings
    ]
    run = {
        "tool": {"driver": {"name": "blockfreq", "version": VERSION, "rules": rules}},
        "results": results,
        "properties": summary_fields(findings),
    }
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }


def _sarif_text(message: str) -> str:
    """Viewers read `[text](target)` in a message as a link, and users' names must stay text."""
    return printable(message).replace("](", "\\](")


def _sarif_location(finding: Finding) -> dict[str, object]:
    location: dict[str, object] = {
        "logicalLocations": [{"name": printable(finding.function), "kind": "function"}]
    }
    source = finding.location
    path, line = (finding.file, finding.line) if source is None else (source.file, source.line)
    if path is not None:
        uri = ("file://" if os.path.isabs(path) else "") + quote(os.fsencode(path))
        physical: dict[str, object] = {"artifactLocation": {"uri": uri}}
        if line:
            column = {"startColumn": source.column} if source is not None and source.column else {}
            physical["region"] = {"startLine": line, **column}
        location["physicalLocation"] = physical
    return location
