"""From the paths that a user names to modules. Every command that takes IR comes through here."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from blockfreq.errors import InputError
from blockfreq.files import STANDARD_STREAM, StrPath
from blockfreq.ir.containers import HOW_TO_GET_IR, Found, Part, read_parts
from blockfreq.ir.load import read_modules
from blockfreq.ir.module import Module


class Inputs:
    """The IR in some files and directories, read a part at a time.

    Paths keep the order in which they are named, and a directory's files are sorted by path.
    """

    def __init__(self, paths: Iterable[StrPath]) -> None:
        names = [os.fspath(path) for path in paths]
        self._listings = [(path, _list_directory(path)) for path in names]
        self.file_count = sum(1 if found is None else len(found) for _, found in self._listings)
        self.files_read = 0
        self.skipped = 0  # files and archive members without IR

    def parts(self) -> Iterator[Part | InputError]:
        """Yield the parts that have IR, and an error in place of each that cannot be read."""
        for path, found in self._listings:
            if found is None:
                yield from self._with_ir(self._named_file(path))
                continue
            is_empty = True
            for file in found:
                parts = [file] if isinstance(file, InputError) else read_parts(file, False)
                for part in self._with_ir(parts):
                    is_empty = False
                    yield part
            if is_empty:
                yield InputError(path, f"no file in this directory holds LLVM IR; {HOW_TO_GET_IR}")

    def modules(self) -> Iterator[Module]:
        """Yield modules one at a time, so that only the caller decides how many stay in memory."""
        for part in self.parts():
            if isinstance(part, InputError):
                raise part
            yield from read_modules(part.ir, part.name)

    def _named_file(self, path: str) -> Iterable[Found]:
        return read_parts(path, True)

    def _with_ir(self, parts: Iterable[Found]) -> Iterator[Part | InputError]:
        for part in parts:
            if part is None:
                self.skipped += 1
            else:
                yield part
        self.files_read += 1


def load_all(*paths: StrPath) -> Iterator[Module]:
    """Yield each module in these files, directories, archives and objects, one at a time.

    A file without IR is skipped inside a directory or an archive, and is an error otherwise.
    """
    return Inputs(paths).modules()


def _list_directory(path: str) -> list[str | InputError] | None:
    """Return the regular files below a directory, or None if `path` is not one."""
    if path == STANDARD_STREAM or not os.path.isdir(path):
        return None
    unreadable: list[OSError] = []
    files = [
        os.path.join(folder, name)
        for folder, _, names in os.walk(path, onerror=unreadable.append)
        for name in names
    ]
    errors = sorted((error.filename, f"cannot be read: {error.strerror}") for error in unreadable)
    return [*(InputError(*error) for error in errors), *sorted(filter(os.path.isfile, files))]
