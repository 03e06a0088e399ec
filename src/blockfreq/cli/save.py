"""`blockfreq save`: write a captured build's counts as a profile for the compiler."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.api.captured import load_workload
from blockfreq.cli import options
from blockfreq.cli.console import warn
from blockfreq.cli.output import say
from blockfreq.support.errors import InputError
from blockfreq.support.formatting import plural
from blockfreq.toolchain.sources import is_source


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", required=True, metavar="PROFILE", help="save the profile here"
    )
    options.add_build(parser)
    options.add_workloads(parser)


def run(arguments: Namespace) -> int:
    if is_source(arguments.output):
        raise InputError(arguments.output, "is named like a source; call the profile NAME.profdata")
    profile = load_workload(*arguments.workload, build=arguments.build)
    profile.save(arguments.output)
    warn(profile.warnings)
    ran = sum(any(function.counters) for function in profile.functions)
    say(f"wrote {arguments.output}: {ran:,} of {plural(len(profile.functions), 'function')} ran")
    return 0
