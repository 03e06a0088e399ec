"""Finding and reading the source files that debug locations name."""

from __future__ import annotations

import codecs
import hashlib
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from blockfreq.ir.debug import Location
from blockfreq.support.files import note_input
from blockfreq.support.limits import MAX_SOURCE_BYTES

_HASH_BY_DIGITS = {32: "md5", 40: "sha1", 64: "sha256"}


class SourceFile(NamedTuple):
    """A file's text, which is the user's own: make it harmless before it is shown."""

    path: str  # where it was found, or else where the IR says that it is
    lines: list[str]  # line n is `lines[n - 1]`; empty if the file cannot be read
    note: str  # a sentence if it is missing or has changed since it was compiled, or else ""


class SourceFiles:
    """Reads each file once. `folders` are searched first, for any tail of a file's path."""

    def __init__(self, folders: Sequence[str] = ()) -> None:
        self._folders = folders
        self._files: dict[tuple[str, ...], SourceFile] = {}

    def read(self, location: Location, ir_path: str = "") -> SourceFile:
        """Return the file of a location. It is also sought beside the IR, and in this folder."""
        checksum, ir_folder = _checksum(location), os.path.dirname(ir_path)
        key = (location.directory, location.file, checksum, ir_folder)
        if key not in self._files:
            self._files[key] = self._find(location, ir_folder)
        file = self._files[key]
        if not file.note and not checksum and location.line > len(file.lines):
            note = f"{_changed(file.path)}: it has no line {location.line}"
            file = self._files[key] = file._replace(note=note)
        return file

    def _find(self, location: Location, ir_folder: str) -> SourceFile:
        """Of several files of that name, the one with the right checksum wins."""
        checksum = _checksum(location)
        recorded = os.path.join(location.directory, location.file)
        fallback: SourceFile | None = None
        for path in self._candidates(recorded, location.file, ir_folder):
            # The IR's names were read as UTF-8, which the locale's encoding may not be.
            file = read_source(os.fsdecode(path.encode(errors="surrogateescape")), checksum)
            if file is not None and not file.note:
                return file
            fallback = fallback or file
        return fallback or SourceFile(recorded, [], f"the source file {recorded} was not found")

    def _candidates(self, recorded: str, name: str, ir_folder: str) -> Iterator[str]:
        parts = [part for part in recorded.replace("\\", "/").split("/") if part]
        for folder in self._folders:
            yield from (os.path.join(folder, *parts[start:]) for start in range(len(parts)))
        yield recorded
        yield os.path.join(ir_folder, name)
        yield name
        yield os.path.join(ir_folder, *parts[-1:])


def _checksum(location: Location) -> str:
    subprogram = location.subprogram
    if subprogram is None or subprogram.file != location.file:
        return ""
    return subprogram.checksum.lower() if len(subprogram.checksum) in _HASH_BY_DIGITS else ""


def read_source(path: str, checksum: str = "") -> SourceFile | None:
    """Return the file at exactly this path, or None if there is none."""
    if not os.path.isfile(path):  # nor may the IR make us wait on a pipe or a device
        return None
    note_input(path)
    try:
        if os.path.getsize(path) > MAX_SOURCE_BYTES:
            return SourceFile(path, [], f"{path} is over {MAX_SOURCE_BYTES >> 20} MB, so not shown")
        with open(path, "rb") as file:
            data = file.read()
    except OSError as error:
        return SourceFile(path, [], f"{path} cannot be read: {error.strerror}")
    # Split as bytes: a compiler does not end a line at a form feed, as `str.splitlines` does.
    lines = data.removeprefix(codecs.BOM_UTF8).splitlines()
    note = _changed(path) if checksum and not _has_checksum(data, checksum) else ""
    return SourceFile(path, [line.decode(errors="replace") for line in lines], note)


def _has_checksum(data: bytes, checksum: str) -> bool:
    """A checkout with other line ends, or with a byte order mark, still has the same lines."""
    plain = data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    forms = (data, plain, plain.replace(b"\n", b"\r\n"))
    kind = _HASH_BY_DIGITS[len(checksum)]
    return any(hashlib.new(kind, f, usedforsecurity=False).hexdigest() == checksum for f in forms)


def _changed(path: str) -> str:
    return f"{path} has changed since it was compiled, so its lines may be out of place"
