"""The comment by which a user accepts the findings on one line."""

from __future__ import annotations

import re
from typing import TypeVar

from blockfreq.audit.finding import Finding, Findings
from blockfreq.audit.gate.anchors import source_lines
from blockfreq.ir.debug import Location
from blockfreq.source.files import SourceFiles
from blockfreq.source.tokens import TokenFile

F = TypeVar("F", bound=Findings)

_MARK = re.compile(r"\bblockfreq:\s*accept\b")


def finish_audit(findings: F, audit: str) -> F:
    """Return the findings, marked as those of `audit`, with the accepted ones set aside."""
    findings.audit = audit
    files = SourceFiles()
    kept: list[Finding] = []
    for finding in findings:
        (findings.accepted if is_accepted(finding, files) else kept).append(finding)
    findings[:] = kept
    return findings


def is_accepted(finding: Finding, files: SourceFiles) -> bool:
    """Tell whether the line that a finding names, in the source or else in the IR, is marked."""
    at = finding.location
    if at is None:
        if finding.file is None or finding.line is None:
            return False
        at = Location(finding.file, "", finding.line, 0, 0, None, None)
    lines = source_lines(finding._replace(location=at), files)
    line = lines[at.line - 1] if lines else ""
    marks = len(_MARK.findall(line))
    tokens = TokenFile(at.file, [line]).tokens if marks else ()
    return marks > sum(len(_MARK.findall(token.text)) for token in tokens)  # those are in strings
