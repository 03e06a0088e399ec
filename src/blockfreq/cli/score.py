"""`blockfreq score`: how well each of LLVM's rules predicts a real run."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.api.audits import score
from blockfreq.cli import options
from blockfreq.cli.inputs import read_inputs
from blockfreq.cli.output import output_style, write_output
from blockfreq.report.score import FORMATS, render_score


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_analysis_options(parser, solver=None)
    options.add_output_options(parser, FORMATS)
    options.add_workers(parser)


def run(arguments: Namespace) -> int:
    inputs = read_inputs(arguments)
    result = score(
        inputs, inputs.profile, functions=arguments.function, inference=arguments.inference
    )
    style = output_style(arguments.output)
    write_output(arguments.output, render_score(result, arguments.format, style))
    return 0
