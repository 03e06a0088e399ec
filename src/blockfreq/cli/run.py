"""`blockfreq run`: run a workload on a captured build, and keep its counts."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.api import captured
from blockfreq.cli import options
from blockfreq.cli.outcome import add_command, command_of, report_outcome
from blockfreq.driver.captured.index import DEFAULT_WORKLOAD


def configure(parser: ArgumentParser) -> None:
    add_command(parser)
    parser.add_argument(
        "--name",
        default=DEFAULT_WORKLOAD,
        help="the workload that this run is added to (default: %(default)s)",
    )
    parser.add_argument(
        "--replace", action="store_true", help="drop its earlier runs, if this one succeeds"
    )
    options.add_build(parser)


def run(arguments: Namespace) -> int:
    outcome = captured.run(
        command_of(arguments), name=arguments.name, build=arguments.build, replace=arguments.replace
    )
    return report_outcome(outcome)
