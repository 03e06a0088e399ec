"""An audit's findings as a compiler's diagnostics."""

from __future__ import annotations

from collections import defaultdict

from blockfreq.audit.finding import Finding, Findings, Unjudged
from blockfreq.ir.demangle import name_with_clone
from blockfreq.report.excerpt import excerpt_at, excerpt_lines
from blockfreq.report.ledger import group_lines, ledger_lines
from blockfreq.report.terminal import DIM, YELLOW, Style
from blockfreq.source.files import SourceFiles
from blockfreq.support.formatting import format_amount, format_names, plural, printable

_MAX_NAMES = 3  # of the functions that share a cause for not being judged


def render(findings: Findings, style: Style) -> bytes:
    lines = diagnostic_lines(findings, style)
    lines += group_lines(findings, style)
    if findings.ledger is not None:
        lines += ledger_lines(findings.ledger, style)
    lines += wrap_lines(_summary_lines(findings), style)
    return "".join(f"{line}\n" for line in lines).encode()


def diagnostic_lines(findings: Findings, style: Style) -> list[str]:
    files = SourceFiles()
    return [line for finding in findings for line in _diagnostic(finding, style, files)]


def wrap_lines(lines: list[str], style: Style, ink: str = "") -> list[str]:
    return [part for line in lines for part in style.wrap(printable(line), ink, "    ")]


def function_name(symbol: str) -> str:
    name = name_with_clone(symbol)
    return f"@{symbol}" if name == symbol and not symbol.endswith(".ll") else name


def _diagnostic(finding: Finding, style: Style, files: SourceFiles) -> list[str]:
    """The first line is in the form that editors and CI logs know from compilers."""
    source = _source_lines(finding, style, files)
    block = "" if finding.block is None or source else f", block %{finding.block}"
    cost = format_amount(finding.cost)
    first, *rest = wrap_lines(
        [f"{finding.place}: warning: {finding.message} [{finding.code}]"], style
    )
    where = f"    in {function_name(finding.function)}{block}; executions affected: {cost}"
    if finding.measured is not None:
        unit = "entries" if finding.code == "entry-count-wrong" else "per entry"
        where += f"; the run measured {format_amount(finding.measured)} {unit}"
    first = first.replace("warning:", style.paint("warning:", YELLOW), 1)
    case = [] if finding.reproducer is None else [f"    reproducer: {finding.reproducer}"]
    notes = [where, *case] if finding.function else []
    return [first, *rest, *source, *wrap_lines(notes, style, DIM)]


def _source_lines(finding: Finding, style: Style, files: SourceFiles) -> list[str]:
    """Return the finding's source line and a caret, unless that file is gone or has changed."""
    at, excerpt = finding.location, finding.excerpt
    if at is None or not at.line:
        return []
    if excerpt is None:
        file = files.read(at, finding.file or "")
        if file.note or at.line > len(file.lines):
            return []
        excerpt = excerpt_at(file.lines[at.line - 1], at.column)
    return excerpt_lines(at.line, excerpt, style)


def _summary_lines(findings: Findings) -> list[str]:
    first, *causes = coverage_lines(findings.judged, findings.not_judged)
    return [f"{count_findings(findings)}; {first}", *causes]


def count_findings(findings: Findings) -> str:
    noun = "new finding" if findings.known else "finding"
    found = plural(len(findings), noun) if findings else f"no {noun}s"
    left_out = {
        "more hidden": findings.hidden,
        "in the baseline": len(findings.known),
        "accepted": len(findings.accepted),
    }
    if others := [f"{count:,} {state}" for state, count in left_out.items() if count]:
        found += f" ({', '.join(others)})"
    return found


def coverage_lines(judged: int, not_judged: list[Unjudged]) -> list[str]:
    line = f"{plural(judged, 'function')} judged"
    if not not_judged:
        return [line]
    lines = [f"{line}, {len(not_judged):,} not judged"]
    names_by_cause = defaultdict(list)
    for function, cause in not_judged:
        names_by_cause[cause].append(function_name(function))
    for cause, names in names_by_cause.items():
        lines.append(f"    {cause}: {format_names(names, _MAX_NAMES)}")
    return lines
