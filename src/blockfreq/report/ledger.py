"""`blame`'s ledger, and its findings by cause, as text and as JSON."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from blockfreq.audit.finding import Finding
from blockfreq.audit.ledger.rows import BUG, CONTEXT, GUESS, INHERITED, Ledger, WrongBlock
from blockfreq.ir.demangle import demangle
from blockfreq.report.json import finite
from blockfreq.report.terminal import DIM, Style, align
from blockfreq.support.formatting import format_amount, plural, printable

_MIN_SHOWN_ERROR = 0.0005  # what rounds to 0.0% shares one row
_MAX_SHOWN_BLOCKS = 3
CAUSES = {
    BUG: "bug",
    GUESS: "guess on a new branch",
    CONTEXT: "context lost in inlining",
    INHERITED: "moves earlier error",
}


def ledger_lines(ledger: Ledger, style: Style) -> list[str]:
    """Return a row for each pass that matters, with its worst blocks below it."""
    lines = style.wrap(
        f"After the pipeline, believed block counts are {ledger.error:.1%} wrong "
        f"({plural(ledger.builds, 'snapshot')} built and run). Each pass added:"
    )
    shown = [row for row in ledger.passes if abs(row.error) >= _MIN_SHOWN_ERROR or not row.causes]
    for row in shown:
        causes = sorted(row.causes.items(), key=lambda pair: -abs(pair[1]))
        parts = [f"{CAUSES[c]} {part:+.1%}" for c, part in causes if abs(part) >= _MIN_SHOWN_ERROR]
        about = f"  ({', '.join(parts)})" if parts else ""
        lines.append(f"{row.error:+8.1%}  {printable(row.pass_name)}{style.paint(about, DIM)}")
        blocks = row.blocks[:_MAX_SHOWN_BLOCKS] if row.error > 0 else []
        lines += (style.clip(printable(f"{'':12}{_describe(block)}")) for block in blocks)
    if rest := [row.error for row in ledger.passes if row not in shown]:
        lines.append(f"{sum(rest):+8.1%}  {plural(len(rest), 'smaller pass', 'es')}")
    return [*lines, ""]


def ledger_fields(ledger: Ledger) -> dict[str, object]:
    """Return the keys that a run adds to the JSON report."""
    passes = [
        {
            "pass": row.pass_name,
            "error": finite(row.error),
            "causes": {cause: finite(part) for cause, part in row.causes.items()},
            "blocks": [
                block._asdict() | {"location": block.location and str(block.location)}
                for block in row.blocks
            ],
        }
        for row in ledger.passes
    ]
    return {"error": finite(ledger.error), "noise": ledger.noise, "passes": passes}


def group_lines(findings: Sequence[Finding], style: Style) -> list[str]:
    """Return a table of the findings by pass and cause, or nothing if it would only repeat them."""
    groups = defaultdict(list)
    for finding in findings:
        if finding.group is not None:
            groups[finding.group].append(finding)
    if len(findings) < 2 or not groups:
        return []
    rows = [
        (printable(group), f"{len(members):,}", format_amount(cost), printable(case or ""))
        for group, members in groups.items()
        for cost in [sum(finding.cost for finding in members)]
        for case in [members[0].reproducer]
    ]
    titles = "cause", "findings", "executions", "reproducer"
    return ["", *align([titles, *rows], "<>><", style), ""]


def _describe(block: WrongBlock) -> str:
    place = "" if block.location is None else f"{block.location}: "
    return (
        f"{place}believed {format_amount(block.believed)}, ran {block.measured:,} "
        f"({demangle(block.function, parameters=False)}, %{block.block}; {block.cause})"
    )
