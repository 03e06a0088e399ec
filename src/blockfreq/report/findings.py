"""An audit's findings as compiler diagnostics, as JSON, and as SARIF 2.1.0."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from urllib.parse import quote

from blockfreq.audit.codes import CODES
from blockfreq.audit.finding import Finding, Findings, Unjudged
from blockfreq.ir.demangle import demangle
from blockfreq.report.json import dump_json, finite
from blockfreq.report.terminal import DIM, PLAIN, YELLOW, Style
from blockfreq.support.formatting import plural, printable
from blockfreq.support.version import VERSION

FORMATS = ("text", "json", "sarif")

_MAX_NAMES = 3  # of the functions that share a cause for not being judged


def render_findings(
    findings: Findings, format: str, hidden: int = 0, style: Style = PLAIN
) -> bytes:
    """`hidden` is how many more findings the user's thresholds left out."""
    if format == "json":
        return dump_json(findings=list(map(_fields, findings)), summary=_summary(findings, hidden))
    if format == "sarif":
        return json.dumps(_sarif(findings, hidden), indent=1, allow_nan=False).encode() + b"\n"
    lines = [line for finding in findings for line in _diagnostic(finding, style)]
    lines += wrap_lines(_summary_lines(findings, hidden), style)
    return "".join(f"{line}\n" for line in lines).encode()


def wrap_lines(lines: list[str], style: Style, ink: str = "") -> list[str]:
    return [part for line in lines for part in style.wrap(printable(line), ink, "    ")]


def _function_name(symbol: str) -> str:
    name = demangle(symbol, parameters=False)
    return f"@{symbol}" if name == symbol else name


def _diagnostic(finding: Finding, style: Style) -> list[str]:
    """The first line is in the form that editors and CI logs know from compilers."""
    block = "" if finding.block is None else f", block %{finding.block}"
    cost = f"{finding.cost:,.0f}" if 100 <= finding.cost < 1e15 else f"{finding.cost:.3g}"
    first, *rest = wrap_lines(
        [f"{finding.place}: warning: {finding.message} [{finding.code}]"], style
    )
    where = f"    in {_function_name(finding.function)}{block}; executions affected: {cost}"
    first = first.replace("warning:", style.paint("warning:", YELLOW), 1)
    case = [] if finding.reproducer is None else [f"    reproducer: {finding.reproducer}"]
    return [first, *rest, *wrap_lines([where, *case], style, DIM)]


def _summary_lines(findings: Findings, hidden: int) -> list[str]:
    found = plural(len(findings), "finding") if findings else "no findings"
    found += f" ({hidden:,} more hidden)" if hidden else ""
    first, *causes = coverage_lines(findings.judged, findings.not_judged)
    return [f"{found}; {first}", *causes]


def coverage_lines(judged: int, not_judged: list[Unjudged]) -> list[str]:
    line = f"{plural(judged, 'function')} judged"
    if not not_judged:
        return [line]
    lines = [f"{line}, {len(not_judged):,} not judged"]
    names_by_cause = defaultdict(list)
    for function, cause in not_judged:
        names_by_cause[cause].append(_function_name(function))
    for cause, names in names_by_cause.items():
        more = f" and {len(names) - _MAX_NAMES:,} more" if len(names) > _MAX_NAMES else ""
        lines.append(f"    {cause}: {', '.join(names[:_MAX_NAMES])}{more}")
    return lines


def _fields(finding: Finding) -> dict[str, object]:
    fields: dict[str, object] = {
        "code": finding.code,
        "function": finding.function,
        "block": finding.block,
        "location": None if finding.location is None else str(finding.location),
        "message": finding.message,
        "cost": finite(finding.cost),
        "pass": finding.pass_name,
        "file": finding.file,
    }
    if finding.before is not None and finding.after is not None:
        fields |= {"before": finite(finding.before), "after": finite(finding.after)}
    if finding.reproducer is not None:
        fields["reproducer"] = finding.reproducer
    return fields


def _summary(findings: Findings, hidden: int) -> dict[str, object]:
    coverage = coverage_fields(findings.judged, findings.not_judged)
    return {"findings": len(findings), "hidden": hidden, **coverage}


def coverage_fields(judged: int, not_judged: list[Unjudged]) -> dict[str, object]:
    return {
        "judged": judged,
        "not_judged": len(not_judged),
        "not_judged_functions": [function._asdict() for function in not_judged],
    }


def _sarif(findings: Findings, hidden: int) -> dict[str, object]:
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
                for key, value in _fields(finding).items()
                if key in ("block", "cost", "pass", "before", "after") and value is not None
            },
        }
        for finding in findings
    ]
    run = {
        "tool": {"driver": {"name": "blockfreq", "version": VERSION, "rules": rules}},
        "results": results,
        "properties": _summary(findings, hidden),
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
