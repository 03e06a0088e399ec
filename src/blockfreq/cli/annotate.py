"""`blockfreq annotate`: write a profile into textual IR, and change nothing else."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.api.annotate import annotate
from blockfreq.cli import options
from blockfreq.cli.inputs import read_inputs
from blockfreq.cli.output import write_output
from blockfreq.support.files import forget_input
from blockfreq.toolchain.sources import is_source


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_analysis_options(parser, solver=None)
    options.add_output_options(parser, ())


def run(arguments: Namespace) -> int:
    inputs = read_inputs(arguments, edits_ir=True)
    text = annotate(
        inputs, inputs.profile, functions=arguments.function, inference=arguments.inference
    )
    for path in arguments.files:
        if not is_source(path):
            forget_input(path)  # IR may be annotated in place
    write_output(arguments.output, text.encode("utf-8", "surrogateescape"))
    return 0
