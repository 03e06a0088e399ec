"""`blockfreq hot`: where the whole program executes its instructions."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from contextlib import closing
from functools import partial

from blockfreq.cli import batch, options
from blockfreq.cli.main import EXIT_BAD_INPUT
from blockfreq.cli.output import open_output, output_style, say
from blockfreq.program.costs import UNITS, HotQuery, function_costs, is_sampled
from blockfreq.program.hot import rank_spots
from blockfreq.report.hot import FORMATS, render_spots

_ROWS_FOR_PEOPLE = 20


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    parser.add_argument(
        "--by", choices=UNITS, default=UNITS[0], help="what to rank (default: %(default)s)"
    )
    parser.add_argument(
        "-n",
        "--top",
        type=options.count_or_all,
        metavar="N",
        help=f"how many to list; 0 is all (default: {_ROWS_FOR_PEOPLE} as text, or else all)",
    )
    options.add_roots(parser)
    options.add_analysis_options(parser)
    options.add_output_options(parser, FORMATS)
    batch.add_options(parser)


def run(arguments: Namespace) -> int:
    settings = options.read_settings(arguments)
    top = arguments.top
    if top is None and arguments.format == "text":
        top = _ROWS_FOR_PEOPLE
    request = HotQuery(arguments.by, top or None, settings.patterns)
    task = partial(function_costs, request, is_sampled(settings))
    with open_output(arguments.output) as out:
        # The call graph needs every function, whichever of them are to be listed.
        job = batch.Batch(arguments, settings._replace(patterns=()), shows_progress=True)
        with closing(job.values(task)) as surveys:
            spots = rank_spots(surveys, request, arguments.root, is_sampled(settings))
        for warning in spots.warnings:
            say(f"warning: {warning}")
        out.write(render_spots(spots, arguments.format, output_style(arguments.output)))
    return EXIT_BAD_INPUT if job.failures else 0
