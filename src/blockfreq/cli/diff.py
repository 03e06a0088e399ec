"""`blockfreq diff`: what runs more or less often per entry than it did."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.api.diff import diff
from blockfreq.audit.codes import DIFF_CODES
from blockfreq.audit.compare.changes import DEFAULT_TOLERANCE
from blockfreq.audit.finding import Findings
from blockfreq.cli import options
from blockfreq.cli.console import warn
from blockfreq.cli.findings import add_finding_options, non_negative, report_findings
from blockfreq.cli.inputs import (
    check_paths,
    compiler_flags,
    load_named_profiles,
    read_profile,
    run_sources,
)
from blockfreq.profile.measurement import Profile
from blockfreq.support.errors import InvalidValueError

_TWO_OF_A_KIND = "diff compares two files, or else --workload NAME with --new-workload NAME"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "old", nargs="?", metavar="OLD", help="LLVM IR, a source file, or a profile"
    )
    parser.add_argument("new", nargs="?", metavar="NEW", help="another version of it")
    parser.add_argument(
        "--ir", metavar="FILE", help="the IR or source file that two profiles were taken from"
    )
    options.add_compiler_options(parser)
    options.add_machine(parser)
    options.add_analysis_options(parser, solver=None)
    parser.add_argument(
        "--new-profile", metavar="FILE", help="the profile for NEW, if --profile is for OLD alone"
    )
    options.add_build(parser)
    parser.add_argument("--workload", metavar="NAME", help="in place of OLD, a captured workload")
    parser.add_argument("--new-workload", metavar="NAME", help="the one to compare it with")
    add_tolerance(parser)
    add_finding_options(parser, DIFF_CODES)


def add_tolerance(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--tolerance",
        type=non_negative,
        default=DEFAULT_TOLERANCE,
        metavar="SHARE",
        help="a change by less than this share is no finding (default: %(default)s)",
    )


def run(arguments: Namespace) -> int:
    findings = _diff_workloads(arguments) if arguments.new is None else _diff_files(arguments)
    warn(findings.warnings)
    return report_findings(findings, arguments)


def _diff_workloads(arguments: Namespace) -> Findings:
    from blockfreq.api.captured import diff_workloads

    if arguments.old is not None or None in (arguments.workload, arguments.new_workload):
        raise InvalidValueError(_TWO_OF_A_KIND)
    for_files = arguments.ir, arguments.profile, arguments.new_profile, arguments.compiler
    if (
        any(for_files)
        or arguments.machine
        or compiler_flags(arguments)
        or arguments.run_args is not None
    ):
        raise InvalidValueError("a captured build has its own IR, flags and profiles; give none")
    return diff_workloads(
        arguments.workload,
        arguments.new_workload,
        build=arguments.build,
        functions=arguments.function,
        tolerance=arguments.tolerance,
    )


def _diff_files(arguments: Namespace) -> Findings:
    if arguments.workload or arguments.new_workload or arguments.build:
        raise InvalidValueError(_TWO_OF_A_KIND)
    return diff(
        arguments.old,
        arguments.new,
        ir=arguments.ir,
        profile=_profiles(arguments),
        functions=arguments.function,
        inference=arguments.inference,
        tolerance=arguments.tolerance,
        flags=compiler_flags(arguments),
        compiler=arguments.compiler,
        machine=arguments.machine,
    )


def _profiles(arguments: Namespace) -> Profile | tuple[Profile, Profile] | None:
    if arguments.run_args is not None and arguments.new_profile is None:
        check_paths(arguments)
        return run_sources([arguments.old], arguments), run_sources([arguments.new], arguments)
    if arguments.new_profile is None:
        return read_profile(arguments)
    old_profile = read_profile(arguments) if arguments.profile else None
    if old_profile is None:
        raise InvalidValueError("--new-profile needs --profile, for the old module")
    return old_profile, load_named_profiles([arguments.new_profile], arguments)
