"""The verdicts of `hints`, as text or JSON. SARIF holds only its findings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from blockfreq.audit.coverage import MISFIT
from blockfreq.audit.finding import Findings
from blockfreq.audit.hints.findings import EXACT_COUNTS
from blockfreq.audit.hints.records import Condition, Counts, Hint, HintKind, Hints, Verdict, Written
from blockfreq.ir.debug import Location, location_text
from blockfreq.report import findings_text, sarif
from blockfreq.report.findings_json import report_fields
from blockfreq.report.json import dump_json
from blockfreq.report.terminal import BOLD, DIM, RED, YELLOW, Style, align, shorten
from blockfreq.support.formatting import format_share, plural, printable

_INKS = {Verdict.WRONG: RED, Verdict.LOST: YELLOW, Verdict.WEAK: YELLOW, Verdict.NEVER_RAN: DIM}
_MAX_USES = 5  # below one hint, of those that ran, besides those at which it is wrong
_MAX_TEXT = 60  # cells, of a condition

_Row = list[str]


def render_hints(
    hints: Hints, findings: Findings, top: int | None, format: str, style: Style
) -> bytes:
    """Return a report with the `findings` that fail the gate, and the `top` missing hints."""
    if format == "sarif":
        return sarif.render(findings, style)
    missing = hints.missing[:top]
    if format == "json":
        return dump_json(
            hints=list(map(_hint_fields, hints)),
            missing=list(map(_condition_fields, missing)),
            workloads=hints.workloads,
            **report_fields(findings),
        )
    sections = [
        _hint_table(hints, style),
        _missing_table(missing, len(hints.missing), style),
        findings_text.diagnostic_lines(findings, style),
        findings_text.wrap_lines(_summary(hints, findings), style),
    ]
    return "\n".join("".join(f"{line}\n" for line in lines) for lines in sections if lines).encode()


def _hint_table(hints: Hints, style: Style) -> list[str]:
    rows = [["verdict", "samples" if hints.is_sampled else "runs", "held", "place", "hint"]]
    inks = {}
    for hint in hints:
        for verdict, row in _hint_rows(hint):
            inks[len(rows), 0] = _INKS.get(verdict, "")
            rows.append(list(map(printable, row)))
    return align(rows, "<>><<", style, inks) if hints else []


def _hint_rows(hint: Hint) -> Iterator[tuple[Verdict, _Row]]:
    """Yield a hint's own row, and below it those of its uses and of workloads that disagree."""
    mark = "?" if hint.is_uncertain else ""
    place = _place(hint.location) or findings_text.function_name(hint.function)
    yield (
        hint.verdict,
        [hint.verdict, *_numbers(hint.runs, hint.hits, mark), place, spell_hint(hint)],
    )
    uses = sorted(hint.uses, key=lambda use: (use.verdict is not Verdict.WRONG, -(use.runs or 0)))
    shown = _MAX_USES + sum(use.verdict is Verdict.WRONG for use in uses)
    shown = min(shown, sum(use.runs != 0 for use in uses))
    for use in uses[: shown + (len(uses) == shown + 1)]:
        verdict = "" if use.verdict is hint.verdict else f"  {use.verdict}"
        where = f"{'called' if hint.kind is HintKind.COLD else 'used'} in "
        where += findings_text.function_name(use.function)
        numbers = _numbers(use.runs, use.hits, mark)
        yield use.verdict, [verdict, *numbers, f"  {_place(use.location)}", f"  {where}"]
    if len(uses) > shown + 1:
        rest = "uses that never ran" if uses[shown].runs == 0 else "more uses"
        yield hint.verdict, ["", "", "", "", f"  and {len(uses) - shown:,} {rest}"]
    for name, counts in hint.workloads.items() if hint.disagreeing else ():
        verdict = "  wrong" if name in hint.disagreeing else ""
        row = [verdict, *_numbers(counts.runs, counts.hits), "", f"  in the workload {name}"]
        yield Verdict.WRONG, row


