"""Which function of a page to open for a remark, a loop or a source line."""

from __future__ import annotations

import os
from functools import cached_property

from blockfreq.driver.page.catalog import Catalog
from blockfreq.ir.debug import Location, Subprogram
from blockfreq.report.page.packing import Json
from blockfreq.report.page.remarks import Remark
from blockfreq.report.page.source import SourceLine, line_of
from blockfreq.support.formatting import printable


class Places:
    """Finds the function of a catalog that a name or a source location belongs to."""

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
        best = dict.fromkeys(map(line_of, locations), (0.0, -1))
        numbers = {number for _, number in best}
        for number, function in enumerate(catalog.functions if best else ()):
            scale = function.calls if function.is_estimate else 1.0
            for _, location, _, instructions, *_ in catalog.entries[number].lines:
                if location is not None and location.line in numbers:
                    line = line_of(location)
                    if line in best and instructions * scale > best[line][0]:
                        best[line] = instructions * scale, number
        found = [best[line_of(location)][1] for location in locations]
        return [None if number < 0 else number for number in found]

    def directory_of(self, file: str) -> str:
        """Return the directory to which the program's debug information makes a file relative."""
        return self._directories.get(file, "")

    @cached_property
    def _directories(self) -> dict[str, str]:
        lines = (line.location for entry in self._catalog.entries for line in entry.lines)
        return {location.file: location.directory for location in lines if location is not None}


class PlacedRemarks:
    """A page's remarks, each with its function. A remark's number is its place among them."""

    def __init__(self, remarks: list[Remark], places: Places) -> None:
        self._remarks = remarks
        self._homes = homes = [places.function_named(each.file, each.function) for each in remarks]
        # A function may have been inlined everywhere, and `blame` speaks of code after inlining.
        by_line = {
            number: remark.location
            for number, remark in enumerate(remarks)
            if remark.location is not None and (homes[number] is None or remark.kind == "blame")
        }
        for number, home in zip(by_line, places.functions_at([*by_line.values()]), strict=True):
            homes[number] = homes[number] if home is None else home
        self._by_function: dict[int | None, dict[int, Remark]] = {}
        self.at_line: dict[SourceLine, list[int]] = {}  # hints, which hold for each inlined copy
        for number, remark in enumerate(remarks):
            self._by_function.setdefault(homes[number], {})[number] = remark
            if remark.kind in ("hint", "use") and remark.location is not None:
                self.at_line.setdefault(line_of(remark.location), []).append(number)

    def of_function(self, function: int) -> dict[int, Remark]:
        return self._by_function.get(function, {})

    def functions_by_kind(self) -> list[list[int | None]]:
        by_kind: dict[str, list[int | None]] = {}
        for remark, home in zip(self._remarks, self._homes, strict=True):
            by_kind.setdefault(remark.kind, []).append(home)
        return list(by_kind.values())

    def rows(self) -> list[Json]:
        return [
            {
                "kind": remark.kind,
                "title": printable(remark.title),
                "message": printable(remark.message),
                "tone": remark.tone,
                "function": home,
                "place": printable(source_place(remark.location)) if remark.location else "",
            }
            for remark, home in zip(self._remarks, self._homes, strict=True)
        ]


def source_place(place: Location | Subprogram) -> str:
    """Return `file:line`, without the detours by which compilers reach their headers."""
    return f"{os.path.normpath(place.file)}:{place.line}"
