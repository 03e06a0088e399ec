"""`blockfreq show`: each block's frequency, each edge's probability, and the reason for it."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from contextlib import closing

from blockfreq.api.analyze import analyze_files
from blockfreq.cli import options
from blockfreq.cli.console import Console
from blockfreq.cli.inputs import read_inputs
from blockfreq.cli.output import open_output, output_style
from blockfreq.graph.reason import Reason
from blockfreq.report.format import FormatOptions
from blockfreq.report.formats import FORMATS, find_format
from blockfreq.support.errors import InvalidValueError


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_machine(parser)
    options.add_analysis_options(parser)
    options.add_output_options(parser, FORMATS)
    parser.add_argument(
        "--rows",
        choices=("blocks", "edges"),
        help="what csv and parquet have a row for (default: blocks)",
    )
    options.add_source_folders(parser)
    options.add_workers(parser)
    parser.epilog = "reasons:\n" + "\n".join(f"  {why:16}{why.explanation}" for why in Reason)


def run(arguments: Namespace) -> int:
    if arguments.rows and arguments.format not in ("csv", "parquet"):
        raise InvalidValueError("--rows goes with --format csv or --format parquet")
    console = Console(keeps_going=True)
    inputs = read_inputs(arguments, console)
    style, folders = output_style(arguments.output), tuple(arguments.source_dir)
    format = find_format(
        arguments.format, FormatOptions(style, arguments.rows or "blocks", folders)
    )
    with open_output(arguments.output) as out:
        if arguments.format == "parquet" and out.isatty():
            raise InvalidValueError("Parquet is binary; name a file for it with -o")
        # Results that scroll past on the terminal are their own sign of progress.
        console.shows_progress &= not out.isatty()
        results = analyze_files(
            inputs,
            format.render,
            functions=arguments.function,
            inference=arguments.inference,
            solver=arguments.solver,
        )
        with closing(results.values()) as values:
            format.write(out, values)
    console.require_good_files()
    return 0
