"""`blockfreq diff`: what runs more or less often per entry than it did."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.api.diff import diff
from blockfreq.api.load import load_profile
from blockfreq.audit.codes import DIFF_CODES
from blockfreq.audit.compare.changes import DEFAULT_TOLERANCE
from blockfreq.cli import options
from blockfreq.cli.console import warn
from blockfreq.cli.findings import add_finding_options, non_negative, report_findings
from blockfreq.cli.inputs import compiler_flags, read_profile
from blockfreq.profile.measurement import Profile
from blockfreq.support.errors import InvalidValueError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="LLVM IR, a source file, or a profile")
    parser.add_argument("new", metavar="NEW", help="another version of it")
    parser.add_argument(
        "--ir", metavar="FILE", help="the IR or source file that two profiles were taken from"
    )
    options.add_compiler_options(parser)
    options.add_analysis_options(parser, solver=None)
    parser.add_argument(
        "--new-profile", metavar="FILE", help="the profile for NEW, if --profile is for OLD alone"
    )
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
    old_profile = read_profile(arguments)
    profile: Profile | tuple[Profile, Profile] | None = old_profile
    if arguments.new_profile is not None:
        if old_profile is None:
            raise InvalidValueError("--new-profile needs --profile, for the old module")
        profile = old_profile, load_profile(arguments.new_profile)
    findings = diff(
        arguments.old,
        arguments.new,
        ir=arguments.ir,
        profile=profile,
        functions=arguments.function,
        inference=arguments.inference,
        tolerance=arguments.tolerance,
        flags=compiler_flags(arguments),
        compiler=arguments.compiler,
    )
    warn(findings.warnings)
    return report_findings(findings, arguments)
