"""`blockfreq check`: faults in profile data, and hints and guesses that a run contradicts."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.api.audits import check
from blockfreq.audit.codes import CHECK_CODES
from blockfreq.cli import options
from blockfreq.cli.findings import add_finding_options, add_min_count, report_findings
from blockfreq.cli.inputs import read_inputs


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_analysis_options(parser, solver=None)
    add_finding_options(parser, (*CHECK_CODES, "profile-unmatched"))
    options.add_workers(parser)
    add_min_count(
        parser,
        "take a hint that ran fewer than N times for noise, and a guess that ran fewer than ten "
        "times that",
    )
    parser.set_defaults(counts_hints=True)


def run(arguments: Namespace) -> int:
    findings = check(
        read_inputs(arguments),
        functions=arguments.function,
        inference=arguments.inference,
        min_count=arguments.min_count,
    )
    return report_findings(findings, arguments)
