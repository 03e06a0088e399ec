"""Where results and messages go: results to stdout or `-o`, and all else to stderr."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from blockfreq.report.terminal import PLAIN, Style
from blockfreq.support.errors import InputError
from blockfreq.support.files import STANDARD_STREAM, replacing
from blockfreq.support.formatting import printable
from blockfreq.support.streams import writing_to


def say(message: str) -> None:
    """Tell the user something. It may quote their names, so it is made harmless first."""
    lines = map(printable, f"blockfreq: {message}".expandtabs().splitlines())
    print(*lines, sep="\n", file=sys.stderr, flush=True)


def output_style(path: str | None) -> Style:
    """Only a terminal gets a width and colour. COLUMNS, NO_COLOR and FORCE_COLOR have their say."""
    if path is not None and path != STANDARD_STREAM:
        return PLAIN
    may_color = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    if not sys.stdout.isatty():
        return Style(None, may_color and bool(os.environ.get("FORCE_COLOR")))
    from shutil import get_terminal_size

    return Style(get_terminal_size().columns, may_color)


@contextmanager
def open_output(path: str | None) -> Iterator[BinaryIO]:
    """Yield the file for results. A named one appears only once it is whole."""
    if path is not None and path != STANDARD_STREAM:
        with replacing(path) as file:
            yield file
        return
    try:
        with writing_to(os.dup(sys.stdout.fileno())) as file:
            yield file
    except OSError as error:
        raise InputError("<stdout>", f"cannot be written: {error.strerror}") from error


def write_output(path: str | None, content: bytes) -> None:
    with open_output(path) as file:
        file.write(content)