def _missing_table(missing: Sequence[Condition], total: int, style: Style) -> list[str]:
    rows = [["missing", "runs", "true", "guess", "place", "condition"]]
    for each in missing:
        guess = "" if each.guess is None else format_share(each.guess.probability)
        text = each.written.condition or f"the branch to {each.written.successor}"
        place = _place(each.location) or findings_text.function_name(each.function)
        row = [_advice(each), *_numbers(each.counts.runs, each.counts.hits), guess, place]
        rows.append(list(map(printable, [*row, shorten(text, _MAX_TEXT)])))
    lines = align(rows, "<>>><<", style, {(row, 0): BOLD for row in range(1, len(rows))})
    more = [f"and {total - len(missing):,} more; see --top"] if total > len(missing) else []
    return [*lines, *more] if missing else []


def _summary(hints: Hints, findings: Findings) -> list[str]:
    verdicts = Counter(hint.verdict for hint in hints)
    tally = ", ".join(f"{verdicts[each]:,} {each}" for each in Verdict if verdicts[each])
    first = f"{plural(len(hints), 'hint')}: {tally}" if hints else "no hints"
    lines = [f"{findings_text.count_findings(findings)}; {first}"]
    for is_uncertain in (True, False):
        causes = Counter(h.uncertainty for h in hints if h.is_uncertain is is_uncertain)
        kind = "uncertain (?)" if is_uncertain else "unmeasured"
        lines += [f"    {n:,} {kind}: {cause}" for cause, n in causes.most_common() if cause]
    if any(hint.is_uncertain for hint in hints):
        lines.append(f"    {EXACT_COUNTS} counts each hint exactly")
    if any(hint.uncertainty == MISFIT for hint in hints):
        lines.append("    record the run again, from this source and with these flags")
    if not hints.workloads:
        lines.append(
            "    with no profile, only lost hints are found; add `--run ARGS` or `--profile`"
        )
    return lines


def _numbers(runs: int | None, hits: int | None, mark: str = "") -> list[str]:
    if runs is None or hits is None:
        return ["", ""]
    return [f"{runs:,}{mark}", format_share(hits / runs) + mark if runs else ""]


def _place(location: Location | None) -> str:
    if location is None:
        return ""
    return f"{location}:{location.column}" if location.column else str(location)


def spell_hint(hint: Hint) -> str:
    """Return a hint as its source has it, on one short line."""
    spelling, condition = hint.written.spelling, shorten(hint.written.condition, _MAX_TEXT)
    if hint.kind is HintKind.EXPECT and condition:
        return f"{spelling}({', '.join([condition, *hint.written.arguments])})"
    if condition and hint.kind is not HintKind.COLD and not hint.written.is_label:
        return f"{spelling} {'unless' if hint.written.marks_else else 'if'} {condition}"
    return f"{spelling} {condition}".strip()


def _advice(condition: Condition) -> str:
    return "likely" if condition.is_usually_true else "unlikely"


def _hint_fields(hint: Hint) -> dict[str, object]:
    return {
        **_written_fields(hint.written),
        "verdict": hint.verdict,
        "is_lost": hint.is_lost,
        "is_uncertain": hint.is_uncertain,
        "runs": hint.runs,
        "hits": hint.hits,
        "kind": hint.kind,
        "spelling": hint.written.spelling,
        "expected": hint.written.expected,
        "probability": hint.probability,
        "macro": hint.written.macro,
        "cause": hint.lost or hint.uncertainty or None,
        "merged_with": [location_text(other.location) for other in hint.merged_with],
        "function": hint.function or None,
        "block": hint.ir.block,
        "uses": [{**use._asdict(), "location": location_text(use.location)} for use in hint.uses],
        "workloads": _workload_fields(hint.workloads, "hits"),
        "disagreeing": hint.disagreeing,
    }


def _condition_fields(condition: Condition) -> dict[str, object]:
    return {
        **_written_fields(condition.written),
        "advice": _advice(condition),
        "runs": condition.counts.runs,
        "true": condition.counts.hits,
        "guess": None if condition.guess is None else condition.guess.probability,
        "function": condition.function,
        "block": condition.ir.block,
        "workloads": _workload_fields(condition.workloads, "true"),
    }


def _written_fields(written: Written) -> dict[str, object]:
    at = written.location
    column = None if at is None else at.column
    return {"location": location_text(at), "column": column, "condition": written.condition or None}


def _workload_fields(workloads: dict[str, Counts], hits: str) -> list[dict[str, object]]:
    return [{"name": name, "runs": each.runs, hits: each.hits} for name, each in workloads.items()]
