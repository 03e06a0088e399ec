"""`blockfreq build`: run the user's own build with counters, and keep the IR that they fit."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.api.captured import build
from blockfreq.cli.outcome import add_command, command_of, report_outcome


def configure(parser: ArgumentParser) -> None:
    add_command(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        help="keep the build here (default: the nearest .blockfreq, or a new one)",
    )
    parser.add_argument(
        "--compiler",
        metavar="PROGRAM",
        help="the clang for all C and C++ (default: the build's own, and PATH's newest for GCC)",
    )
    parser.add_argument(
        "--drop-flag",
        action="append",
        default=[],
        metavar="FLAG",
        help="leave out a flag that clang refuses, as in --drop-flag=-fipa-pta; may be repeated",
    )
    parser.add_argument(
        "--hints",
        action="store_true",
        help="also count each hint where it is written; the counts are then not for -fprofile-use",
    )


def run(arguments: Namespace) -> int:
    outcome = build(
        command_of(arguments),
        output=arguments.output,
        compiler=arguments.compiler,
        drop_flags=arguments.drop_flag,
        hints=arguments.hints,
    )
    return report_outcome(outcome)
