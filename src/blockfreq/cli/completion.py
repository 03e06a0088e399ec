"""`blockfreq completion`: a script for the shell, so that pressing Tab never starts Python."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace, _SubParsersAction

import shtab

from blockfreq.cli.main import build_parser
from blockfreq.cli.output import write_output

_HOW_TO_INSTALL = {
    "bash": "~/.local/share/bash-completion/completions/blockfreq",
    "zsh": '"${fpath[1]}/_blockfreq"',
    "fish": "~/.config/fish/completions/blockfreq.fish",
}
# The values of options with these placeholders are no paths.
_NOT_PATHS = ("NAME", "ADDRESS", "PIPELINE")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=tuple(_HOW_TO_INSTALL))
    parser.epilog = "to install it:\n" + "\n".join(
        f"  blockfreq completion {shell} > {path}" for shell, path in _HOW_TO_INSTALL.items()
    )


def run(arguments: Namespace) -> int:
    parser = build_parser()
    [commands] = [action for action in parser._actions if isinstance(action, _SubParsersAction)]
    for command in commands.choices.values():
        for action in command._actions:
            is_text = action.nargs != 0 and action.choices is None and action.type is None
            if action.metavar == "DIR":
                action.complete = shtab.DIRECTORY
            elif is_text and action.metavar not in _NOT_PATHS:
                action.complete = shtab.FILE
    write_output(None, shtab.complete(parser, arguments.shell).encode())
    return 0
