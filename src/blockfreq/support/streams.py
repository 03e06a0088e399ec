"""Writing to pipes, devices and standard streams, so that their fate changes no exit status."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_BUFFER_SIZE = 1 << 18
_MAX_LINKS = 40  # as Linux has it


class _Stream(io.FileIO):
    """Drops what it is given once a write has failed with `tolerated`."""

    def __init__(self, descriptor: int, tolerated: type[OSError], closefd: bool = True) -> None:
        super().__init__(descriptor, "w", closefd)
        self.tolerated = tolerated
        self.is_dropping = False

    def write(self, data: ReadableBuffer, /) -> int:
        try:
            while not self.is_dropping:
                written: int | None = super().write(data)
                if written is not None:
                    return written
                from select import select

                select([], [self], [])  # whoever shares the pipe has made it non-blocking
        except self.tolerated:
            self.is_dropping = True
        return memoryview(data).nbytes


@contextmanager
def writing_to(descriptor: int) -> Iterator[BinaryIO]:
    """Yield a file that owns `descriptor`.

    A reader that leaves early, as `head` does, is no error: the work goes on to its true status.
    """
    stream = _Stream(descriptor, BrokenPipeError)
    with io.BufferedWriter(stream, _BUFFER_SIZE) as file:
        stream.write(b"")  # a closed stream fails here, before the work
        try:
            yield file
        except KeyboardInterrupt:
            stream.is_dropping = True  # or else we might wait for a reader that has stalled
            raise


def open_stream(path: str | os.PathLike[str]) -> int | None:
    """Return a descriptor to write to, unless `path` is a regular file or none at all.

    For /dev/stdout and its like it is a copy of ours, since opening it anew would undo a `>>`.
    """
    link = os.fspath(path)
    for _ in range(_MAX_LINKS):
        folder, name = os.path.split(link)
        if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return os.dup(int(name))
        if not os.path.islink(link):
            break
        link = os.path.join(folder, os.readlink(link))
    return os.open(path, os.O_WRONLY) if os.path.exists(path) and not os.path.isfile(path) else None


def secure_standard_streams() -> None:
    """Make closed standard streams fail only when they are used, and standard error never.

    Each closed one gets a stand-in, or else the next file to be opened would take its number.
    """
    for descriptor, access in enumerate((os.O_WRONLY, os.O_RDONLY, os.O_WRONLY)):
        try:
            os.fstat(descriptor)
        except OSError:
            os.set_inheritable(os.open(os.devnull, access), True)
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BufferedReader(io.FileIO(0, closefd=False)))
    sys.stdout = _as_text(_Stream(1, BrokenPipeError, closefd=False), sys.stdout)
    sys.stderr = _as_text(_Stream(2, OSError, closefd=False), sys.stderr)


def _as_text(stream: _Stream, like: object) -> io.TextIOWrapper:
    encoding = getattr(like, "encoding", "utf-8")
    buffer = io.BufferedWriter(stream)
    return io.TextIOWrapper(buffer, encoding, "backslashreplace", line_buffering=True)
