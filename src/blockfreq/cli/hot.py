"""`blockfreq hot`: where the whole program executes its instructions."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.api.hot import hot, to_callgrind
from blockfreq.cli import options
from blockfreq.cli.console import Console
from blockfreq.cli.inputs import read_inputs
from blockfreq.cli.output import open_output, output_style
from blockfreq.program.costs import UNITS
from blockfreq.report.hot import FORMATS
from blockfreq.support.errors import InvalidValueError

_CALLGRIND = "callgrind"


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_machine(parser)
    parser.add_argument(
        "--by", choices=UNITS, default=UNITS[0], help="what to rank (default: %(default)s)"
    )
    options.add_top_rows(parser)
    options.add_roots(parser)
    options.add_analysis_options(parser)
    options.add_output_options(parser, [*FORMATS, _CALLGRIND])
    options.add_workers(parser)


def run(arguments: Namespace) -> int:
    top = options.top_rows(arguments)
    if arguments.format == _CALLGRIND and (top or arguments.by != UNITS[0]):
        raise InvalidValueError("callgrind's format ranks nothing, so leave out --by and --top")
    console = Console(keeps_going=True)
    inputs = read_inputs(arguments, console)
    shared = {
        "roots": arguments.root,
        "functions": arguments.function,
        "inference": arguments.inference,
        "solver": arguments.solver,
    }
    with open_output(arguments.output) as out:
        if arguments.format == _CALLGRIND:
            out.write(to_callgrind(inputs, **shared).encode())
        else:
            spots = hot(inputs, by=arguments.by, top=top, **shared)
            out.write(FORMATS[arguments.format](spots, output_style(arguments.output)))
    console.require_good_files()
    return 0
