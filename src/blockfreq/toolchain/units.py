"""From source files and compilation databases to the runs of a compiler that build them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from blockfreq.support.files import note_input
from blockfreq.support.threads import map_in_threads
from blockfreq.toolchain.database import read_database
from blockfreq.toolchain.sources import Unit, is_database, language_of

_Result = TypeVar("_Result")

_UNITS_PER_CORE = 8  # whose results are in memory at a time


def list_units(paths: Iterable[str]) -> list[Unit]:
    """Return one unit for each source. A file that is listed twice keeps its first flags."""
    units: dict[str, Unit] = {}
    for path in paths:
        for unit in read_database(path) if is_database(path) else [Unit(path, language_of(path))]:
            note_input(unit.full_path)
            units.setdefault(os.path.realpath(unit.full_path), unit)
    return list(units.values())


def for_each_unit(job: Callable[[Unit], _Result], units: Sequence[Unit]) -> Iterator[_Result]:
    """Yield `job(unit)` in order, with a compiler running on every core."""
    cores = os.cpu_count() or 1
    step = _UNITS_PER_CORE * cores
    for start in range(0, len(units), step):
        yield from map_in_threads(job, units[start : start + step], cores)
