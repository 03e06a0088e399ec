"""Reading a user's file, and writing one so that it is either whole or untouched."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from blockfreq.support.errors import InputError

StrPath = str | os.PathLike[str]

STANDARD_STREAM = "-"


def display_path(path: StrPath) -> str:
    """Return the name by which messages call an input."""
    return "<stdin>" if path == STANDARD_STREAM else os.fspath(path)


def read_bytes(path: StrPath) -> bytes:
    """Return the content of a file, or of standard input for `-`."""
    if path == STANDARD_STREAM:
        return sys.stdin.buffer.read()
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise InputError(os.fspath(path), f"cannot be read: {error.strerror}") from error


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only if the block ends without an error."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as device:  # renaming over /dev/null or a pipe would destroy it
                yield device
            return
        final = os.path.realpath(path)
        draft = f"{final}.{os.getpid()}.part"
        try:
            with open(draft, "wb") as file:
                if os.path.exists(final):
                    os.chmod(draft, os.stat(final).st_mode)
                yield file
            os.replace(draft, final)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(os.fspath(path), f"cannot be written: {error.strerror}") from error
