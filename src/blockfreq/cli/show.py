"""`blockfreq show`: each block's frequency, each edge's probability, and the reason for it."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter

from blockfreq.analysis.settings import Tally, analyze_module
from blockfreq.cli import options
from blockfreq.cli.output import open_output
from blockfreq.graph.reason import Reason
from blockfreq.report.formats import find_format


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_analysis_options(parser)
    options.add_output_options(parser, ("text", "json", "llvm"))
    parser.formatter_class = RawDescriptionHelpFormatter
    parser.epilog = "reasons:\n" + "\n".join(f"  {why:16}{why.explanation}" for why in Reason)


def run(arguments: Namespace) -> int:
    settings = options.read_settings(arguments)
    format = find_format(arguments.format)
    tally = Tally()
    with open_output(arguments.output) as out:
        lead = format.opening
        for module in options.read_inputs(arguments):
            for analysis in analyze_module(module, settings, tally):
                out.write(lead + format.render(analysis))
                lead = format.separator
        options.report_tally(tally, settings)
        out.write(format.closing if tally.functions else format.opening + format.closing)
    return 0
