"""`blockfreq clean`: remove a captured build and the files that have counters."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.api.captured import clean
from blockfreq.cli import options
from blockfreq.cli.outcome import report_outcome


def configure(parser: ArgumentParser) -> None:
    options.add_build(parser)
    options.add_workloads(parser, "remove only the runs of this workload")


def run(arguments: Namespace) -> int:
    return report_outcome(clean(build=arguments.build, workloads=arguments.workload))
