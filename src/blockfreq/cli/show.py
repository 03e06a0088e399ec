"""`blockfreq show`: each block's frequency, each edge's probability, and the reason for it."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from contextlib import closing

from blockfreq.cli import batch, options
from blockfreq.cli.main import EXIT_BAD_INPUT
from blockfreq.cli.output import open_output, output_style
from blockfreq.graph.reason import Reason
from blockfreq.report.formats import TABLE_FORMATS, find_format
from blockfreq.support.errors import InvalidValueError


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_analysis_options(parser)
    options.add_output_options(parser, ("text", "source", "json", "llvm", *TABLE_FORMATS))
    parser.add_argument(
        "--rows",
        choices=("blocks", "edges"),
        help="what csv and parquet have a row for (default: blocks)",
    )
    options.add_source_folders(parser)
    batch.add_options(parser)
    parser.epilog = "reasons:\n" + "\n".join(f"  {why:16}{why.explanation}" for why in Reason)


def run(arguments: Namespace) -> int:
    if arguments.rows and arguments.format not in TABLE_FORMATS:
        raise InvalidValueError("--rows goes with --format csv or --format parquet")
    settings = options.read_settings(arguments)
    style = output_style(arguments.output)
    folders = tuple(arguments.source_dir)
    format = find_format(arguments.format, arguments.rows or "blocks", style, folders)
    with open_output(arguments.output) as out:
        if arguments.format == "parquet" and out.isatty():
            raise InvalidValueError("Parquet is binary; name a file for it with -o")
        # Results that scroll past on the terminal are their own sign of progress.
        job = batch.Batch(arguments, settings, shows_progress=not out.isatty())
        with closing(job.values(format.render)) as values:
            format.write(out, values)
    return EXIT_BAD_INPUT if job.failures else 0
