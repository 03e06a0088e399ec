"""What the commands share that run a command of the user's: taking it, and telling how it went."""

from __future__ import annotations

from argparse import SUPPRESS, ArgumentParser, Namespace

from blockfreq.cli.output import say
from blockfreq.driver.captured.outcome import Outcome
from blockfreq.support.errors import InvalidValueError


def add_command(parser: ArgumentParser) -> None:
    parser.epilog = "The exit status is COMMAND's own."
    parser.add_argument("command_words", nargs="*", help=SUPPRESS)


def command_of(arguments: Namespace) -> list[str]:
    """Return the user's command. Without options of ours, it needs no `--` before it."""
    if arguments.command_words and arguments.passed_on:
        raise InvalidValueError("put `--` before the whole command")
    return list(arguments.command_words or arguments.passed_on)


def report_outcome(outcome: Outcome) -> int:
    """Print an outcome's warnings and summary, and return its exit status."""
    for warning in outcome.warnings:
        say(f"warning: {warning}")
    say(outcome.summary)
    return outcome.status
