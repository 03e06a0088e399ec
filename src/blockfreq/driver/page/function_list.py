"""The page's list of functions, with the calls between them."""

from __future__ import annotations

import os
from collections.abc import Collection

from blockfreq.driver.page.catalog import Catalog
from blockfreq.driver.page.places import source_place
from blockfreq.ir.demangle import demangle, short_name
from blockfreq.report.drawing.labels import clip
from blockfreq.report.names import Identity, ShortName, distinct_names, split_name
from blockfreq.report.page.packing import Json, rounded
from blockfreq.source.ownership import is_library
from blockfreq.support.formatting import printable

_NAME_LENGTH = 1_000


def list_functions(catalog: Catalog, listed: Collection[int]) -> tuple[list[Json], list[str]]:
    """Return a row for each listed function, and the names of the callees that have no row.

    A row's `callees` holds a number and a count for each. A negative one, -1 - n, means name n.
    """
    names = distinct_names([_identity(catalog, number) for number in listed])
    # Where guessed recursion was bounded, callers would claim more calls than a function has.
    damping = [
        function.calls / claimed if function.is_estimate and claimed > function.calls else 1
        for function, claimed in zip(catalog.functions, catalog.calls.incoming, strict=True)
    ]
    others: dict[str, int] = {}
    rows = []
    for number, name in zip(listed, names, strict=True):
        callees: list[float] = []
        unlisted = dict(catalog.calls.external[number])
        for callee, count in catalog.calls.callees[number].items():
            if callee in listed:
                callees += callee, rounded(count * damping[callee])
            else:
                unlisted[catalog.functions[callee].name] = count * damping[callee]
        for symbol, count in unlisted.items():
            callees += -1 - others.setdefault(symbol, len(others)), rounded(count)
        entries = rounded(catalog.calls.entries[number] * damping[number])
        rows.append(_row(catalog, number, name) | {"entries": entries, "callees": callees})
    return rows, [clip(str(split_name(symbol)), _NAME_LENGTH) for symbol in others]


def _identity(catalog: Catalog, number: int) -> Identity:
    function, source = catalog.functions[number], catalog.entries[number].source
    path = catalog.modules[function.module].summary.path
    place = "" if source is None else f"{os.path.basename(source.file)}:{source.line}"
    source_name = "" if source is None else source.name
    return Identity(function.name, source_name, (place, os.path.basename(path), path))


def _row(catalog: Catalog, number: int, name: ShortName) -> Json:
    """Return a function's row in the page's list.

    Keys with nothing to say are left out, to keep the page of a large program small.
    """
    function, entry = catalog.functions[number], catalog.entries[number]
    demangled, source = demangle(function.name), entry.source
    undivided = catalog.calls.undivided
    is_mangled = demangled != function.name
    optional = {
        "demangled": is_mangled and clip(demangled, _NAME_LENGTH),
        "short": is_mangled and clip(short_name(function.name), _NAME_LENGTH),  # as `hot` has it
        "base": is_mangled and clip(name.base, _NAME_LENGTH),
        "scope": clip(name.scope, _NAME_LENGTH),
        "variant": clip(name.variant, _NAME_LENGTH),
        "place": source is not None and clip(source_place(source), _NAME_LENGTH),
        "isLibrary": source is not None and is_library(source),
        "isEstimate": function.is_estimate,
        "flags": function.flags,
        "undivided": number in undivided and {"dominator": undivided[number]},
    }
    return {
        "id": number,
        "symbol": printable(function.name),
        "module": function.module,
        "blocks": entry.blocks,
        "calls": rounded(function.calls),
        "cost": rounded(function.instructions),
        "inclusive": rounded(catalog.calls.inclusive[number]),
        "rank": catalog.calls.rank[number],
        **{key: value for key, value in optional.items() if value},
    }
