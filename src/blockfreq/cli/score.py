"""`blockfreq score`: how well each of LLVM's rules predicts a real run."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.analysis.options import Diagnostics
from blockfreq.audit.score import score_modules
from blockfreq.cli import options
from blockfreq.cli.output import output_style, write_output
from blockfreq.report.score import FORMATS, render_score


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_analysis_options(parser, solver=None)
    options.add_output_options(parser, FORMATS)


def run(arguments: Namespace) -> int:
    settings = options.read_settings(arguments)
    diagnostics = Diagnostics()
    score = score_modules(options.read_inputs(arguments), settings, diagnostics)
    options.report_diagnostics(diagnostics, settings)
    style = output_style(arguments.output)
    write_output(arguments.output, render_score(score, arguments.format, style))
    return 0
