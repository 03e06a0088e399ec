"""The overview's lists of loops and lines, ranked by the code behind `hot`."""

from __future__ import annotations

from collections.abc import Callable

from blockfreq.driver.page.catalog import MAX_SPOTS, Catalog, Entry
from blockfreq.driver.page.places import Places, source_place
from blockfreq.program.costs import HotQuery, ModuleCosts, RegionCost
from blockfreq.program.hot import Spot, rank_regions
from blockfreq.report.drawing.labels import clip
from blockfreq.report.names import block_title
from blockfreq.report.page.packing import Json, rounded
from blockfreq.source.files import SourceFiles
from blockfreq.source.ownership import is_library
from blockfreq.support.formatting import format_frequency, printable

_TEXT_LENGTH = 160


def hottest_loops(catalog: Catalog, places: Places, files: SourceFiles) -> list[Json]:
    return [
        _row(spot, places.function_named(spot.file, spot.function), files)
        for spot in _rank(catalog, "loop", lambda entry: entry.loops)
    ]


def hottest_lines(catalog: Catalog, places: Places, files: SourceFiles) -> list[Json]:
    spots = _rank(catalog, "line", lambda entry: entry.lines)
    functions = places.functions_at([spot.location for spot in spots if spot.location])
    return [_row(spot, number, files) for spot, number in zip(spots, functions, strict=True)]


def _rank(catalog: Catalog, by: str, regions: Callable[[Entry], list[RegionCost]]) -> list[Spot]:
    costs = [ModuleCosts(m.summary, list(map(regions, m.entries))) for m in catalog.modules]
    spots = rank_regions(catalog.program, costs, HotQuery(by, MAX_SPOTS))
    return [spot for spot in spots if spot.instructions]


def _row(spot: Spot, function: int | None, files: SourceFiles) -> Json:
    row: Json = {
        "function": function,
        "cost": rounded(spot.instructions),
        "runs": rounded(spot.runs),
        "isEstimate": spot.is_estimate,
    }
    if spot.block is not None:
        row["block"] = printable(spot.block)
        row["blockName"] = clip(block_title(spot.block), _TEXT_LENGTH)
        row["trips"] = "" if spot.trips is None else format_frequency(spot.trips)
    if (location := spot.location) is not None and location.line:
        file = files.read(location, spot.file)
        text = "" if file.note else "".join(file.lines[location.line - 1 : location.line])
        row["place"] = printable(source_place(location))
        row["text"] = clip(" ".join(text[: 4 * _TEXT_LENGTH].split()), _TEXT_LENGTH)
        row["isLibrary"] = is_library(location)
    return row
