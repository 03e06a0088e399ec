"""The page as one file, with the details of as many functions as fit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from blockfreq.driver.context import Context
from blockfreq.driver.diagnostics import Diagnostic, Kind
from blockfreq.driver.page.catalog import Catalog
from blockfreq.driver.page.choice import choose_functions, choose_listed
from blockfreq.driver.page.contents import Contents
from blockfreq.report.page.document import write_document
from blockfreq.report.page.packing import pack
from blockfreq.support.formatting import plural

_BATCH = 200  # functions that are laid out at once, while their modules stay in memory


def write_page(context: Context, contents: Contents, top: int | None) -> str:
    """Return a page that shows the `top` hottest functions, or as many as fit."""
    catalog, linked = contents.catalog, contents.linked
    chosen = choose_functions(catalog, contents.matching, linked, top)
    listed = choose_listed(catalog, chosen, linked)
    index, rows = contents.index(listed)
    row_of = dict(zip(listed, rows, strict=True))
    without_graph: Counter[object] = Counter()
    by_module = sorted(chosen, key=lambda number: catalog.functions[number].module)
    for start in range(0, len(by_module), _BATCH):
        batch = by_module[start : start + _BATCH]
        for number, detail in zip(batch, contents.details(batch), strict=True):
            row_of[number]["packed"] = pack(detail)
            without_graph.update([detail["noGraph"]] if "noGraph" in detail else [])
    for cause, count in without_graph.items():
        context.diagnostics.warn(f"no graph for {plural(count, 'function')}: {cause}")
    left_out = _describe_left_out(catalog, chosen, len(listed))
    if left_out:
        context.diagnostics.items.append(Diagnostic(Kind.NOTE, left_out))
    return write_document(index | {"leftOut": left_out})


def _describe_left_out(catalog: Catalog, chosen: Sequence[int], listed: int) -> str:
    count = len(catalog.functions)
    if len(chosen) == count:
        return ""
    whole = sum(function.instructions for function in catalog.functions)
    share = 1 - sum(catalog.functions[n].instructions for n in chosen) / whole if whole else 0
    return (
        f"{len(chosen):,} of {count:,} functions are shown. Those left out have "
        + (f"{share:.1%}" if share >= 0.001 else "under 0.1%")
        + " of the cost"
        + (f"; {count - listed:,} are not even listed" if listed < count else "")
        + ". Open any with view --serve, or choose others with --function or --top."
    )
