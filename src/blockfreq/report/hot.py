"""What `blockfreq hot` prints: a table for people, JSON, or CSV."""

from __future__ import annotations

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from blockfreq.ir.debug import Location, location_text
from blockfreq.ir.demangle import demangle, short_name
from blockfreq.program.hot import HotSpots, Spot
from blockfreq.report.hot_time import TIME_COLUMNS, time_fields, time_notes
from blockfreq.report.terminal import DIM, PLAIN, YELLOW, Style, align, heat_ink, shorten
from blockfreq.support.formatting import format_amount, format_frequency, plural, printable

# Each column's name and Arrow type, as in columns.py.
SPOT_COLUMNS = {
    "file": "string",
    "function": "string",
    "demangled": "string",
    "block": "string",
    "source_file": "string",
    "source_line": "int64",
    "runs": "float64",
    "trips": "float64",
    "instructions": "float64",
    "own_instructions": "float64",
    "share": "float64",
    "is_estimate": "bool",
    "flags": "string",
}

_SPOTS_IN_REPR = 10
_ROOTS_NAMED = 3
_MAX_SIGNATURE_LENGTH = 80  # a template's can fill a screen, and every row is padded to it
_NOTES = {
    "recursive": "recursive: its recursion would never end by these guesses, so it was bounded",
    "capped": "capped: a loop that seems endless, or a vast number of calls, was cut short",
}


def _text(spots: HotSpots, style: Style) -> bytes:
    return "".join(f"{line}\n" for line in _table(spots, spots, style)).encode()


def _csv(spots: HotSpots, style: Style) -> bytes:
    from blockfreq.report.csv import as_text, csv_rows

    columns, rows = spot_table(spots, as_text)
    return csv_rows([columns, *rows])


def spot_table(
    spots: HotSpots, spell: Callable[[str], str]
) -> tuple[dict[str, str], list[tuple[object, ...]]]:
    """Return the columns, with their types, and the rows. The user's text goes through `spell`."""
    if spots.is_time:
        return TIME_COLUMNS, [(*_place_cells(s, spell), *_samples(s), s.share) for s in spots]
    return SPOT_COLUMNS, [_spot_row(spot, spell) for spot in spots]


def summarize_spots(spots: HotSpots) -> str:
    heading = f"<HotSpots: {plural(len(spots), spots.by)}>"
    return "\n".join([heading, *_table(spots, spots[:_SPOTS_IN_REPR], PLAIN)])


def _place_cells(spot: Spot, spell: Callable[[str], str]) -> tuple[object, ...]:
    return (
        spell(spot.file),
        spell(spot.function),
        spell(spot.demangled),
        None if spot.block is None else spell(spot.block),
        None if spot.location is None else spell(spot.location.file),
        None if spot.location is None else spot.location.line,
    )


def _samples(spot: Spot) -> tuple[float, float]:
    return _number(round(spot.instructions, 3)), _number(round(spot.own_instructions, 3))


def _spot_row(spot: Spot, spell: Callable[[str], str]) -> tuple[object, ...]:
    return (
        *_place_cells(spot, spell),
        _number(spot.runs),
        spot.trips,
        _number(spot.instructions),
        _number(spot.own_instructions),
        spot.share,
        spot.is_estimate,
        " ".join(spot.flags),
    )


def _number(amount: float) -> float:
    """A count is written as a whole number."""
    return int(amount) if amount < 2**63 and amount == int(amount) else amount


def _json(spots: HotSpots, style: Style) -> bytes:
    from blockfreq.report.json import dump_json

    rows = [
        {
            "file": spot.file,
            "function": spot.function,
            "demangled": spot.demangled,
            "block": spot.block,
            "location": location_text(spot.location),
            "runs": _number(spot.runs),
            "trips": spot.trips,
            "instructions": _number(spot.instructions),
            "own_instructions": _number(spot.own_instructions),
            "share": spot.share,
            "is_estimate": spot.is_estimate,
            "flags": spot.flags,
        }
        | (_time_amounts(spot) if spots.is_time else {})
        for spot in spots
    ]
    fields = {
        "by": spots.by,
        "instructions": _number(spots.instructions),
        "roots": spots.roots,
        "is_sampled": spots.is_sampled,
        "is_time": spots.is_time,
    }
    return dump_json(**fields | (time_fields(spots) if spots.is_time else {}), spots=rows)


