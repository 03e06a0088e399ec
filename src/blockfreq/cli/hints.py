"""`blockfreq hints`: every branch hint as it was written, with a verdict."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from blockfreq.api.hints import hints
from blockfreq.audit.hints.findings import CODES
from blockfreq.cli import options
from blockfreq.cli.findings import EXIT_FINDINGS, add_finding_options, add_min_count, apply_gate
from blockfreq.cli.inputs import read_inputs
from blockfreq.cli.output import output_style, write_output
from blockfreq.report.hints import render_hints

_MISSING_SHOWN = 10


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_analysis_options(parser, solver=None)
    options.add_workers(parser)
    add_finding_options(parser, [*CODES, "profile-unmatched"])
    add_min_count(parser, "call no hint wrong that ran fewer than N times")
    parser.add_argument(
        "--top",
        type=options.count_or_all,
        metavar="N",
        help=f"list this many missing hints (default: {_MISSING_SHOWN}), or add this many "
        "in a patch (default: 30); 0 is all",
    )
    parser.add_argument(
        "--patch",
        action="store_true",
        help="print a diff for `patch -p1` that mends wrong hints and adds missing ones",
    )
    parser.add_argument(
        "--try",
        dest="tries",
        action="store_true",
        help="measure that patch under callgrind, and print only the edits that pay",
    )
    parser.set_defaults(counts_hints=True)


def run(arguments: Namespace) -> int:
    if arguments.patch or arguments.tries:
        from blockfreq.cli import patch

        return patch.run(arguments)
    judged = hints(
        read_inputs(arguments),
        functions=arguments.function,
        inference=arguments.inference,
        min_count=arguments.min_count,
    )
    failing = apply_gate(judged.findings, arguments)
    top = _MISSING_SHOWN if arguments.top is None else arguments.top or None
    style = output_style(arguments.output)
    write_output(arguments.output, render_hints(judged, failing, top, arguments.format, style))
    return EXIT_FINDINGS if failing else 0
