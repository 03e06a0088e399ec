"""`blockfreq blame`: which pass drops or distorts the profile."""

from __future__ import annotations

import select
import sys
from argparse import ArgumentParser, Namespace

from blockfreq.api.blame import blame
from blockfreq.audit.codes import BLAME_CODES
from blockfreq.cli import options
from blockfreq.cli.console import warn
from blockfreq.cli.diff import add_tolerance
from blockfreq.cli.findings import add_finding_options, non_negative, report_findings
from blockfreq.cli.inputs import check_paths, compiler_flags, read_profile, split_flags
from blockfreq.driver.blame.options import DEFAULT_TIME_LIMIT, DEFAULT_TIMEOUT

_SECONDS_FOR_INPUT = 1


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="sources; IR, with --passes; or a directory or a log of dumps "
        "(default: the captured build)",
    )
    parser.add_argument(
        "--passes",
        metavar="PIPELINE",
        help="the passes for opt to run, such as 'default<O2>' (default: the build's own)",
    )
    parser.add_argument("--opt", metavar="PROGRAM", help="the opt to use (default: PATH's newest)")
    parser.add_argument(
        "--opt-flags",
        action="append",
        default=[],
        metavar="FLAGS",
        help="more flags for opt, as in --opt-flags=-unroll-runtime; may be repeated",
    )
    options.add_machine(parser, "go on through the back end, by running llc")
    parser.add_argument(
        "--llc-flags",
        action="append",
        default=[],
        metavar="FLAGS",
        help="flags for that llc, as in --llc-flags=-mcpu=znver4; may be repeated",
    )
    parser.add_argument(
        "--reproducers", metavar="DIR", help="write a small test case for each cause here"
    )
    parser.add_argument(
        "--lit",
        action="append",
        default=[],
        metavar="PATH",
        help="judge the opt commands of a lit test, or of a folder of them; may be repeated",
    )
    parser.add_argument(
        "--static", action="store_true", help="judge by the rules alone, and run no snapshot"
    )
    parser.add_argument(
        "--timeout",
        type=non_negative,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="for one run of the workload, or of a lit test (default: %(default)g)",
    )
    parser.add_argument(
        "--time-limit",
        type=non_negative,
        default=DEFAULT_TIME_LIMIT,
        metavar="SECONDS",
        help="stop refining the ledger after this long (default: %(default)g)",
    )
    options.add_build(parser)
    options.add_workloads(parser)
    options.add_compiler_options(parser)
    options.add_analysis_options(parser, solver=None)
    add_tolerance(parser)
    add_finding_options(parser, BLAME_CODES)


def run(arguments: Namespace) -> int:
    check_paths(arguments)
    is_run = arguments.run_args is not None
    runs_captured = not (arguments.files or arguments.lit or arguments.static or arguments.profile)
    findings = blame(
        arguments.files,
        arguments.passes,
        profile=None if is_run and not arguments.profile else read_profile(arguments),
        functions=arguments.function,
        inference=arguments.inference,
        tolerance=arguments.tolerance,
        opt=arguments.opt,
        opt_flags=split_flags(arguments.opt_flags),
        reproducers=arguments.reproducers,
        flags=compiler_flags(arguments),
        compiler=arguments.compiler,
        run=arguments.run_args,
        input=_piped_input() if is_run or runs_captured else b"",
        build=arguments.build,
        workloads=arguments.workload,
        static=arguments.static,
        lit=arguments.lit,
        timeout=arguments.timeout,
        time_limit=arguments.time_limit,
        machine=arguments.machine,
        llc_flags=split_flags(arguments.llc_flags),
    )
    warn(findings.warnings)
    return report_findings(findings, arguments)


def _piped_input() -> bytes:
    """Return our standard input, to give to every run. A terminal or a silent pipe gives none."""
    if sys.stdin is None or sys.stdin.isatty():
        return b""
    is_ready = select.select([sys.stdin], [], [], _SECONDS_FOR_INPUT)[0]
    return sys.stdin.buffer.read() if is_ready else b""
