"""Which function of a page to open for a finding, a loop or a source line."""

from __future__ import annotations

import os
from functools import lru_cache

from blockfreq.driver.page.catalog import Catalog
from blockfreq.ir.debug import Location, Subprogram


class Places:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._by_name: dict[tuple[str | None, str], int] = {}
        for number, function in enumerate(catalog.functions):
            path = catalog.modules[function.module].summary.path
            self._by_name.setdefault((path, function.name), number)
            self._by_name.setdefault((None, function.name), number)

    def function_named(self, file: str | None, symbol: str) -> int | None:
        """Return a module's function, or else the copy of it that the linker kept."""
        return self._by_name.get((file, symbol), self._by_name.get((None, symbol)))

    def functions_at(self, locations: list[Location]) -> list[int | None]:
        """Return for each line the function that runs it most, which may have inlined it."""
        catalog = self._catalog
        best = dict.fromkeys(map(_line_of, locations), (0.0, -1))
        numbers = {number for _, number in best}
        for number, function in enumerate(catalog.functions if best else ()):
            scale = function.calls if function.is_estimate else 1.0
            for _, location, _, instructions, *_ in catalog.entries[number].lines:
                if location is not None and location.line in numbers:
                    line = _line_of(location)
                    if line in best and instructions * scale > best[line][0]:
                        best[line] = instructions * scale, number
        found = [best[_line_of(location)][1] for location in locations]
        return [None if number < 0 else number for number in found]


def source_place(place: Location | Subprogram) -> str:
    """Return `file:line`, without the detours by which compilers reach their headers."""
    return f"{_full_path('', place.file)}:{place.line}"


def _line_of(location: Location) -> tuple[str, int]:
    return _full_path(location.directory, location.file), location.line


@lru_cache(maxsize=1024)
def _full_path(directory: str, file: str) -> str:
    return os.path.normpath(os.path.join(directory, file))
