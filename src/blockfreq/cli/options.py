"""The options that commands share, and what the user hears of how they fared."""

from __future__ import annotations

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator, Sequence

from blockfreq.analysis.analyze import INFERENCES, SOLVERS
from blockfreq.analysis.options import Diagnostics, Options, require_matches
from blockfreq.cli.output import say
from blockfreq.driver.inputs import Inputs
from blockfreq.ir.module import Module
from blockfreq.support.errors import InputError, InvalidValueError
from blockfreq.support.files import STANDARD_STREAM, read_bytes
from blockfreq.support.formatting import plural
from blockfreq.toolchain.sources import Build, as_words, is_source

_MAX_WARNINGS = 10
_PROFILE_SUFFIXES = (".profraw", ".profdata", ".proftext", ".prof", ".afdo")
_MENDING_STALE_COUNTERS = (
    "counters fit only the IR at the pass that placed them. Give the source with the build's flags "
    "(the default is -O2), or run `blockfreq record` again if those have changed"
)


def add_inputs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="LLVM IR as text or bitcode, or an object, archive or directory that holds some; "
        "a C, C++ or Rust source, or a compile_commands.json; - is standard input",
    )
    add_compiler_options(parser)


def add_compiler_options(
    parser: ArgumentParser, about: str = "flags for compiling sources, as are the words after --"
) -> None:
    parser.add_argument(
        "--flags", action="append", default=[], help=f"{about}; may be repeated, or quoted as one"
    )
    parser.add_argument(
        "--compiler", metavar="PROGRAM", help="the clang or rustc to use (default: PATH's newest)"
    )
    parser.set_defaults(for_samples=False)


def add_analysis_options(parser: ArgumentParser, solver: str | None = "llvm") -> None:
    """`solver` is the default, or None for a command that solves nothing."""
    parser.add_argument(
        "-f",
        "--function",
        action="append",
        default=[],
        metavar="NAME",
        help="only the functions with this name or glob; may be repeated",
    )
    parser.add_argument(
        "-p",
        "--profile",
        action="append",
        default=[],
        metavar="FILE",
        help="an instrumented or sample profile; several are merged",
    )
    parser.add_argument(
        "--inference",
        choices=INFERENCES,
        default=INFERENCES[0],
        help="how samples become edge counts (default: %(default)s)",
    )
    if solver is None:
        parser.set_defaults(solver=SOLVERS[0])
        return
    parser.add_argument(
        "--solver",
        choices=SOLVERS,
        default=solver,
        help="how probabilities become frequencies (default: %(default)s)",
    )


def add_output_options(parser: ArgumentParser, formats: Sequence[str]) -> None:
    """The first of `formats` is the default."""
    if formats:
        parser.add_argument(
            "--format", choices=formats, default=formats[0], help="(default: %(default)s)"
        )
    parser.add_argument("-o", "--output", metavar="FILE", help="write here, not to standard output")


def add_source_folders(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--source-dir",
        action="append",
        type=_directory,
        default=[],
        metavar="DIR",
        help="look here for source files that have moved since the build; may be repeated",
    )


def add_roots(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--root",
        action="append",
        default=[],
        metavar="NAME",
        help="estimate from one call of this function or glob; may be repeated "
        "(default: main, or else every exported function)",
    )


def count_or_all(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"expected a number, or 0 for all, not {text!r}")
    return int(text)


def _directory(path: str) -> str:
    if not os.path.isdir(path):
        raise ArgumentTypeError(f"{path!r} is not a directory")
    return path


def _check_paths(arguments: Namespace, edits_ir: bool) -> None:
    """A slip in `-o` must not cost the user a source, or the profile of a long run."""
    given = vars(arguments)
    files = given.get("files", [])
    others = [given[name] for name in ("old", "new", "ir", "new_profile") if given.get(name)]
    others += arguments.profile
    if [*files, *others].count(STANDARD_STREAM) > 1:
        raise InvalidValueError("standard input (-) can be read only once; name a file")
    _refuse_profiles(files)
    output = given.get("output") or STANDARD_STREAM
    if output == STANDARD_STREAM or not os.path.isfile(output):
        return
    for path in [*(filter(is_source, files) if edits_ir else files), *others]:
        if os.path.exists(path) and os.path.samefile(path, output):
            raise InputError(output, "is an input, which the output would destroy; change -o")


def _refuse_profiles(files: Sequence[str]) -> None:
    """After `-p *.profraw`, all but the first of them stand among the inputs."""
    for path in files:
        if path.endswith(_PROFILE_SUFFIXES) and os.path.isfile(path):
            from blockfreq.profile.load import is_profile

            if is_profile(read_bytes(path)):
                raise InputError(path, "is a profile, and not IR; put --profile before each one")


def read_settings(arguments: Namespace, edits_ir: bool = False) -> Options:
    _check_paths(arguments, edits_ir)
    profile = None
    if arguments.profile:
        from blockfreq.profile.load import load_profile

        profile = load_profile(*arguments.profile)
        for warning in profile.warnings[:_MAX_WARNINGS]:
            say(f"warning: {warning}")
        arguments.for_samples = profile.kind == "sample"
    return Options(tuple(arguments.function), profile, arguments.solver, arguments.inference)


def read_build(arguments: Namespace, more_flags: Sequence[str] = ()) -> Build:
    """Call `read_settings` first, since the kind of profile decides how far sources compile."""
    flags = [word for words in arguments.flags for word in as_words(words)]
    return Build((*flags, *more_flags), arguments.compiler, arguments.for_samples)


def find_inputs(arguments: Namespace) -> Inputs:
    return Inputs(arguments.files, read_build(arguments, arguments.passed_on))


def read_inputs(arguments: Namespace) -> Iterator[Module]:
    inputs = find_inputs(arguments)
    yield from inputs.modules()
    report_skipped(inputs)


def report_skipped(inputs: Inputs) -> None:
    if inputs.skipped:
        say(f"skipped {plural(inputs.skipped, 'file')} without LLVM IR")


def report_diagnostics(diagnostics: Diagnostics, settings: Options) -> None:
    """Print the warnings and the profile's summary. Raise if `--function` found nothing."""
    for warning in diagnostics.warnings[:_MAX_WARNINGS]:
        say(f"warning: {warning}")
    if len(diagnostics.warnings) > _MAX_WARNINGS:
        say(f"warning: and {len(diagnostics.warnings) - _MAX_WARNINGS:,} more like these")
    require_matches(settings, diagnostics)
    if not diagnostics.functions:
        say("warning: the input defines no function")
    elif settings.profile is not None:
        kinds = ("matched", "stale", "missing")
        say(
            "profile: "
            + ", ".join(f"{diagnostics.profile_matches[kind]:,} {kind}" for kind in kinds)
        )
        if not diagnostics.profile_matches["matched"]:
            say(f"warning: {diagnostics.no_match_advice}")
        elif diagnostics.profile_matches["stale"] and settings.profile.kind == "instrumented":
            say(f"note: {_MENDING_STALE_COUNTERS}")  # small functions match at any stage
