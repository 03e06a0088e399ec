"""From the paths that a user names to modules. Every command that takes IR comes through here."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Protocol, runtime_checkable

from blockfreq.ir.containers import (
    HOW_TO_GET_IR,
    Found,
    Part,
    is_bare_ir,
    parts_in_memory,
    read_parts,
)
from blockfreq.ir.load import read_part
from blockfreq.ir.module import Module
from blockfreq.support.errors import InputError
from blockfreq.support.files import STANDARD_STREAM, StrPath, display_path
from blockfreq.toolchain.sources import Build, as_words, is_source

_Listing = tuple[str, list[str | InputError] | None]  # a path, and its files if it is a directory


@runtime_checkable
class LlvmliteModule(Protocol):
    """What `llvmlite.ir.Module` and `llvmlite.binding.ModuleRef` share. Both print as IR."""

    name: str
    triple: str
    data_layout: str


class Inputs:
    """The IR in some files and directories, read a part at a time.

    Paths keep the order in which they are named, and a directory's files are sorted by path.
    A source file that is named is compiled, and one inside a directory is not.
    """

    def __init__(self, paths: Iterable[StrPath], build: Build | None = None) -> None:
        self._build = build or Build()
        names = [os.fspath(path) for path in paths]
        self._listings = [(path, _list_directory(path)) for path in names]
        self.file_count = sum(1 if found is None else len(found) for _, found in self._listings)
        self.files_read = 0
        self.skipped = 0  # files and archive members without IR

    def parts(self) -> Iterator[Part | InputError]:
        """Yield the parts that have IR, and an error in place of each that cannot be read."""
        for are_sources, listings in groupby(self._listings, _is_source_file):
            yield from (self._compiled if are_sources else self._read)(listings)

    def _compiled(self, listings: Iterable[_Listing]) -> Iterator[Part | InputError]:
        from blockfreq.toolchain.capture import capture_ir
        from blockfreq.toolchain.units import list_units

        paths = [path for path, _ in listings]
        units = [unit for unit in list_units(paths) if unit.language is not None]
        self.file_count += len(units) - len(paths)
        for parts in capture_ir(units, self._build):
            yield from self._with_ir(parts)

    def _read(self, listings: Iterable[_Listing]) -> Iterator[Part | InputError]:
        for path, found in listings:
            if found is None:
                yield from self._with_ir(read_parts(path, True))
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
            yield from read_part(part)

    def _with_ir(self, parts: Iterable[Found]) -> Iterator[Part | InputError]:
        for part in parts:
            if part is None:
                self.skipped += 1
            else:
                yield part
        self.files_read += 1


def load(
    source: StrPath | bytes | bytearray | memoryview | LlvmliteModule,
    *,
    flags: str | Sequence[str] = (),
    compiler: str | None = None,
    for_samples: bool = False,
) -> Module:
    """Index the module in textual IR, bitcode, an object or an archive. `-` is standard input.

    `source` is a path, or the IR itself: bytes, a module of llvmlite's, or a string that has
    several lines or starts with `define`.

    A body is read when it is first analysed, so that is when a fault inside it is reported.

    A C, C++ or Rust source is compiled with `flags`, as far as the pass that an instrumented
    profile belongs to, or with `for_samples` a sample profile.
    """
    if isinstance(source, os.PathLike) or (isinstance(source, str) and not _is_ir_text(source)):
        name = display_path(source)
        modules = load_all(source, flags=flags, compiler=compiler, for_samples=for_samples)
    else:
        name, content = _in_memory(source)
        modules = (module for part in parts_in_memory(content, name) for module in read_part(part))
    module = next(modules)
    if next(modules, None) is not None:
        raise InputError(name, "holds several modules; read its file with `load_all`")
    return module


def _is_ir_text(text: str) -> bool:
    return "\n" in text or text.lstrip().startswith("define ")


def _in_memory(source: object) -> tuple[str, bytes]:
    """Return a name for messages, and the content."""
    if isinstance(source, bytes | bytearray | memoryview):
        return "<bytes>", bytes(source)
    if isinstance(source, str):
        return "<string>", source.encode("utf-8", "surrogateescape")
    if isinstance(source, LlvmliteModule):
        return f"<llvmlite {source.name}>" if source.name else "<llvmlite>", str(source).encode()
    raise TypeError(f"load takes a path, IR as text or bytes, or an llvmlite module: {source!r}")


def load_all(
    *paths: StrPath,
    flags: str | Sequence[str] = (),
    compiler: str | None = None,
    for_samples: bool = False,
) -> Iterator[Module]:
    """Yield each module in these files, directories, archives and objects, one at a time.

    A file without IR is skipped inside a directory or an archive, and is an error otherwise.
    Sources and a `compile_commands.json` are compiled, as by `load`.
    """
    return Inputs(paths, Build(as_words(flags), compiler, for_samples)).modules()


def _is_source_file(listing: _Listing) -> bool:
    path, found = listing
    return found is None and is_source(path) and not is_bare_ir(path)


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
