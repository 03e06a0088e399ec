"""From the paths that a user names to modules. Every command that takes IR comes through here."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from blockfreq.driver.diagnostics import Diagnostic
from blockfreq.driver.listener import Listener
from blockfreq.driver.workers import Workers
from blockfreq.ir.containers import (
    ELF_MAGIC,
    Found,
    Part,
    Wanted,
    describe_wanted,
    is_bare_ir,
    parts_in_memory,
    read_parts,
)
from blockfreq.ir.load import read_part
from blockfreq.ir.module import Module
from blockfreq.support.errors import InputError
from blockfreq.support.files import STANDARD_STREAM, StrPath
from blockfreq.toolchain.sources import Build, is_source

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile

_Listing = tuple[str, list[str | InputError] | None]  # a path, and its files if it is a directory

_PROGRAM_HAS_NO_BLOCKS = (
    "is a program, which only `hot` takes, since this command shows the blocks of IR. Give its "
    "sources or their IR in its place"
)


class Inputs(Iterator[Module]):
    """The modules in some files and directories, read one at a time, and how to work on them.

    Paths keep the order in which they are named, and a directory's files are sorted by path.
    A source file that is named is compiled, and one inside a directory is not. A job takes the
    `parts`, so that its workers do the reading.
    """

    def __init__(
        self,
        paths: Iterable[StrPath],
        build: Build | None = None,
        profile: Profile | None = None,
        workers: Workers | None = None,
        listener: Listener | None = None,
    ) -> None:
        """A `profile` decides the stage that sources are compiled to."""
        build = build or Build()
        if profile is not None:
            machine = build.machine or profile.counts_addresses
            build = build._replace(stage=profile.stage, has_profile=True, machine=machine)
        self._build = build
        self.profile = profile
        self.workers = workers or Workers()
        self.listener = listener or Listener()
        self.is_started = False
        self._modules = self._read_modules()
        names = [os.fspath(path) for path in paths]
        self._listings = [(path, _list_directory(path)) for path in names]
        self.file_count = sum(1 if found is None else len(found) for _, found in self._listings)
        self.files_read = 0
        self.skipped = 0  # files and archive members without IR
        self.diagnostics: list[Diagnostic] = []  # about the inputs as a whole

    def parts(self) -> Iterator[Part | InputError]:
        """Yield the parts that have IR, and an error in place of each that cannot be read.

        Like the modules, they can be taken only once.
        """
        if not self.is_started:
            self.is_started = True
            yield from self._all_parts()

    def set_programs_aside(self) -> tuple[list[str], bool]:
        """Return the linked programs, which are then not read, and whether other files remain."""
        from blockfreq.toolchain.binaries import is_program

        programs = [path for path, _ in self._listings if is_program(path)]
        self._listings = [listing for listing in self._listings if listing[0] not in programs]
        self.file_count -= len(programs)
        return programs, self.file_count > 0 or not programs

    def _all_parts(self) -> Iterator[Part | InputError]:
        for are_sources, listings in groupby(self._listings, _is_source_file):
            yield from (self._compiled if are_sources else self._read)(listings)

    def _compiled(self, listings: Iterable[_Listing]) -> Iterator[Part | InputError]:
        from blockfreq.toolchain.units import list_units

        paths = [path for path, _ in listings]
        units = list_units(paths)
        if self.profile is not None and self.profile.counts_addresses:
            from blockfreq.toolchain.mapped import link_program

            self.file_count += 1 - len(paths)
            yield from self._with_ir([link_program(units, self._build)])
            return
        if self._build.machine:
            from blockfreq.toolchain.mapped import compile_objects as compile_units
        else:
            from blockfreq.toolchain.capture import capture_ir as compile_units

        units = [unit for unit in units if unit.language is not None]
        self.file_count += len(units) - len(paths)
        for parts in compile_units(units, self._build):
            yield from self._with_ir(parts)

    def _read(self, listings: Iterable[_Listing]) -> Iterator[Part | InputError]:
        """A directory holds programs beside their objects, so its maps are read only if asked."""
        named, listed = (Wanted.EITHER, Wanted.BITCODE)
        if self._build.machine:
            named = listed = Wanted.MACHINE
        elif self.profile is not None:  # it is none of callgrind's, so it needs IR
            named = Wanted.BITCODE
        for path, found in listings:
            if found is None:
                yield from self._with_ir(self._named_parts(path, named))
                continue
            is_empty = True
            for file in found:
                parts = [file] if isinstance(file, InputError) else read_parts(file, False, listed)
                for part in self._with_ir(parts):
                    is_empty = False
                    yield part
            if is_empty:
                cause = f"no file in this directory holds {describe_wanted(listed)}"
                remedy = ". For its machine code, add --machine" if named is Wanted.EITHER else ""
                yield InputError(path, cause + remedy)

    def _named_parts(self, path: str, wanted: Wanted) -> Iterator[Found]:
        for part in read_parts(path, True, wanted):
            if (
                isinstance(part, InputError)
                and self.profile is not None
                and self.profile.measures_time
            ):
                from blockfreq.toolchain.binaries import is_program

                yield InputError(path, _PROGRAM_HAS_NO_BLOCKS) if is_program(path) else part
            else:
                yield part

    def __next__(self) -> Module:
        return next(self._modules)

    def close(self) -> None:
        """Yield no more modules."""
        self.is_started = True
        self._modules.close()

    def _read_modules(self) -> Generator[Module, None, None]:
        for part in self.parts():
            if isinstance(part, InputError):
                raise part
            yield from read_part(part)

    def _with_ir(self, parts: Iterable[Found]) -> Iterator[Part | InputError]:
        for part in parts:
            if part is None:
                self.skipped += 1
            else:
                yield _with_decoder(part) if isinstance(part, Part) else part
        self.files_read += 1


def sole_module(modules: Iterator[Module], name: str) -> Module:
    """Return the one module of the input called `name`, or raise if it has several."""
    module = next(modules)
    if next(modules, None) is not None:
        raise InputError(name, "holds several modules; read its file with `load_all`")
    return module


def modules_in_memory(content: bytes, name: str, machine: bool = False) -> Iterator[Module]:
    """Yield the modules, given what a file would hold."""
    parts = parts_in_memory(content, name, Wanted.MACHINE if machine else Wanted.EITHER)
    return (module for part in parts for module in read_part(_with_decoder(part)))


def _with_decoder(part: Part) -> Part:
    if not part.ir.startswith(ELF_MAGIC):
        return part
    from blockfreq.toolchain.disassembly import LlvmDecoder

    return part._replace(open_decoder=LlvmDecoder)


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
