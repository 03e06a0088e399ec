"""`blockfreq vector`: how often each block of an innermost loop runs per iteration."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.analysis.vector import vector_loops
from blockfreq.api.analyze import Analysis, analyze_files
from blockfreq.cli import options
from blockfreq.cli.inputs import read_inputs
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
    is_json, style = arguments.format == "json", output_style(arguments.output)

    def describe(analysis: Analysis) -> list[object]:
        loops = vector_loops(analysis, weights_only=arguments.weights_only)
        return [
            loop_fields(analysis, loop) if is_json else loop_table(analysis, loop, style)
            for loop in loops
        ]

    results = analyze_files(
        read_inputs(arguments),
        describe,
        functions=arguments.function,
        inference=arguments.inference,
        solver=arguments.solver,
    )
    loops = [loop for function in results.values() for loop in function]
    report = dump_json(loops=loops) if is_json else "\n".join(map(str, loops)).encode()
    if not report:
        say("no loops found")
    write_output(arguments.output, report)
    return 0
