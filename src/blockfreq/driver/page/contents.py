"""The data of a page: an index of the whole program, and each function's details on demand."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import partial

from blockfreq.analysis.analyze import analyze_function
from blockfreq.analysis.selection import matching_patterns
from blockfreq.driver.context import Context
from blockfreq.driver.hot import is_sampled
from blockfreq.driver.page.catalog import Catalog
from blockfreq.driver.page.function_list import list_functions
from blockfreq.driver.page.overview import hottest_lines, hottest_loops
from blockfreq.driver.page.places import Places, source_place
from blockfreq.graph.reason import Reason
from blockfreq.report.drawing.colours import STEPS
from blockfreq.report.drawing.labels import clip, short_percent
from blockfreq.report.drawing.layout import Layout, lay_out
from blockfreq.report.names import split_name
from blockfreq.report.page.detail import Detail
from blockfreq.report.page.packing import Json, rounded
from blockfreq.report.page.remarks import Remark, finding_remark
from blockfreq.source.files import SourceFiles
from blockfreq.support.errors import MissingExtraError
from blockfreq.support.formatting import plural, printable

_MAX_ROOTS = 3  # that are named
_ROOT_LENGTH = 60


class Contents:
    """Functions go by their numbers in the `catalog`. Sources are sought in `source_dirs` too."""

    def __init__(self, context: Context, roots: Sequence[str], source_dirs: Sequence[str]) -> None:
        self.catalog = catalog = Catalog(context, roots)
        self._source_dirs = source_dirs
        patterns = catalog.options.patterns
        self.matching = [
            number
            for number, function in enumerate(catalog.functions if patterns else ())
            if matching_patterns(function.name, patterns)
        ]
        places, files = Places(catalog), SourceFiles(source_dirs)
        self._loops = hottest_loops(catalog, places, files)
        self._lines = hottest_lines(catalog, places, files)
        self._remarks = [finding_remark(finding) for finding in catalog.findings]
        self._homes = _find_homes(self._remarks, places)
        self._remarks_of: dict[int | None, dict[int, Remark]] = {}
        for number, (remark, home) in enumerate(zip(self._remarks, self._homes, strict=True)):
            self._remarks_of.setdefault(home, {})[number] = remark

    @property
    def linked(self) -> list[int]:
        """The functions that the overview links to, those of the costliest findings first."""
        spots = [row["function"] for row in (*self._loops, *self._lines)]
        return [n for n in dict.fromkeys([*self._homes, *spots]) if isinstance(n, int)]

    def index(self, listed: Sequence[int]) -> tuple[Json, list[Json]]:
        """Return all that the page needs at first, and in it the row of each listed function."""
        catalog = self.catalog
        rows, other_callees = list_functions(catalog, dict.fromkeys(listed))
        paths = [printable(module.summary.path) for module in catalog.modules]
        index: Json = {
            "title": _title(paths),
            "about": _about(catalog),
            "hasProfile": catalog.options.profile is not None,
            "total": rounded(sum(function.instructions for function in catalog.functions)),
            "costUnit": "sampled instructions" if is_sampled(catalog.options) else "instructions",
            "scale": [short_percent(share) for share in (0, *STEPS)],
            "reasons": {reason.value: reason.explanation for reason in Reason},
            "modules": paths,
            "functions": rows,
            "otherCallees": other_callees,
            "start": self.matching[0] if self.matching else None,
            "loops": self._loops,
            "lines": self._lines,
            "remarks": list(map(_remark_row, self._remarks, self._homes)),
            "coverage": _coverage(catalog),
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
        catalog = self.catalog
        analysis = analyze_function(catalog.read_function(number), catalog.options)
        link = partial(catalog.calls.resolve, catalog.functions[number].module)
        return Detail(analysis, self._remarks_of.get(number, {}), files, link)


def _find_homes(remarks: list[Remark], places: Places) -> list[int | None]:
    """Return the function of each. One that was inlined everywhere is found by its line."""
    homes = [places.function_named(remark.file, remark.function) for remark in remarks]
    lost = {n: r.location for n, r in enumerate(remarks) if homes[n] is None and r.location}
    for number, home in zip(lost, places.functions_at(list(lost.values())), strict=True):
        homes[number] = home
    return homes


def _remark_row(remark: Remark, function: int | None) -> Json:
    return {
        "kind": remark.kind,
        "title": printable(remark.title),
        "message": printable(remark.message),
        "function": function,
        "place": "" if remark.location is None else printable(source_place(remark.location)),
    }


def _coverage(catalog: Catalog) -> str:
    """Return what the findings are of, since an empty list alone would promise too much."""
    findings = catalog.findings
    causes = list(dict.fromkeys(function.cause for function in findings.not_judged))
    rest = f", and not {len(findings.not_judged):,} ({'; '.join(causes[:3])})" if causes else ""
    return printable(f"check judged {plural(findings.judged, 'function')}{rest}.")


def _title(paths: list[str]) -> str:
    first = os.path.basename(paths[0]) if paths else "no functions"
    return f"{first} and {plural(len(paths) - 1, 'more module')}" if len(paths) > 1 else first


def _about(catalog: Catalog) -> str:
    profile, roots = catalog.options.profile, catalog.program.roots
    facts = [] if profile is None else [f"{profile.kind} profile {os.path.basename(profile.path)}"]
    if roots and any(function.is_estimate for function in catalog.functions):
        names = ", ".join(clip(str(split_name(root)), _ROOT_LENGTH) for root in roots[:_MAX_ROOTS])
        called = f"each of {len(roots):,} functions" if len(roots) > _MAX_ROOTS else names
        facts.append(f"~ marks estimates from one call of {called}")
    return printable(" · ".join([*facts, f"solver {catalog.options.solver}"]))
