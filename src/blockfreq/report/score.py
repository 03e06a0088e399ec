"""`score` as a table and as JSON."""

from __future__ import annotations

from blockfreq.audit.score import RuleScore, Score
from blockfreq.report.findings_json import coverage_fields
from blockfreq.report.findings_text import coverage_lines, wrap_lines
from blockfreq.report.json import dump_json
from blockfreq.report.terminal import PLAIN, Style, align

FORMATS = ("text", "json")

_TITLES = ("rule", "branches", "executions", "coverage", "hit rate", "best rate")


def render_score(score: Score, format: str, style: Style = PLAIN) -> bytes:
    if format == "json":
        return dump_json(
            rules=[rule._asdict() for rule in score.rules],
            total=score.total._asdict(),
            summary=coverage_fields(score.judged, score.not_judged),
        )
    rows = [_TITLES, *map(_row, [*score.rules, score.total])]
    lines = align(rows, "<>>>>>", style, spare=(1, 2)) if score.rules else ["no branch ran"]
    lines += wrap_lines(coverage_lines(score.judged, score.not_judged), style)
    return "".join(f"{line}\n" for line in lines).encode()


def _row(rule: RuleScore) -> tuple[str, ...]:
    rates = (f"{rate:.1%}" for rate in (rule.coverage, rule.hit_rate, rule.best_rate))
    return rule.rule, f"{rule.branches:,}", f"{rule.executions:,}", *rates
