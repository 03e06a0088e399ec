"""Reading a compile_commands.json, as CMake, Meson, Bear and `ninja -t compdb` write it."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from blockfreq.support.errors import InputError
from blockfreq.support.files import resolve
from blockfreq.support.json_files import read_json
from blockfreq.toolchain.arguments import clang_options, expand_flag_files, is_input
from blockfreq.toolchain.flags import Option, language_option, without_precompiled_headers
from blockfreq.toolchain.invocations import Invocation, list_invocations
from blockfreq.toolchain.sources import CXX, C, Unit, language_named, language_of

_ASSEMBLY_SUFFIXES = (".s", ".S", ".sx")
_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".H")
_COMPILE_FLAGS = (("-c",), ("-S",), ("--precompile",))
_PREPROCESS_FLAGS = (("-E",), ("-M",), ("-MM",))


class _Compilation(NamedTuple):
    invocation: Invocation
    path: str  # as the command spells it
    kind: str | None  # the `-x` that is in force for it
    options: list[Option]  # less `-x` and sources

    @property
    def is_header(self) -> bool:
        return "header" in self.kind if self.kind else self.path.endswith(_HEADER_SUFFIXES)


def read_database(path: str) -> list[Unit]:
    """Return a unit for each entry that compiles C, C++ or assembly.

    Entries that link, copy, generate, scan or precompile a header are passed over.
    """
    compilations = list(_read_entries(path))
    headers = {}  # by the precompiled file
    for header in (compilation for compilation in compilations if compilation.is_header):
        directory = header.invocation.directory
        output = _output(header.options) or header.path + ".gch"
        headers[resolve(directory, output)] = resolve(directory, header.path)
    found = (_as_unit(each, headers) for each in compilations if not each.is_header)
    units = [unit for unit in found if unit is not None]
    # Any other program with `-c` is taken for a compiler, but it may be `install -c` or `gzip -c`.
    compiled = {unit.full_path for unit in units if unit.compiler}
    units = [unit for unit in units if unit.compiler or unit.full_path not in compiled]
    if not any(unit.language for unit in units):
        raise InputError(path, "lists no C or C++ source with a command that compiles it")
    return units


def _read_entries(path: str) -> Iterator[_Compilation]:
    remedy = "JSON input must be a compile_commands.json"
    entries = read_json(path, remedy)
    if not isinstance(entries, list):
        raise InputError(path, f"this is not a list of commands. {remedy}")
    for number, entry in enumerate(entries, 1):
        try:
            yield from _read_entry(entry, os.path.dirname(os.path.abspath(path)))
        except ValueError as error:
            raise InputError(path, str(error), position=f"entry {number}") from error


def _read_entry(entry: object, home: str) -> Iterator[_Compilation]:
    if not isinstance(entry, dict):
        raise ValueError("expected an object")
    file, directory = entry.get("file"), entry.get("directory", ".")
    words = entry.get("arguments")
    if words is None and isinstance(entry.get("command"), str):
        words = shlex.split(entry["command"])
    if not isinstance(words, list):
        raise ValueError('expected "arguments" as a list, or "command" as a string')
    if not all(isinstance(word, str) for word in (file, directory, *words)):
        raise ValueError('"file", "directory" and each argument must be a string')
    directory = os.path.join(home, directory)
    source = resolve(directory, str(file))
    for invocation in list_invocations(words, directory):
        if invocation.is_microsoft_compiler:
            raise ValueError(f"{invocation.program} takes Microsoft's flags, which are not read")
        compilation = _compilation_of(source, invocation)
        if compilation is not None:
            yield compilation


def _compilation_of(source: str, invocation: Invocation) -> _Compilation | None:
    directory = invocation.directory
    given = clang_options(expand_flag_files(invocation.words, directory))
    compiles = any(flag in given for flag in _COMPILE_FLAGS)
    if not (compiles or invocation.is_compiler) or any(flag in given for flag in _PREPROCESS_FLAGS):
        return None
    options: list[Option] = []
    path = kind = source_kind = None
    names_others = False
    for option in given:
        if named := language_option(option):
            kind = None if named == "none" else named
        elif not is_input(option):
            options.append(option)
        elif os.path.realpath(os.path.join(directory, option[0])) == os.path.realpath(source):
            path, source_kind = option[0], kind
        elif language_of(option[0]) or option[0].endswith(_ASSEMBLY_SUFFIXES):
            names_others = True
        else:
            options.append(option)  # a library, or the value of an option that we do not know
    if path is not None:
        return _Compilation(invocation, path, source_kind, options)
    if invocation.is_compiler and compiles and not names_others:  # it leaves the file to "file"
        return _Compilation(invocation, source, kind, options)
    return None


def _as_unit(compilation: _Compilation, headers: dict[str, str]) -> Unit | None:
    invocation, path, kind, options = compilation
    if kind is None and path.endswith(".c") and invocation.takes_c_for_cxx:
        kind = "c++"
    language = language_named(kind) if kind else language_of(path)
    is_assembly = kind.startswith("assembler") if kind else path.endswith(_ASSEMBLY_SUFFIXES)
    if language not in (C, CXX) and not (is_assembly and invocation.is_compiler):
        return None
    directory = os.path.realpath(invocation.directory)
    options = without_precompiled_headers(options, directory, headers)
    flags = invocation.implied_flags(language == CXX) + ([f"-x{kind}"] if kind else [])
    flags += [word for option in options for word in option]
    program = invocation.program
    compiler = os.path.join(directory, program) if os.sep in program else program
    return Unit(
        path, language, tuple(flags), directory, compiler if invocation.is_compiler else None
    )


def _output(options: list[Option]) -> str | None:
    outputs = ("".join(option)[2:] for option in reversed(options) if option[0].startswith("-o"))
    return next(outputs, None)
