"""`blockfreq annotate`: write a profile into textual IR, and change nothing else."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.analysis.annotate import annotate_module
from blockfreq.analysis.options import Diagnostics
from blockfreq.cli import options
from blockfreq.cli.output import write_output
from blockfreq.support.errors import InvalidValueError


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_analysis_options(parser, solver=None)
    options.add_output_options(parser, ())


def run(arguments: Namespace) -> int:
    settings = options.read_settings(arguments, edits_ir=True)
    modules = options.read_inputs(arguments)
    module = next(modules, None)
    if module is None or next(modules, None) is not None:
        raise InvalidValueError("annotate writes one module; run it once for each file")
    diagnostics = Diagnostics()
    text = annotate_module(module, settings, diagnostics)
    options.report_diagnostics(diagnostics, settings)
    write_output(arguments.output, text)
    return 0
