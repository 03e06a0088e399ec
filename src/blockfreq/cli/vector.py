"""`blockfreq vector`: how often each block of an innermost loop runs per iteration."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.analysis.options import Diagnostics, analyze_module
from blockfreq.analysis.vector import vector_loops
from blockfreq.cli import options
from blockfreq.cli.output import output_style, say, write_output
from blockfreq.report.json import dump_json
from blockfreq.report.vector import loop_fields, loop_table


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    parser.add_argument(
        "--weights-only",
        action="store_true",
        help="guess nothing: a block after a branch without weights is unknown",
    )
    options.add_analysis_options(parser)
    options.add_output_options(parser, ("text", "json"))
    parser.epilog = (
        "A vectoriser divides the cost of a conditional block by its divisor: the\n"
        "header's probability over its own. Older ones use the flat divisor, 2."
    )


def run(arguments: Namespace) -> int:
    settings = options.read_settings(arguments)
    diagnostics = Diagnostics()
    loops = (
        (analysis, loop)
        for module in options.read_inputs(arguments)
        for analysis in analyze_module(module, settings, diagnostics)
        for loop in vector_loops(analysis, weights_only=arguments.weights_only)
    )
    if arguments.format == "json":
        report = dump_json(loops=[loop_fields(*found) for found in loops])
    else:
        style = output_style(arguments.output)
        report = "\n".join(loop_table(*found, style) for found in loops).encode()
    options.report_diagnostics(diagnostics, settings)
    if not report:
        say("no loops found")
    write_output(arguments.output, report)
    return 0
