"""The options that commands share."""

from __future__ import annotations

import os
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Collection

from blockfreq.analysis.options import INFERENCES, SOLVERS

_ROWS_FOR_PEOPLE = 20


def add_inputs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="LLVM IR as text or bitcode, or an object, archive or directory that holds some; "
        "a C, C++ or Rust source, or a compile_commands.json; - is standard input "
        "(default: the captured build)",
    )
    add_build(parser)
    add_workloads(parser)
    add_compiler_options(parser)
    parser.set_defaults(jobs=1, scheduler=None)


def add_build(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--build", metavar="DIR", help="the captured build (default: the nearest .blockfreq)"
    )


def add_workloads(parser: ArgumentParser, about: str = "only the runs of this workload") -> None:
    parser.add_argument(
        "--workload", action="append", default=[], metavar="NAME", help=f"{about}; may be repeated"
    )


def add_compiler_options(
    parser: ArgumentParser, about: str = "flags for compiling sources, as are the words after --"
) -> None:
    parser.add_argument(
        "--flags", action="append", default=[], help=f"{about}; may be repeated, or quoted as one"
    )
    parser.add_argument(
        "--compiler", metavar="PROGRAM", help="the clang or rustc to use (default: PATH's newest)"
    )


def add_machine(
    parser: ArgumentParser,
    about: str = "read machine code: compile sources that far, and prefer a block address map to "
    "embedded bitcode",
) -> None:
    parser.add_argument("--machine", action="store_true", help=about)


def add_profiles(parser: ArgumentParser, about: str) -> None:
    parser.add_argument("-p", "--profile", action="append", default=[], metavar="FILE", help=about)


def add_run(parser: ArgumentParser, about: str) -> None:
    parser.add_argument("--run", dest="run_args", metavar="ARGS", help=about)


def add_functions(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-f",
        "--function",
        action="append",
        default=[],
        metavar="NAME",
        help="only the functions with this name or glob; may be repeated",
    )


def add_analysis_options(parser: ArgumentParser, solver: str | None = "llvm") -> None:
    """`solver` is the default, or None for a command that solves nothing."""
    add_functions(parser)
    add_profiles(
        parser, "counters, samples, or the output of perf or callgrind; several are merged"
    )
    parser.add_argument(
        "--program",
        action="append",
        default=[],
        metavar="FILE",
        help="a program or library that perf sampled, if it has moved; may be repeated",
    )
    parser.add_argument(
        "--salvage",
        action=BooleanOptionalAction,
        help="fit stale samples to the changed code, as LLVM does (default: only pseudo-probes)",
    )
    add_run(
        parser,
        "build the sources, run the program with these arguments ('' for none), and use that "
        "profile",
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


def add_output_options(parser: ArgumentParser, formats: Collection[str]) -> None:
    """The first of `formats` is the default."""
    if formats:
        parser.add_argument(
            "--format",
            choices=list(formats),
            default=next(iter(formats)),
            help="what to write (default: %(default)s)",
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


def add_top_rows(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-n",
        "--top",
        type=count_or_all,
        metavar="N",
        help=f"how many to list; 0 is all (default: {_ROWS_FOR_PEOPLE} as text, or else all)",
    )


def top_rows(arguments: Namespace) -> int | None:
    """Return how many rows of a ranking to list. None and 0 mean all."""
    top: int | None = arguments.top
    return _ROWS_FOR_PEOPLE if top is None and arguments.format == "text" else top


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


def add_workers(parser: ArgumentParser) -> None:
    where = parser.add_argument_group("workers").add_mutually_exclusive_group()
    where.add_argument(
        "-j",
        "--jobs",
        type=job_count,
        default=None,
        metavar="N",
        help="share the work among N processes, or 'auto' for one per core "
        "(default: 1 for named files, and auto for a captured build)",
    )
    where.add_argument(
        "--scheduler", metavar="ADDRESS", help="share the files among a Dask cluster's workers"
    )


def job_count(text: str) -> int:
    if text == "auto":
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a positive number or 'auto', not {text!r}")
    return int(text)
