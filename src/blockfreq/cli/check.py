"""`blockfreq check`: faults in profile data, and hints and guesses that a run contradicts."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.analysis.options import Diagnostics
from blockfreq.audit.check.audit import MIN_COUNT, check_modules
from blockfreq.audit.codes import CHECK_CODES
from blockfreq.cli import options
from blockfreq.cli.findings import add_finding_options, non_negative, report_findings


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_analysis_options(parser, solver=None)
    add_finding_options(parser, CHECK_CODES)
    parser.add_argument(
        "--min-count",
        type=non_negative,
        default=MIN_COUNT,
        metavar="N",
        help="take a hint that ran fewer than N times for noise, and a guess that ran fewer than "
        "ten times that (default: %(default)s)",
    )


def run(arguments: Namespace) -> int:
    settings = options.read_settings(arguments)
    diagnostics = Diagnostics()
    findings = check_modules(
        options.read_inputs(arguments), settings, diagnostics, arguments.min_count
    )
    diagnostics.warnings.clear()  # they are of faulty weights, which are findings here
    options.report_diagnostics(diagnostics, settings)
    return report_findings(findings, arguments)
