"""`blockfreq view`: the heat map of a program as a page, or of one function as DOT or SVG."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from blockfreq.cli import options
from blockfreq.cli.inputs import read_inputs
from blockfreq.cli.output import open_output
from blockfreq.support.errors import InvalidValueError

_FORMATS = ("html", "dot", "svg")
_SUFFIXES = {".dot": "dot", ".gv": "dot", ".svg": "svg"}
_OTHER_PICTURES = (".png", ".pdf", ".jpg", ".jpeg")


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_machine(parser)
    options.add_analysis_options(parser)
    parser.add_argument(
        "--format",
        choices=_FORMATS,
        help="a page of the whole program, or a picture of one function "
        "(default: by the output's suffix, or else html)",
    )
    options.add_output_options(parser, ())
    parser.add_argument(
        "-n",
        "--top",
        type=options.count_or_all,
        metavar="N",
        help="put the N hottest functions in the page; 0 is all (default: as many as fit)",
    )
    options.add_roots(parser)
    options.add_source_folders(parser)


def run(arguments: Namespace) -> int:
    format = arguments.format or _format_of(arguments.output or "")
    inputs = read_inputs(arguments)
    how = {"solver": arguments.solver, "inference": arguments.inference}
    with open_output(arguments.output) as out:
        if format != "html":
            from blockfreq.api.analyze import analyze_one
            from blockfreq.report.dot import to_dot
            from blockfreq.report.svg import to_svg

            draw = to_svg if format == "svg" else to_dot
            text = draw(analyze_one(inputs, arguments.function, **how))
        elif out.isatty():
            raise InvalidValueError("name a file for the page, as in: -o page.html")
        else:
            from blockfreq.api.view import to_html

            text = to_html(
                inputs,
                functions=arguments.function,
                top=arguments.top,
                roots=arguments.root,
                source_dirs=arguments.source_dir,
                **how,
            )
        out.write(text.encode())
    return 0


def _format_of(path: str) -> str:
    suffix = os.path.splitext(path)[1].lower()
    if suffix in _OTHER_PICTURES:
        raise InvalidValueError(
            f"view writes html, dot or svg; for {path}, pipe --format dot into: dot -T{suffix[1:]}"
        )
    return _SUFFIXES.get(suffix, "html")
