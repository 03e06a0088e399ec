"""The data of a page: an index of the whole program, and each function's details on demand."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

from blockfreq.analysis.analyze import analyze_function
from blockfreq.analysis.selection import matching_patterns
from blockfreq.driver.context import Context
from blockfreq.driver.hot import is_sampled
from blockfreq.driver.page.blame_report import BlameReport, read_blame_report
from blockfreq.driver.page.catalog import Catalog
from blockfreq.driver.page.comparison import Comparison, name_workloads, require_comparable
from blockfreq.driver.page.function_list import list_functions
from blockfreq.driver.page.overview import hottest_lines, hottest_loops
from blockfreq.driver.page.places import PlacedRemarks, Places
from blockfreq.graph.reason import Reason
from blockfreq.report.drawing.colours import STEPS
from blockfreq.report.drawing.labels import clip, short_percent
from blockfreq.report.drawing.layout import Layout, lay_out
from blockfreq.report.names import split_name
from blockfreq.report.page.detail import Detail
from blockfreq.report.page.packing import Json, rounded
from blockfreq.report.page.views import choose_views
from blockfreq.source.files import SourceFiles
from blockfreq.support.errors import MissingExtraError
from blockfreq.support.files import StrPath
from blockfreq.support.formatting import format_share, plural, printable

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile

_MAX_ROOTS = 3  # that are named
_ROOT_LENGTH = 60


class PageOptions(NamedTuple):
    roots: Sequence[str]
    source_dirs: Sequence[str]
    new_profile: Profile | None
    blame: StrPath | None  # a JSON report


class Contents:
    """Functions go by their numbers in the `catalog`."""

    def __init__(self, context: Context, options: PageOptions) -> None:
        roots, self._source_dirs, new_profile, blame_path = options
        if new_profile is not None:
            require_comparable(context.options.profile, new_profile)
        blame = BlameReport(None, []) if blame_path is None else read_blame_report(blame_path)
        self.catalog = catalog = Catalog(context, roots, new_profile)
        self._comparison = None if new_profile is None else Comparison(catalog, roots)
        patterns = catalog.options.patterns
        self.matching = [
            number
            for number, function in enumerate(catalog.functions if patterns else ())
            if matching_patterns(function.name, patterns)
        ]
        places, files = Places(catalog), SourceFiles(self._source_dirs)
        self._loops = hottest_loops(catalog, places, files)
        self._lines = hottest_lines(catalog, places, files)
        self._ledger = blame.ledger
        remarks = [*catalog.remarks, *blame.located(places.directory_of)]
        self._remarks = PlacedRemarks(remarks, places)

    @property
    def linked(self) -> list[int]:
        """The functions that the overview links to, from the top of each of its lists down."""
        lists: list[Sequence[object]] = [
            *self._remarks.functions_by_kind(),
            *([row["function"] for row in rows] for rows in (self._loops, self._lines)),
            [] if self._comparison is None else self._comparison.most_changed,
        ]
        numbers = dict.fromkeys(number for row in zip_longest(*lists) for number in row)
        return [number for number in numbers if isinstance(number, int)]

    def index(self, listed: Sequence[int]) -> tuple[Json, list[Json]]:
        """Return all that the page needs at first, and in it the row of each listed function."""
        catalog, comparison = self.catalog, self._comparison
        rows, other_callees = list_functions(catalog, dict.fromkeys(listed))
        if comparison is not None:
            for number, row in zip(listed, rows, strict=True):
                row["new"] = comparison.costs[number]
        paths = [printable(module.summary.path) for module in catalog.modules]
        index: Json = {
            "title": _title(catalog),
            "about": _about(catalog),
            "views": _view_titles(catalog),
            "total": rounded(catalog.total),
            "newTotal": None if comparison is None else rounded(comparison.total),
            **_units(catalog),
            "scale": [short_percent(share) for share in (0, *STEPS)],
            "reasons": {reason.value: reason.explanation for reason in Reason},
            "modules": paths,
            "functions": rows,
            "otherCallees": other_callees,
            "start": self.matching[0] if self.matching else None,
            "loops": self._loops,
            "lines": self._lines,
            "remarks": self._remarks.rows(),
            "coverage": printable(catalog.coverage),
            "ledger": self._ledger,
        }
        return index, rows

    def details(self, numbers: Sequence[int]) -> Iterator[Json]:
        """Yield the details of each function. One without a graph has the cause in `noGraph`."""
        files = SourceFiles(self._source_dirs)  # afresh, as a server outlasts edits
        details = [self._read_detail(number, files) for number in numbers]
        cause = "Graphviz failed on the layout"
        try:
            layouts = lay_out([detail.request for detail in details])
        except MissingExtraError as error:
            layouts = list[Layout | None]([None] * len(details))
            cause = str(error)
        for detail, layout in zip(details, layouts, strict=True):
            yield detail.describe(layout) | ({"noGraph": cause} if layout is None else {})

    def _read_detail(self, number: int, files: SourceFiles) -> Detail:
        catalog, options = self.catalog, self.catalog.options
        function, new = catalog.read_function(number), None
        if catalog.new_profile is not None:
            new = analyze_function(function, options._replace(profile=catalog.new_profile))
        views = choose_views(analyze_function(function, options), new, catalog.times)
        link = partial(catalog.calls.resolve, catalog.functions[number].module)
        return Detail(views, self._remarks.of_function(number), self._remarks.at_line, files, link)


def _view_titles(catalog: Catalog) -> dict[str, str]:
    profile = catalog.options.profile
    if profile is None:
        return {"guess": "Guess"}
    if catalog.new_profile is None:
        return {"measured": "Time" if profile.measures_time else "Measured", "guess": "Guess"}
    old, new = map(printable, name_workloads(profile, catalog.new_profile))
    return {"measured": old, "new": new, "guess": "Guess"}


def _units(catalog: Catalog) -> Json:
    if (times := catalog.times) is None:
        unit = "sampled instructions" if is_sampled(catalog.options) else "instructions"
        return {"costUnit": unit, "isTime": False}
    seconds = times.seconds and times.seconds / times.sample_count
    return {"costUnit": "sampled" if seconds else "samples", "isTime": True, "sampleTime": seconds}


def _title(catalog: Catalog) -> str:
    """Return the names of the programs where they are known, or else of the modules."""
    programs = sorted({name for module in catalog.modules for name in module.summary.programs})
    paths = programs or [module.summary.path for module in catalog.modules]
    first = printable(os.path.basename(paths[0])) if paths else "no functions"
    others = plural(len(paths) - 1, "more program" if programs else "more module")
    return f"{first} and {others}" if len(paths) > 1 else first


def _about(catalog: Catalog) -> str:
    profile, roots = catalog.options.profile, catalog.program.roots
    facts = []
    if profile is not None:
        names = ", ".join(map(os.path.basename, profile.workloads))
        facts.append(f"counts of {names}" if profile.is_exact else f"samples of {names}")
    if catalog.times is not None:
        inside = sum(function.instructions for function in catalog.functions)
        outside = format_share(max(0.0, round(1 - inside / catalog.total, 9)))
        facts.append(f"{outside} of the time is outside these functions")
    if roots and any(function.is_estimate for function in catalog.functions):
        names = ", ".join(clip(str(split_name(root)), _ROOT_LENGTH) for root in roots[:_MAX_ROOTS])
        called = f"each of {len(roots):,} functions" if len(roots) > _MAX_ROOTS else names
        facts.append(f"~ marks estimates from one call of {called}")
    return printable(" · ".join([*facts, f"solver {catalog.options.solver}"]))
