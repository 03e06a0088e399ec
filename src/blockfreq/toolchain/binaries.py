"""Reading a linked program's symbols and source lines, with llvm-nm and llvm-symbolizer."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from blockfreq.ir.debug import Location, Subprogram
from blockfreq.profile.binary import Binary, Segment, Symbol
from blockfreq.support.errors import InputError
from blockfreq.support.files import open_input
from blockfreq.toolchain.find import find_tool
from blockfreq.toolchain.process import run_tool

OFFLINE = {"DEBUGINFOD_URLS": ""}  # or the tools would ask a server for what a file lacks

_PART = re.compile(r"\.(cold|eh|__part\.\d+)$")  # of a function that the back end has split
_FUNCTION = re.compile(r"^([0-9a-f]+) ([0-9a-f]+) [TtWwi] (.+)$", re.MULTILINE)


def is_program(path: str) -> bool:
    """Tell whether a path names a linked ELF file: a program or a shared library."""
    with suppress(OSError):  # whoever reads it next says what is wrong
        if os.path.isfile(path):
            with open(path, "rb") as file:
                head = file.read(18)
            return head[:4] == b"\x7fELF" and head[16:].strip(b"\0") in (b"\2", b"\3")
    return False


def read_binary(path: str) -> Binary:
    """Return the build id, the layout and the functions of an ELF program or library."""
    from elftools.elf.elffile import ELFFile
    from elftools.elf.segments import NoteSegment

    with open_input(path) as file:
        try:
            headers = list(ELFFile(file).iter_segments())
            notes = [n for h in headers if isinstance(h, NoteSegment) for n in h.iter_notes()]
        except Exception as error:  # the library has no one class for what damage makes it raise
            raise InputError(path, f"is no ELF program, or is damaged: {error}") from error
    segments = [
        Segment(header["p_offset"], header["p_filesz"], header["p_vaddr"])
        for header in headers
        if header["p_type"] == "PT_LOAD"
    ]
    build_id = next((note["n_desc"] for note in notes if note["n_type"] == "NT_GNU_BUILD_ID"), "")
    command = [find_tool("llvm-nm"), "--defined-only", "--print-size", os.path.abspath(path)]
    listing = os.fsdecode(run_tool(command, doing=f"to read {path}").stdout)
    symbols = [
        Symbol(int(address, 16), int(size, 16), name)
        for address, size, name in _FUNCTION.findall(listing)
    ]
    return Binary(path, build_id, segments, sorted(symbol for symbol in symbols if symbol.size))


def symbolize(path: str, addresses: Iterable[int], base: str = "") -> dict[int, Location | None]:
    """Return the source of the instruction at each address, with the calls that inlined it.

    A subprogram's `name` is its symbol, or its plain name where the program has only line tables.
    Files are given by their whole paths, but those below the folder `base` relative to it.
    """
    wanted = sorted(set(addresses))
    command = [find_tool("llvm-symbolizer"), f"--obj={os.path.abspath(path)}"]
    answers = run_tool(
        [*command, "--output-style=JSON", "--inlines", "--no-demangle"],
        doing=f"to read {path}",
        input="".join(f"{address:#x}\n" for address in wanted).encode(),
        environment=OFFLINE,
    ).stdout.splitlines()
    known: dict[Location, Location] = {}
    return {
        address: _location(json.loads(answer).get("Symbol", []), base, known)
        for address, answer in zip(wanted, answers, strict=True)
    }


def _location(
    frames: list[dict[str, Any]], base: str, known: dict[Location, Location]
) -> Location | None:
    """Chain frames that come innermost first. Equal locations are one object, as from a reader."""
    location = None
    for frame in reversed(frames):
        file, line = frame["FileName"], frame["Line"]
        if line or os.path.dirname(file):  # or else it comes from the symbol table
            home = _split(frame["StartFileName"] or file, base)
            source = Subprogram(_PART.sub("", frame["FunctionName"]), "", frame["StartLine"], *home)
            place = *_split(file, base), line, frame["Column"], frame["Discriminator"]
            new = Location(*place, source, location)
            location = known.setdefault(new, new)
    return location


def _split(path: str, base: str) -> tuple[str, str]:
    """Return a location's file and directory."""
    if base and path.startswith(base + os.sep):
        return os.path.normpath(path[len(base) + 1 :]), base
    return path, ""
