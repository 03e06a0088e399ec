"""The options and the exit status that all audits share, which make each a gate for CI."""

from __future__ import annotations

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable

from blockfreq.audit.codes import CODES
from blockfreq.audit.finding import Findings
from blockfreq.cli import options
from blockfreq.cli.output import output_style, write_output
from blockfreq.report.findings import FORMATS

EXIT_FINDINGS = 1


def add_finding_options(parser: ArgumentParser, codes: Iterable[str]) -> None:
    """`codes` are those that the command can give, for its help. Any audit's can be ignored."""
    options.add_output_options(parser, FORMATS)
    parser.add_argument(
        "--ignore",
        action="extend",
        type=_codes,
        default=[],
        metavar="CODE",
        help="hide the findings with this code; may be repeated, or list several with commas",
    )
    parser.add_argument(
        "--min-cost",
        type=non_negative,
        default=0.0,
        metavar="N",
        help="hide the findings that affect fewer than N executions",
    )
    parser.epilog = "codes:\n" + "\n".join(f"  {code:22}{CODES[code]}" for code in codes)


def report_findings(findings: Findings, arguments: Namespace) -> int:
    """Write the findings that pass the user's thresholds, and return the exit status."""
    shown = apply_thresholds(findings, arguments)
    shown.hidden = len(findings) - len(shown)
    style = output_style(arguments.output)
    write_output(arguments.output, FORMATS[arguments.format](shown, style))
    return EXIT_FINDINGS if shown else 0


def apply_thresholds(findings: Findings, arguments: Namespace) -> Findings:
    kept = (f for f in findings if f.code not in arguments.ignore and f.cost >= arguments.min_cost)
    return Findings(kept, findings.judged, findings.not_judged)


def non_negative(word: str) -> float:
    try:
        number = float(word)
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise ArgumentTypeError(f"{word!r} is not a number of 0 or more")
    return number


def _codes(word: str) -> list[str]:
    codes = [code.strip() for code in word.split(",")]
    for code in codes:
        if code not in CODES:
            raise ArgumentTypeError(f"unknown code {code!r}; choose from {', '.join(CODES)}")
    return codes
