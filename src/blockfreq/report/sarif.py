"""An audit's findings as SARIF 2.1.0."""

from __future__ import annotations

import json
import os
from urllib.parse import quote

from blockfreq.audit.codes import CODES
from blockfreq.audit.finding import Finding, Findings
from blockfreq.audit.gate.anchors import anchor_of, fingerprints, source_lines
from blockfreq.report.findings_json import finding_fields, summary_fields
from blockfreq.report.terminal import Style
from blockfreq.source.files import SourceFiles
from blockfreq.support.formatting import printable
from blockfreq.support.version import VERSION


def render(findings: Findings, style: Style) -> bytes:
    return json.dumps(_sarif(findings), indent=1, allow_nan=False).encode() + b"\n"


def _sarif(findings: Findings) -> dict[str, object]:
    codes = sorted({finding.code for finding in findings})
    rules = [{"id": code, "shortDescription": {"text": CODES[code]}} for code in codes]
    listed, files = [*findings, *findings.known], SourceFiles()
    names = fingerprints(listed, [anchor_of(finding, files) for finding in listed])
    results = [
        {
            "ruleId": finding.code,
            "ruleIndex": codes.index(finding.code),
            "level": "warning",
            "message": {"text": _sarif_text(finding.message)},
            "locations": [_sarif_location(finding, files)],
            "partialFingerprints": {"blockfreq/v1": name},
            "properties": {
                key: value
                for key, value in finding_fields(finding).items()
                if key in ("block", "cost", "pass", "before", "after") and value is not None
            },
        }
        for finding, name in zip(findings, names, strict=False)
    ]
    run = {
        "tool": {"driver": {"name": "blockfreq", "version": VERSION, "rules": rules}},
        "columnKind": "utf16CodeUnits",
        "results": results,
        "properties": summary_fields(findings),
    }
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }


def _sarif_text(message: str) -> str:
    """Return a message as plain text. Viewers read `[text](target)` as a link, `{0}` as a hole."""
    return printable(message).replace("](", "\\](").replace("{", "{{").replace("}", "}}")


def _sarif_location(finding: Finding, files: SourceFiles) -> dict[str, object]:
    location: dict[str, object] = {}
    if finding.function:
        location["logicalLocations"] = [{"name": printable(finding.function), "kind": "function"}]
    source = finding.location
    path, line = (finding.file, finding.line) if source is None else (source.file, source.line)
    if path is not None:
        uri = ("file://" if os.path.isabs(path) else "") + quote(path, errors="surrogateescape")
        physical: dict[str, object] = {"artifactLocation": {"uri": uri}}
        if line:
            region = physical["region"] = {"startLine": line}
            if source is not None and source.column:
                lines = source_lines(finding, files)
                text = lines[line - 1] if lines else ""
                region["startColumn"] = _utf16_column(text, source.column)
        location["physicalLocation"] = physical
    return location


def _utf16_column(line: str, column: int) -> int:
    """Convert a column that counts bytes, as compilers do. Past the line's end, assume ASCII."""
    # A byte that was not UTF-8 has been read as one replacement character.
    before = line.replace("\ufffd", "?").encode()[: column - 1]
    return column - len(before) + len(before.decode(errors="ignore").encode("utf-16-le")) // 2