def _time_amounts(spot: Spot) -> dict[str, object]:
    samples, own_samples = _samples(spot)
    counts = dict.fromkeys(("runs", "instructions", "own_instructions"))
    return {**counts, "samples": samples, "own_samples": own_samples}


def _table(spots: HotSpots, shown: Sequence[Spot], style: Style) -> list[str]:
    if not shown:
        return [f"no {spots.by}s"]
    runs = "calls" if spots.by == "function" else "runs"
    block = "header" if spots.by == "loop" else "block"
    titles = [
        "time" if spots.is_time else "share",
        "",
        "samples" if spots.is_time else "instructions",
        "own",
        runs,
        "trips",
        "function",
        block,
        "source",
        "note",
    ]
    # Without debug information, only its module tells one static function from another.
    names_modules = spots.is_time or any(spot.file != shown[0].file for spot in shown)
    has_inner = any(spot.own_instructions != spot.instructions for spot in shown)
    names = _names(shown)
    modules = defaultdict(set)
    for spot in shown:
        modules[spot.function, spot.location and spot.location[:3]].add(spot.file)
    hottest = max(spot.share for spot in shown)
    rows = [titles]
    inks: dict[tuple[int, int], str] = {}
    for row, spot in enumerate(shown, 1):
        mark = "~" if spot.is_estimate else ""
        heat = spot.share / hottest if spot.share else 0.0
        place = _place(spot.location) if spot.location else spot.file if names_modules else ""
        if spot.location and len(modules[spot.function, spot.location[:3]]) > 1:
            place += f" in {spot.file}"  # its source is compiled twice
        cells = [
            f"{spot.share:.1%}",
            style.bar(heat) if style.width else "",
            mark + format_amount(spot.instructions),
            mark + format_amount(spot.own_instructions) if has_inner else "",
            "" if spots.is_time else mark + format_amount(spot.runs),
            "" if spot.trips is None else format_frequency(spot.trips),
            printable(names[spot.function]),
            printable(spot.block or ""),
            printable(place),
            ",".join(spot.flags),
        ]
        rows.append(cells)
        inks |= {(row, 1): heat_ink(heat), (row, 9): YELLOW}
    table = align(rows, "><>>>><<<<", style, inks, spare=(1, 3, 5, 2))
    notes = [line for note in _notes(spots, shown) for line in style.wrap(printable(note), DIM)]
    return [*table, "", *notes]


def _place(location: Location) -> str:
    """A compiler reaches the C++ library's headers by a long detour."""
    return str(location._replace(file=posixpath.normpath(location.file)))


def _names(shown: Sequence[Spot]) -> dict[str, str]:
    """Arguments are given only where they tell functions apart."""
    short = {spot.function: short_name(spot.function) for spot in shown}
    uses = Counter(short.values())
    return {
        symbol: name if uses[name] == 1 else shorten(demangle(symbol), _MAX_SIGNATURE_LENGTH)
        for symbol, name in short.items()
    }


def _notes(spots: HotSpots, shown: Sequence[Spot]) -> list[str]:
    if spots.is_time:
        return time_notes(spots)
    kind = "machine" if spots.is_machine_code else "IR"
    unit = f"sampled {kind} instructions" if spots.is_sampled else f"{kind} instructions executed"
    notes = [f"Shares are of {format_amount(spots.instructions)} {unit}."]
    together = sum(share for _, share in spots.library_functions)
    if round(together, 3):  # or it would read as 0.0%
        name, share = spots.library_functions[0]
        notes.append(
            f"Your own code is listed first. Libraries' functions have {together:.1%}, and the "
            f"hottest is {short_name(name)} with {share:.1%}."
        )
    if any(spot.is_estimate for spot in shown):
        notes.append(f"~ is an estimate, {_describe_roots(spots.roots)}.")
    flags = {flag for spot in shown for flag in spot.flags}
    return notes + [note for flag, note in _NOTES.items() if flag in flags]


def _describe_roots(roots: list[str]) -> str:
    if not roots:
        return "from the function's callers"
    if len(roots) > _ROOTS_NAMED:
        return f"for one call of each of {len(roots):,} roots"
    names = ", ".join(short_name(root) for root in roots)
    return f"for one call of {'each of ' if len(roots) > 1 else ''}{names}"


FORMATS = {"text": _text, "json": _json, "csv": _csv}
