"""The data of a page: a list of all functions, and the details of the chosen ones."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial

from blockfreq.analysis.analyze import analyze_function
from blockfreq.analysis.options import Options
from blockfreq.driver.context import Context
from blockfreq.driver.diagnostics import Diagnostic, Kind
from blockfreq.driver.page.catalog import Catalog, Entry, choose_entries, take_catalog
from blockfreq.graph.reason import Reason
from blockfreq.ir.demangle import demangle, short_name
from blockfreq.ir.module import Function
from blockfreq.report.drawing.colours import STEPS
from blockfreq.report.drawing.layout import Layout, lay_out
from blockfreq.report.drawing.wording import clip, short_number, short_percent
from blockfreq.report.page.detail import Detail
from blockfreq.report.page.packing import Json, pack
from blockfreq.source.files import SourceFiles
from blockfreq.support.errors import MissingExtraError
from blockfreq.support.formatting import plural, printable
from blockfreq.support.limits import MAX_PAGE_NAMES

_NAME_LENGTH = 1_000
_LEFT_OUT_NAME_LENGTH = 160
_MAX_ROOTS = 3  # that are named


def gather_contents(
    context: Context, roots: Sequence[str], top: int | None, files: SourceFiles
) -> Json:
    """Return the data of a page that shows the `top` hottest functions, or as many as fit."""
    catalog = take_catalog(context, roots)
    options, diagnostics = context.options, context.diagnostics
    entries = catalog.entries
    chosen = choose_entries(entries, top)
    details = _read_details(entries, chosen, options, files)
    no_graph = "Graphviz failed to lay out this function."
    try:
        layouts = lay_out([detail.subject for detail in details.values()])
        if failures := layouts.count(None):
            diagnostics.warn(f"Graphviz failed on {plural(failures, 'function')}")
    except MissingExtraError as error:
        layouts = list[Layout | None]([None] * len(details))
        no_graph = f"This page has no graphs: {error}"
        diagnostics.warn(f"the page has no graphs: {error}")
    packs = {
        place: pack(detail.describe(layout))
        for (place, detail), layout in zip(details.items(), layouts, strict=True)
    }
    listed = sorted({*chosen, *range(min(len(entries), MAX_PAGE_NAMES))})
    left_out = _left_out(entries, chosen, len(listed))
    if left_out:
        diagnostics.items.append(Diagnostic(Kind.NOTE, left_out))
    context.conclude(without=Kind.FUNCTION)  # the page has those as findings
    return {
        "title": _title(catalog.paths),
        "about": _about(catalog, options),
        "leftOut": left_out,
        "hasProfile": options.profile is not None,
        "noGraph": no_graph,
        "scale": [short_percent(share) for share in (0, *STEPS)],
        "reasons": {reason.value: reason.explanation for reason in Reason},
        "modules": [printable(path) for path in catalog.paths],
        "functions": [_row(place, entries[place], packs.get(place)) for place in listed],
        "findings": _findings(entries, chosen),
    }


def _read_details(
    entries: Sequence[Entry], chosen: list[int], options: Options, files: SourceFiles
) -> dict[int, Detail]:
    places = {entries[place].function: place for place in chosen}
    exported = {f.name: place for f, place in reversed(places.items()) if not f.is_local}

    def link(caller: Function, name: str) -> int | None:
        own = None if caller.module is None else caller.module.symbols.get(name)
        return places.get(own) if own is not None and own.is_local else exported.get(name)

    details = {}
    for place in chosen:
        function = entries[place].function
        analysis = analyze_function(function, options)
        details[place] = Detail(analysis, entries[place].findings, files, partial(link, function))
    return details


def _row(place: int, entry: Entry, packed: str | None) -> Json:
    function = entry.function
    name = demangle(function.name)
    row: Json = {
        "id": place,
        "name": clip(name, _NAME_LENGTH if packed else _LEFT_OUT_NAME_LENGTH),
        "module": entry.total.module,
        "share": float(f"{entry.share:.4g}"),
        "blocks": entry.blocks,
        "findings": len(entry.findings),
        "estimated": entry.total.is_estimate,
    }
    if name != function.name:
        row["short"] = clip(short_name(function.name), _LEFT_OUT_NAME_LENGTH)
    if packed is not None:
        source = function.read_subprogram()
        where = "" if source is None else f"{os.path.normpath(source.file)}:{source.line}"
        calls = short_number(entry.total.calls)
        row |= {
            "symbol": clip(function.name, _NAME_LENGTH),
            "place": clip(where, _NAME_LENGTH),
            "calls": "1 call" if calls == "1" else f"{calls} calls",
            "flags": entry.total.flags,
            "packed": packed,
        }
    return row


def _findings(entries: Sequence[Entry], chosen: list[int]) -> list[Json]:
    """Costliest first. `index` is a finding's place among those of its function."""
    found = [
        (place, index, finding)
        for place in chosen
        for index, finding in enumerate(entries[place].findings)
    ]
    return [
        {
            "function": place,
            "index": index,
            "code": finding.code,
            "place": clip(os.path.basename(str(finding.location or "")), _NAME_LENGTH),
        }
        for place, index, finding in sorted(found, key=lambda item: -item[2].cost)
    ]


def _title(paths: list[str]) -> str:
    first = printable(os.path.basename(paths[0])) if paths else "no functions"
    return f"{first} and {plural(len(paths) - 1, 'more module')}" if len(paths) > 1 else first


def _about(catalog: Catalog, options: Options) -> str:
    facts = []
    if options.profile is not None:
        facts.append(f"{options.profile.kind} profile {os.path.basename(options.profile.path)}")
    if catalog.roots and any(entry.total.is_estimate for entry in catalog.entries):
        names = [clip(demangle(root), _LEFT_OUT_NAME_LENGTH) for root in catalog.roots[:_MAX_ROOTS]]
        is_many = len(catalog.roots) > _MAX_ROOTS
        roots = f"each of {len(catalog.roots):,} functions" if is_many else ", ".join(names)
        facts.append(f"~ marks estimates from one call of {roots}")
    return printable(" · ".join([*facts, f"solver {options.solver}"]))


def _left_out(entries: Sequence[Entry], chosen: list[int], listed: int) -> str:
    if len(chosen) == len(entries):
        return ""
    kept = set(chosen)
    others = [entry for place, entry in enumerate(entries) if place not in kept]
    share = sum(entry.share for entry in others)
    findings = sum(len(entry.findings) for entry in others)
    return (
        f"{len(chosen):,} of {len(entries):,} functions are shown. Those left out run "
        + (f"{share:.1%}" if share >= 0.001 else "under 0.1%")
        + " of the instructions"
        + (f" and have {plural(findings, 'finding')}" if findings else "")
        + (f"; {len(entries) - listed:,} are not even listed" if listed < len(entries) else "")
        + ". Choose others with --function or --top."
    )
