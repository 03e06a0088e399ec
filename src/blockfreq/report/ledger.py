"""`blame`'s ledger, and its findings by cause, as text and as JSON."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from blockfreq.audit.finding import Finding
from blockfreq.audit.ledger.rows import (
    BUG,
    CONTEXT,
    GUESS,
    INHERITED,
    OTHER,
    START,
    Ledger,
    WrongBlock,
)
from blockfreq.ir.demangle import name_with_clone
from blockfreq.report.json import finite
from blockfreq.report.terminal import DIM, Style, align
from blockfreq.support.formatting import format_amount, plural, printable

_MIN_SHOWN_ERROR = 0.0005  # what rounds to 0.0% shares one row
_MAX_SHOWN_BLOCKS = 3
_MAX_SHOWN_MOVERS = 2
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
    moving = defaultdict(list)  # those that did no harm of their own, by whose error they moved
    for row in shown:
        causes = _notable(row.causes)
        if causes.keys() == {INHERITED}:
            moving[_main_origin(row.origins)].append(row)
            continue
        parts = {describe_cause(c, row.pass_name, row.origins): n for c, n in causes.items()}
        lines.append(_row_line(row.error, row.pass_name, parts, style))
        blocks = row.blocks[:_MAX_SHOWN_BLOCKS] if row.error > 0 else []
        lines += (style.clip(printable(f"{'':12}{_describe(block)}")) for block in blocks)
    for origin, rows in moving.items():
        title = f"{_error_of(origin)}, moved by {plural(len(rows), 'sound pass', 'es')}"
        largest = list(_notable({row.pass_name: row.error for row in rows}).items())
        error = sum(row.error for row in rows)
        lines.append(_row_line(error, title, dict(largest[:_MAX_SHOWN_MOVERS]), style))
    if rest := [row.error for row in ledger.passes if row not in shown]:
        lines.append(f"{sum(rest):+8.1%}  {plural(len(rest), 'smaller pass', 'es')}")
    return [*lines, ""]


def describe_cause(cause: str, pass_name: str, origins: Mapping[str, float]) -> str:
    """Return the words for a cause in a pass's row, which name the maker of inherited error."""
    origin = _main_origin(origins)
    is_named = cause == INHERITED and origin != pass_name
    return f"moves {_error_of(origin)}" if is_named else CAUSES[cause]


def ledger_fields(ledger: Ledger) -> dict[str, object]:
    """Return the keys that a run adds to the JSON report."""
    passes = [
        {
            "pass": row.pass_name,
            "error": finite(row.error),
            "causes": {cause: finite(part) for cause, part in row.causes.items()},
            "origins": {name: finite(part) for name, part in row.origins.items()},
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


def _notable(errors: Mapping[str, float]) -> dict[str, float]:
    """Return the errors that do not round to nothing, the largest first."""
    ranked = sorted(errors.items(), key=lambda pair: -abs(pair[1]))
    return {name: error for name, error in ranked if abs(error) >= _MIN_SHOWN_ERROR}


def _main_origin(origins: Mapping[str, float]) -> str:
    return max(origins, key=lambda name: abs(origins[name]), default=OTHER)


def _error_of(origin: str) -> str:
    return "earlier error" if origin in (START, OTHER) else f"{printable(origin)}'s error"


def _row_line(error: float, title: str, parts: Mapping[str, float], style: Style) -> str:
    about = ", ".join(f"{name} {part:+.1%}" for name, part in parts.items())
    about = f"  ({printable(about)})" if about else ""
    return f"{error:+8.1%}  {printable(title)}{style.paint(about, DIM)}"


def _describe(block: WrongBlock) -> str:
    place = "" if block.location is None else f"{block.location}: "
    return (
        f"{place}believed {format_amount(block.believed)}, ran {block.measured:,} "
        f"({name_with_clone(block.function)}, %{block.block}; {block.cause})"
    )
