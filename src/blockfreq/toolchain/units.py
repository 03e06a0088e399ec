"""From source files and compilation databases to the runs of a compiler that build them."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from blockfreq.support.errors import InputError
from blockfreq.support.files import note_input, read_bytes
from blockfreq.support.threads import map_in_threads
from blockfreq.toolchain.arguments import expand_flag_files
from blockfreq.toolchain.sources import Unit, is_database, language_of

_Result = TypeVar("_Result")

_LAUNCHERS = ("ccache", "sccache", "distcc", "icecc")
_UNITS_PER_CORE = 8  # whose results are in memory at a time


def list_units(paths: Iterable[str]) -> list[Unit]:
    """Return one unit for each source. A file that is listed twice keeps its first flags."""
    units: dict[str, Unit] = {}
    for path in paths:
        for unit in _read_database(path) if is_database(path) else [Unit(path, language_of(path))]:
            note_input(unit.full_path)
            units.setdefault(os.path.realpath(unit.full_path), unit)
    return list(units.values())


def for_each_unit(job: Callable[[Unit], _Result], units: Sequence[Unit]) -> Iterator[_Result]:
    """Yield `job(unit)` in order, with a compiler running on every core."""
    cores = os.cpu_count() or 1
    step = _UNITS_PER_CORE * cores
    for start in range(0, len(units), step):
        yield from map_in_threads(job, units[start : start + step], cores)


def _read_database(path: str) -> list[Unit]:
    remedy = "JSON input must be a compile_commands.json"
    try:
        entries = json.loads(read_bytes(path))
    except json.JSONDecodeError as error:
        raise InputError(path, f"{error.msg}. {remedy}", error.lineno) from error
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"{error}. {remedy}") from error
    if not isinstance(entries, list):
        raise InputError(path, f"this is not a list of commands. {remedy}")
    units = []
    for number, entry in enumerate(entries, 1):
        try:
            units.append(_read_entry(entry, os.path.dirname(os.path.abspath(path))))
        except ValueError as error:
            raise InputError(path, str(error), position=f"entry {number}") from error
    if not any(unit.language for unit in units):
        raise InputError(path, "lists no C or C++ source")
    return units


def _read_entry(entry: object, home: str) -> Unit:
    if not isinstance(entry, dict):
        raise ValueError("expected an object")
    file, directory = entry.get("file"), entry.get("directory", ".")
    words = entry.get("arguments")
    if words is None and isinstance(entry.get("command"), str):
        words = shlex.split(entry["command"])
    if not isinstance(words, list) or not words:
        raise ValueError('expected "arguments" as a list, or "command" as a string')
    if not all(isinstance(word, str) for word in (file, directory, *words)):
        raise ValueError('"file", "directory" and each argument must be a string')
    while len(words) > 1 and os.path.basename(words[0]) in _LAUNCHERS:
        words = words[1:]
    directory = os.path.join(home, directory)
    words = [words[0], *expand_flag_files(words[1:], directory)]
    source = os.path.normpath(os.path.join(directory, str(file)))
    spellings = [w for w in words[1:] if os.path.normpath(os.path.join(directory, w)) == source]
    flags = tuple(word for word in words[1:] if word not in spellings)
    path = spellings[0] if spellings else str(file)
    return Unit(path, language_of(path), flags, directory, words[0])
