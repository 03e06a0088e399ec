"""`blockfreq blame`: which pass drops or distorts the profile."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.api.blame import blame
from blockfreq.cli import options
from blockfreq.cli.console import warn
from blockfreq.cli.diff import add_tolerance
from blockfreq.cli.findings import add_finding_options, report_findings
from blockfreq.cli.inputs import compiler_flags, read_profile, split_flags


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="with --passes, IR or a source file; without, a directory or a log of opt's dumps",
    )
    parser.add_argument(
        "--passes", metavar="PIPELINE", help="the passes for opt to run, such as 'default<O2>'"
    )
    parser.add_argument("--opt", metavar="PROGRAM", help="the opt to use (default: PATH's newest)")
    parser.add_argument(
        "--opt-flags",
        action="append",
        default=[],
        metavar="FLAGS",
        help="more flags for opt, as in --opt-flags=-unroll-runtime; may be repeated",
    )
    parser.add_argument(
        "--reproducers", metavar="DIR", help="write a small test case for each finding here"
    )
    options.add_compiler_options(parser)
    options.add_analysis_options(parser, solver=None)
    add_tolerance(parser)
    add_finding_options(parser, ("weights-distorted", "weights-dropped"))


def run(arguments: Namespace) -> int:
    findings = blame(
        arguments.files,
        arguments.passes,
        profile=read_profile(arguments),
        functions=arguments.function,
        inference=arguments.inference,
        tolerance=arguments.tolerance,
        opt=arguments.opt,
        opt_flags=split_flags(arguments.opt_flags),
        reproducers=arguments.reproducers,
        flags=compiler_flags(arguments),
        compiler=arguments.compiler,
    )
    warn(findings.warnings)
    return report_findings(findings, arguments)
