"""The options and the exit status that all audits share, which make each a gate for CI."""

from __future__ import annotations

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable

from blockfreq.api.gate import gate
from blockfreq.audit.check.audit import MIN_COUNT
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
    parser.add_argument(
        "--baseline",
        metavar="FILE",
        help="report only the findings that this earlier JSON report does not hold",
    )
    parser.add_argument(
        "--min-judged",
        type=_share,
        default=0.0,
        metavar="SHARE",
        help="fail if less than this share of the functions was judged, as in 0.8 or 80%%",
    )
    lines = (f"  {code:22}{CODES[code]}" for code in (*codes, "too-few-judged"))
    parser.epilog = "\n".join(("codes:", *lines))


def add_min_count(parser: ArgumentParser, about: str) -> None:
    parser.add_argument(
        "--min-count",
        type=non_negative,
        default=MIN_COUNT,
        metavar="N",
        help=f"{about} (default: %(default)s)",
    )


def report_findings(findings: Findings, arguments: Namespace) -> int:
    """Write the findings that fail the user's gate, and return the exit status."""
    failing = apply_gate(findings, arguments)
    style = output_style(arguments.output)
    write_output(arguments.output, FORMATS[arguments.format](failing, style))
    return EXIT_FINDINGS if failing else 0


def apply_gate(findings: Findings, arguments: Namespace) -> Findings:
    return gate(
        findings,
        baseline=arguments.baseline,
        min_judged=arguments.min_judged,
        ignore=arguments.ignore,
        min_cost=arguments.min_cost,
    )


def non_negative(word: str) -> float:
    try:
        number = float(word)
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise ArgumentTypeError(f"{word!r} is not a number of 0 or more")
    return number


def _share(word: str) -> float:
    share = non_negative(word.removesuffix("%")) / (100 if word.endswith("%") else 1)
    if share > 1:
        raise ArgumentTypeError(f"{word!r} is no share; write one as 0.8 or 80%")
    return share


def _codes(word: str) -> list[str]:
    codes = [code.strip() for code in word.split(",")]
    for code in codes:
        if code not in CODES:
            raise ArgumentTypeError(f"unknown code {code!r}; choose from {', '.join(CODES)}")
    return codes
