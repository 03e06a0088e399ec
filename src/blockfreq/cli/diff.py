"""`blockfreq diff`: what runs more or less often per entry than it did."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.audit.compare.changes import DEFAULT_TOLERANCE
from blockfreq.cli import options
from blockfreq.cli.findings import add_finding_options, non_negative, report_findings
from blockfreq.driver.diff import diff, read_either, read_module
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
    add_finding_options(parser, ("hotter", "colder", "weights-dropped"))


def add_tolerance(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--tolerance",
        type=non_negative,
        default=DEFAULT_TOLERANCE,
        metavar="SHARE",
        help="a change by less than this share is no finding (default: %(default)s)",
    )


def run(arguments: Namespace) -> int:
    settings = options.read_settings(arguments)
    profile: Profile | tuple[Profile, Profile] | None = settings.profile
    if arguments.new_profile is not None:
        from blockfreq.profile.load import load_profile

        if settings.profile is None:
            raise InvalidValueError("--new-profile needs --profile, for the old module")
        profile = settings.profile, load_profile(arguments.new_profile)
    build = options.read_build(arguments, arguments.passed_on)
    old, new = read_either(arguments.old, build), read_either(arguments.new, build)
    if isinstance(old, Profile):
        build = build._replace(for_samples=old.kind == "sample")
    findings = diff(
        old,
        new,
        ir=None if arguments.ir is None else read_module(arguments.ir, build),
        profile=profile,
        inference=settings.inference,
        functions=settings.patterns,
        tolerance=arguments.tolerance,
    )
    return report_findings(findings, arguments)
