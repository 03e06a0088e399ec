"""The options that commands share, and what the user hears of how they fared."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence

from blockfreq.analysis.analyze import INFERENCES, SOLVERS
from blockfreq.analysis.settings import Settings, Tally
from blockfreq.cli.output import say
from blockfreq.driver.inputs import Inputs
from blockfreq.errors import NotFoundError
from blockfreq.ir.module import Module
from blockfreq.report.terminal import plural

_MOST_WARNINGS = 10


def add_inputs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="LLVM IR as text or bitcode, or an object, archive or directory that holds some; "
        "- is standard input",
    )


def add_analysis_options(parser: ArgumentParser, solver: str | None = "llvm") -> None:
    """`solver` is the default, or None for a command that solves nothing."""
    parser.add_argument(
        "-f",
        "--function",
        action="append",
        default=[],
        metavar="NAME",
        help="only the functions with this name or glob; may be repeated",
    )
    parser.add_argument(
        "-p",
        "--profile",
        action="append",
        default=[],
        metavar="FILE",
        help="an instrumented or sample profile; several are merged",
    )
    parser.add_argument(
        "--inference",
        choices=INFERENCES,
        default=INFERENCES[0],
        help="how samples become edge counts (default: %(default)s)",
    )
    if solver is None:
        parser.set_defaults(solver=SOLVERS[0])
        return
    parser.add_argument(
        "--solver",
        choices=SOLVERS,
        default=solver,
        help="how probabilities become frequencies (default: %(default)s)",
    )


def add_output_options(parser: ArgumentParser, formats: Sequence[str]) -> None:
    """The first of `formats` is the default."""
    if formats:
        parser.add_argument(
            "--format", choices=formats, default=formats[0], help="(default: %(default)s)"
        )
    parser.add_argument("-o", "--output", metavar="FILE", help="write here, not to standard output")


def read_settings(arguments: Namespace) -> Settings:
    profile = None
    if arguments.profile:
        from blockfreq.profile.load import load_profile

        profile = load_profile(*arguments.profile)
    return Settings(tuple(arguments.function), profile, arguments.solver, arguments.inference)


def find_inputs(arguments: Namespace) -> Inputs:
    return Inputs(arguments.files)


def read_inputs(arguments: Namespace) -> Iterator[Module]:
    inputs = find_inputs(arguments)
    yield from inputs.modules()
    report_skipped(inputs)


def report_skipped(inputs: Inputs) -> None:
    if inputs.skipped:
        say(f"skipped {plural(inputs.skipped, 'file')} without LLVM IR")


def report_tally(tally: Tally, settings: Settings) -> None:
    """Print the warnings and the profile's summary. Raise if `--function` found nothing."""
    for warning in tally.warnings[:_MOST_WARNINGS]:
        say(f"warning: {warning}")
    if len(tally.warnings) > _MOST_WARNINGS:
        say(f"warning: and {len(tally.warnings) - _MOST_WARNINGS:,} more like these")
    for pattern in settings.patterns:
        if pattern not in tally.patterns_matched:
            raise NotFoundError(f"no function that the input defines matches {pattern!r}")
    if not tally.functions:
        say("warning: the input defines no function")
    elif settings.profile is not None:
        kinds = ("matched", "stale", "missing")
        say("profile: " + ", ".join(f"{tally.profile_matches[kind]:,} {kind}" for kind in kinds))
        if not tally.profile_matches["matched"]:
            say(f"warning: {tally.no_match_advice}")
