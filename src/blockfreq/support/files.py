"""Reading a user's file, and writing one so that it is either whole or untouched.

A slip in `-o` must not cost the user a source, or the profile of a long run. So whatever is read
here is noted while a command runs, and `replacing` refuses to write over it.
"""

from __future__ import annotations

import errno
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, BinaryIO

from blockfreq.support.errors import InputError
from blockfreq.support.signals import uninterrupted
from blockfreq.support.streams import open_stream, writing_to

if TYPE_CHECKING:
    from pathlib import Path

StrPath = str | os.PathLike[str]
# A device and an inode, and the time of the last change, since a deleted file's inode is reused.
FileId = tuple[int, int, int]

STANDARD_STREAM = "-"

_inputs: set[FileId] | None = None  # None outside `guarding_inputs`


def display_path(path: StrPath) -> str:
    """Return the name by which messages call an input."""
    return "<stdin>" if path == STANDARD_STREAM else os.fspath(path)


def read_bytes(path: StrPath) -> bytes:
    """Return the content of a file, or of standard input for `-`."""
    with open_input(path) as file:
        return file.read()


@contextmanager
def open_input(path: StrPath) -> Iterator[BinaryIO]:
    """Yield a file, or standard input for `-`. Any failure to read it becomes an `InputError`."""
    note_input(path)
    try:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_STREAM else open(path, "rb") as file:
            yield file
    except OSError as error:
        raise InputError(display_path(path), f"cannot be read: {error.strerror}") from error


@contextmanager
def guarding_inputs() -> Iterator[None]:
    """Within this block, no file that any thread has read can be replaced."""
    global _inputs
    outer, _inputs = _inputs, set()
    try:
        yield
    finally:
        _inputs = outer


def note_input(path: StrPath) -> None:
    """Guard an input that is not read through this module, such as a compiler's source."""
    if _inputs is not None and (file := identify_file(path)) is not None:
        _inputs.add(file)


def forget_input(path: StrPath) -> None:
    """Allow a file that was read to be replaced, because editing it is the command's purpose."""
    if _inputs is not None:
        _inputs.discard(identify_file(path))


def take_inputs() -> list[FileId]:
    """Return and forget what a worker has read, for its parent's `add_inputs`."""
    return [] if _inputs is None else [_inputs.pop() for _ in range(len(_inputs))]


def add_inputs(files: Iterable[FileId]) -> None:
    if _inputs is not None:
        _inputs.update(files)


def refuse_if_input(output: StrPath) -> None:
    """Raise if `output` has been read. `replacing` calls this; call it sooner to spare a wait."""
    if _inputs and output != STANDARD_STREAM and identify_file(output) in _inputs:
        cause = "is an input, which the output would destroy; change -o"
        raise InputError(os.fspath(output), cause)


def identify_file(path: StrPath) -> FileId | None:
    """Return what tells a regular file from all others, or None for any other path."""
    with suppress(OSError, ValueError):
        status = os.stat(0 if path == STANDARD_STREAM else path)
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino, status.st_mtime_ns
    return None


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only if the block ends without an error.

    A device, a pipe or a name such as /dev/stdout cannot be replaced, and is written as it goes.
    """
    try:
        if os.path.basename(path) in ("", ".", ".."):
            raise IsADirectoryError(errno.EISDIR, "this names a folder, and not a file")
        if (descriptor := open_stream(path)) is not None:
            with writing_to(descriptor) as stream:
                yield stream
            return
        refuse_if_input(path)
        with _drafting(os.path.realpath(path)) as draft:
            yield draft
            refuse_if_input(path)  # most inputs are read while the output is written
    except OSError as error:
        raise InputError(os.fspath(path), f"cannot be written: {error.strerror}") from error


@contextmanager
def _drafting(final: str) -> Iterator[BinaryIO]:
    draft = os.path.join(os.path.dirname(final), f".blockfreq-{os.urandom(6).hex()}.part")
    try:
        with open(draft, "xb") as file:
            is_alike = _copy_ownership(final, draft)
            yield file
        if is_alike:
            os.replace(draft, final)
        else:
            from shutil import copyfile

            with uninterrupted():
                copyfile(draft, final)
    finally:
        with uninterrupted(), suppress(FileNotFoundError):
            os.unlink(draft)


def _copy_ownership(final: str, draft: str) -> bool:
    """Give `draft` the owner, group and mode of any `final`. Return False if we may not."""
    try:
        old, new = os.stat(final), os.stat(draft)
        os.chmod(draft, old.st_mode)
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            os.chown(draft, old.st_uid, old.st_gid)
    except FileNotFoundError:
        pass
    except OSError:
        return False
    return True


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a new temporary folder. No signal gets between its making and its removal."""
    from pathlib import Path
    from tempfile import TemporaryDirectory

    folder = None
    try:
        with uninterrupted():
            folder = TemporaryDirectory(prefix="blockfreq-", ignore_cleanup_errors=True)
        yield Path(folder.name)
    finally:
        if folder is not None:
            with uninterrupted():
                folder.cleanup()


def resolve(directory: str, path: str) -> str:
    """Return the absolute name of what `path` opens from `directory`.

    Links among its folders are followed, since `..` leads out of a link's target. A file that is
    itself a link keeps its name.
    """
    folder, name = os.path.split(os.path.join(directory, path))
    return os.path.join(os.path.realpath(folder), name)
