"""`blockfreq jumps`: which jumps a linked program really takes, and why."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.api.jumps import jumps
from blockfreq.audit.machine.jumps import CAUSES
from blockfreq.cli import options
from blockfreq.cli.inputs import read_inputs
from blockfreq.cli.output import open_output, output_style
from blockfreq.report.jumps import FORMATS


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="a program or shared library with a block address map, or a program's sources",
    )
    options.add_profiles(parser, "callgrind's output for a run of it; several are added up")
    options.add_run(parser, "run the program under callgrind with these arguments ('' for none)")
    options.add_functions(parser)
    options.add_top_rows(parser)
    options.add_compiler_options(parser)
    options.add_output_options(parser, FORMATS)
    parser.set_defaults(machine=True, build=None, workload=[], jobs=1, scheduler=None)
    parser.set_defaults(program=[], salvage=None)
    parser.epilog = "causes:\n" + "\n".join(f"  {name:14}{text}" for name, text in CAUSES.items())


def run(arguments: Namespace) -> int:
    top = options.top_rows(arguments)
    inputs = read_inputs(arguments)
    with open_output(arguments.output) as out:
        taken = jumps(inputs, top=top, functions=arguments.function)
        out.write(FORMATS[arguments.format](taken, output_style(arguments.output)))
    return 0
