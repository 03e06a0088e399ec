"""`blockfreq view`: the heat map of a program as a page, or of one function as DOT or SVG."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from blockfreq.analysis.options import Diagnostics, Options, analyze_module
from blockfreq.analysis.views import Analysis
from blockfreq.cli import options
from blockfreq.cli.output import open_output, say
from blockfreq.support.errors import InvalidValueError, NotFoundError

_FORMATS = ("html", "dot", "svg")
_SUFFIXES = {".dot": "dot", ".gv": "dot", ".svg": "svg"}
_OTHER_PICTURES = (".png", ".pdf", ".jpg", ".jpeg")
_MAX_CANDIDATES = 5  # that an error names


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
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
    settings = options.read_settings(arguments)
    with open_output(arguments.output) as out:
        if format == "html" and out.isatty():
            raise InvalidValueError("name a file for the page, as in: -o page.html")
        if format == "html":
            text = _page(arguments, settings)
        elif format == "svg":
            from blockfreq.report.svg import to_svg

            text = to_svg(_one_function(arguments, settings, format))
        else:
            from blockfreq.report.dot import to_dot

            text = to_dot(_one_function(arguments, settings, format))
        out.write(text.encode())
    return 0


def _format_of(path: str) -> str:
    suffix = os.path.splitext(path)[1].lower()
    if suffix in _OTHER_PICTURES:
        raise InvalidValueError(
            f"view writes html, dot or svg; for {path}, pipe --format dot into: dot -T{suffix[1:]}"
        )
    return _SUFFIXES.get(suffix, "html")


def _page(arguments: Namespace, settings: Options) -> str:
    from blockfreq.driver.page.catalog import take_catalog
    from blockfreq.driver.page.contents import gather_contents
    from blockfreq.report.page.document import write_document
    from blockfreq.source.files import SourceFiles

    diagnostics = Diagnostics()
    catalog = take_catalog(options.read_inputs(arguments), settings, arguments.root, diagnostics)
    sources = SourceFiles(arguments.source_dir)
    contents = gather_contents(catalog, settings, arguments.top, sources, diagnostics)
    options.report_diagnostics(diagnostics, settings)
    if contents["leftOut"]:
        say(str(contents["leftOut"]))
    return write_document(contents)


def _one_function(arguments: Namespace, settings: Options, format: str) -> Analysis:
    """Modules may each hold a copy of an inline function, and then any of them will do."""
    diagnostics = Diagnostics()
    found: dict[object, Analysis] = {}
    for module in options.read_inputs(arguments):
        for analysis in analyze_module(module, settings, diagnostics):
            function = analysis.function
            key = function.name if function.linkage.endswith("_odr") else function
            if key not in found or analysis.is_measured:
                found[key] = analysis
    options.report_diagnostics(diagnostics, settings)
    if not found:
        raise NotFoundError("there is no function to draw")
    candidates = list(found.values())
    if len(candidates) > 1:
        names = ", ".join(analysis.name for analysis in candidates[:_MAX_CANDIDATES])
        more = ", ..." if len(candidates) > _MAX_CANDIDATES else ""
        raise InvalidValueError(
            f"--format {format} draws one function, not {len(found):,} ({names}{more}); "
            "choose it with --function, and name only the file that defines it"
        )
    return candidates[0]
