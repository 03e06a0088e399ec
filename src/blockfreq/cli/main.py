"""The `blockfreq` command: picks a subcommand, and turns its outcome into an exit status.

A subcommand is the module `blockfreq.cli.NAME`, with `configure(parser)` and `run(arguments)`.
Only the one that is asked for gets imported, since builds call us on many small files.
"""

from __future__ import annotations

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from blockfreq.cli.help import COMMANDS, OVERVIEW, CommandParser, list_commands
from blockfreq.cli.output import open_output, say
from blockfreq.cli.signals import Stopped, handle_stop_signals, ignore_stop_signals
from blockfreq.support.errors import BlockfreqError
from blockfreq.support.files import guarding_inputs
from blockfreq.support.streams import secure_standard_streams
from blockfreq.support.version import VERSION

EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130

# Unless one of these modules is loaded, nothing waits for the interpreter's end.
_ACTING_AT_EXIT = ("atexit", "threading", "cProfile")


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of all commands, which completion needs."""
    parser = _main_parser()
    subparsers = parser.add_subparsers(metavar="COMMAND", parser_class=CommandParser)
    for name, command in COMMANDS.items():
        _configure(name, subparsers.add_parser(name, help=command.summary))
    return parser


def _main_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="blockfreq",
        usage="%(prog)s COMMAND [OPTION...]",
        description=OVERVIEW,
        epilog=list_commands(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=describe_build())
    return parser


def _configure(name: str, parser: CommandParser) -> CommandParser:
    module = import_module(f"blockfreq.cli.{name}")
    module.configure(parser)
    parser.describe(COMMANDS[name])
    parser.set_defaults(run=module.run)
    return parser


def _parse(words: list[str]) -> argparse.Namespace:
    if not words or words[0] not in COMMANDS:
        overview = _main_parser()
        overview.add_argument("COMMAND", choices=COMMANDS, help=argparse.SUPPRESS)
        overview.parse_args(words[:1])  # which exits, with the help, the version or an error
    parser = _configure(words[0], CommandParser(f"blockfreq {words[0]}"))
    arguments, left_over = parser.parse_known_args(words[1:])
    # Files may stand on both sides of an option, but only the slower way of parsing allows that.
    return parser.parse_intermixed_args(words[1:]) if left_over else arguments


def describe_build() -> str:
    from blockfreq.graph import adjacency

    build = "interpreted" if adjacency.__file__.endswith(".py") else "compiled"
    return f"blockfreq {VERSION} ({build})"


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status. Only findings give 1, so that gates can tell."""
    try:
        with guarding_inputs():
            return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except KeyboardInterrupt as interrupt:
        return interrupt.status if isinstance(interrupt, Stopped) else EXIT_INTERRUPTED
    except Exception as error:
        if os.environ.get("BLOCKFREQ_TRACEBACK"):
            sys.excepthook(type(error), error, error.__traceback__)
        message = "out of memory" if isinstance(error, MemoryError) else _describe(error)
    say(f"error: {message}")  # by now the failed work has given its memory back
    return EXIT_BAD_INPUT


def _dispatch(words: list[str]) -> int:
    # What follows `--` is for the user's own program or compiler, and is not ours to parse.
    split = words.index("--") if "--" in words else len(words)
    try:
        arguments = _parse(_attach_flags(words[:split]))
    except SystemExit:
        with open_output(None):  # argparse does not notice if its help cannot be written
            sys.stdout.flush()
        raise
    arguments.passed_on = words[split + 1 :]
    return int(arguments.run(arguments))


def _describe(error: Exception) -> str:
    if isinstance(error, BlockfreqError):
        return str(error)
    cause = " ".join(f"{type(error).__name__}: {error}".split())
    return f"unexpected {cause} (BLOCKFREQ_TRACEBACK=1 shows where)"


def _attach_flags(words: list[str]) -> list[str]:
    """argparse would take the value in `--flags -lm` for an option of ours."""
    attached: list[str] = []
    for word in words:
        if attached and attached[-1] in ("--flags", "--run", "--drop-flag"):
            attached[-1] += f"={word}"
        else:
            attached.append(word)
    return attached


def run() -> NoReturn:
    secure_standard_streams()
    try:
        handle_stop_signals()
        status = main()
        ignore_stop_signals()
    except Stopped as stop:
        status = stop.status
    with suppress(OSError):  # or Python would try again to flush it, and exit with 120
        sys.stdout.close()
    # To free every object on the way out takes 5% of a small run's time.
    if sys.modules.keys().isdisjoint(_ACTING_AT_EXIT):
        sys.stderr.flush()
        os._exit(status)
    gc.freeze()
    sys.exit(status)
