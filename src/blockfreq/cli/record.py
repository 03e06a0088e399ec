"""`blockfreq record`: build a program with counters, run it, and save its profile."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.cli import options
from blockfreq.cli.output import say
from blockfreq.support.formatting import plural
from blockfreq.toolchain.record import Workload, record_profile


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
    build = options.read_build(arguments)
    profile, warning = record_profile(
        arguments.files, build, Workload(arguments.passed_on), arguments.output, arguments.force
    )
    if warning is not None:
        say(f"warning: {warning}")
    ran = sum(any(function.counters) for function in profile.functions)
    say(f"wrote {arguments.output}: {ran:,} of {plural(len(profile.functions), 'function')} ran")
    return 0
