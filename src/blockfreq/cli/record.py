"""`blockfreq record`: build a program with counters, run it, and save its profile."""

from __future__ import annotations

import warnings
from argparse import ArgumentParser, Namespace

from blockfreq.api.record import record
from blockfreq.cli import options
from blockfreq.cli.console import warn
from blockfreq.cli.inputs import split_flags
from blockfreq.cli.output import say
from blockfreq.support.formatting import plural


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="SOURCE",
        help="the program's C or C++ files, its compile_commands.json, or its root Rust file",
    )
    parser.add_argument(
        "-o", "--output", required=True, metavar="PROFILE", help="save the profile here"
    )
    parser.add_argument(
        "--force",
        action="store_true",
        help="replace PROFILE even if the program exits with a failure status",
    )
    options.add_compiler_options(parser, "flags for the compiler and the linker")
    parser.epilog = "The words after `--` are the program's arguments. It reads our standard input."


def run(arguments: Namespace) -> int:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        profile = record(
            *arguments.files,
            output=arguments.output,
            args=arguments.passed_on,
            flags=split_flags(arguments.flags),
            compiler=arguments.compiler,
            force=arguments.force,
        )
    warn([str(warning.message) for warning in caught])
    ran = sum(any(function.counters) for function in profile.functions)
    say(f"wrote {arguments.output}: {ran:,} of {plural(len(profile.functions), 'function')} ran")
    return 0
