"""`blockfreq view`: a page of a whole program, served or as a file, or one function's picture."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import Any

from blockfreq.cli import options
from blockfreq.cli.inputs import load_named_profiles, read_inputs
from blockfreq.cli.output import open_output, say, write_output
from blockfreq.support.errors import InvalidValueError

_FORMATS = ("html", "dot", "svg")
_SUFFIXES = {".dot": "dot", ".gv": "dot", ".svg": "svg"}
_OTHER_PICTURES = (".png", ".pdf", ".jpg", ".jpeg")


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_machine(parser)
    options.add_analysis_options(parser)
    parser.add_argument(
        "--serve",
        action="store_true",
        help="serve a page that opens any function, on loopback, and print its address",
    )
    parser.add_argument("--port", type=int, metavar="N", help="for --serve (default: a free one)")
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
        help="put the N hottest functions in the file; 0 is all (default: as many as fit)",
    )
    second = parser.add_mutually_exclusive_group()
    second.add_argument("--new-profile", metavar="FILE", help="show it beside --profile")
    second.add_argument("--new-workload", metavar="NAME", help="show it beside --workload")
    parser.add_argument("--blame", metavar="FILE", help="show this JSON report of blame")
    options.add_roots(parser)
    options.add_source_folders(parser)
    options.add_workers(parser)


def run(arguments: Namespace) -> int:
    if arguments.serve:
        _serve(arguments)
    elif arguments.port is not None:
        raise InvalidValueError("--port is for --serve")
    elif (format := arguments.format or _format_of(arguments.output or "")) == "html":
        _write_page(arguments)
    else:
        _write_picture(arguments, format)
    return 0


def _serve(arguments: Namespace) -> None:
    from blockfreq.api.view import serve

    if arguments.output or arguments.top is not None or arguments.format not in (None, "html"):
        raise InvalidValueError("-o, --top and --format are for a file, and --serve writes none")
    server = serve(port=arguments.port or 0, **_page_arguments(arguments))
    with suppress(KeyboardInterrupt):  # which is the way to end it, and no failure
        say("serving until Ctrl-C")
        write_output(None, f"{server.url}\n".encode())
        server.run()


def _write_page(arguments: Namespace) -> None:
    from blockfreq.api.view import to_html

    page_arguments = _page_arguments(arguments)
    with open_output(arguments.output) as out:
        if out.isatty():
            raise InvalidValueError("add --serve, or name a file for the page, as in: -o page.html")
        out.write(to_html(top=arguments.top, **page_arguments).encode())


def _page_arguments(arguments: Namespace) -> dict[str, Any]:
    profile = new_profile = None
    if arguments.new_workload is None:
        inputs = read_inputs(arguments)
        if arguments.new_profile is not None:
            new_profile = load_named_profiles([arguments.new_profile], arguments)
    elif arguments.workload:
        from blockfreq.api.captured import load_workload

        old, new = arguments.workload, arguments.new_workload
        inputs = read_inputs(Namespace(**vars(arguments) | {"workload": [*old, new]}))
        profile = load_workload(*old, build=arguments.build)
        new_profile = load_workload(new, build=arguments.build)
    else:
        raise InvalidValueError("--new-workload needs a --workload to stand beside")
    return {
        "modules": inputs,
        "profile": profile,
        "new_profile": new_profile,
        "blame": arguments.blame,
        "functions": arguments.function,
        "roots": arguments.root,
        "source_dirs": arguments.source_dir,
        "solver": arguments.solver,
        "inference": arguments.inference,
    }


def _write_picture(arguments: Namespace, format: str) -> None:
    from blockfreq.api.analyze import analyze_one
    from blockfreq.report.dot import to_dot
    from blockfreq.report.svg import to_svg

    if arguments.new_profile or arguments.new_workload or arguments.blame:
        raise InvalidValueError("--new-profile, --new-workload and --blame are for a page")
    inputs = read_inputs(arguments)
    with open_output(arguments.output) as out:
        analysis = analyze_one(
            inputs, arguments.function, solver=arguments.solver, inference=arguments.inference
        )
        out.write((to_svg if format == "svg" else to_dot)(analysis).encode())


def _format_of(path: str) -> str:
    suffix = os.path.splitext(path)[1].lower()
    if suffix in _OTHER_PICTURES:
        raise InvalidValueError(
            f"view writes html, dot or svg; for {path}, pipe --format dot into: dot -T{suffix[1:]}"
        )
    return _SUFFIXES.get(suffix, "html")
