"""`gate`: which findings should fail a build."""

from __future__ import annotations

from collections.abc import Sequence

from blockfreq.audit.codes import CODES
from blockfreq.audit.finding import Findings
from blockfreq.audit.gate.baseline import read_baseline
from blockfreq.audit.gate.gate import apply_gate
from blockfreq.support.errors import InvalidValueError
from blockfreq.support.files import StrPath


def gate(
    findings: Findings,
    *,
    baseline: StrPath | None = None,
    min_judged: float = 0,
    ignore: str | Sequence[str] = (),
    min_cost: float = 0,
) -> Findings:
    """Return those of an audit's findings that should fail a build.

    `baseline` is an earlier JSON report of the same audit, and what it holds goes to `known`.
    Findings with a code in `ignore`, or that cost less than `min_cost`, are counted as `hidden`.
    If less than the share `min_judged` of the functions was judged, that is a finding too.
    """
    codes = [ignore] if isinstance(ignore, str) else ignore
    if unknown := [code for code in codes if code not in CODES]:
        raise InvalidValueError(f"unknown code {unknown[0]!r}; choose from {', '.join(CODES)}")
    if not 0 <= min_judged <= 1:
        raise InvalidValueError(f"min_judged must be a share from 0 to 1, not {min_judged!r}")
    entries = [] if baseline is None else read_baseline(baseline, findings.audit)
    return apply_gate(findings, entries, min_judged, codes, min_cost)
