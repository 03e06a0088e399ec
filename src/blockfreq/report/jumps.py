"""What `blockfreq jumps` prints: a table for people, or JSON."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence

from blockfreq.audit.machine.jumps import CAUSES, TakenJump, TakenJumps
from blockfreq.ir.debug import Location
from blockfreq.ir.demangle import short_name
from blockfreq.report.json import dump_json
from blockfreq.report.terminal import DIM, PLAIN, YELLOW, Style, align
from blockfreq.support.formatting import format_probability, format_share, plural, printable

_TITLES = ("share", "taken", "function", "address", "from", "to", "believed", "measured", "cause")
_CAUSE = _TITLES.index("cause")
_JUMPS_IN_REPR = 10


def _text(jumps: TakenJumps, style: Style) -> bytes:
    return "".join(f"{line}\n" for line in _lines(jumps, jumps, style)).encode()


def summarize_jumps(jumps: TakenJumps) -> str:
    heading = f"<TakenJumps: {plural(len(jumps), 'jump')}>"
    return "\n".join([heading, *_lines(jumps, jumps[:_JUMPS_IN_REPR], PLAIN)])


def _lines(jumps: TakenJumps, shown: Sequence[TakenJump], style: Style) -> list[str]:
    elsewhere = f" The run took {jumps.elsewhere:,} more in other code." if jumps.elsewhere else ""
    if not shown:
        return style.wrap(f"No jump was taken here.{elsewhere}")
    rows = [_TITLES, *(_row(jump, jumps.taken) for jump in shown)]
    inks = {
        (row, _CAUSE): DIM if jump.cause == "layout" else YELLOW
        for row, jump in enumerate(shown, 1)
    }
    lines = [*align(rows, ">><><<>><", style, inks, spare=(3, 0, 5, 2)), ""]
    for cause, count in jumps.by_cause.items():
        lines += style.wrap(f"{count / jumps.taken:6.1%}  {cause}: {CAUSES[cause]}", indent=" " * 8)
    summary = (
        f"Of {plural(jumps.taken, 'taken jump')}, a layout by a true profile would save about "
        f"{format_share(jumps.saved_share)}.{elsewhere}"
    )
    return [*lines, "", *style.wrap(summary)]


def _row(jump: TakenJump, total: int) -> tuple[str, ...]:
    start, branch = _place(jump.location), _place(jump.cause_location)
    has_choice = jump.believed < 1 or jump.measured < 1
    return (
        f"{jump.count / total:.1%}",
        f"{jump.count:,}",
        printable(short_name(jump.function)),
        f"{jump.address:#x}",
        start or jump.block,
        _place(jump.target_location) or jump.target,
        format_probability(jump.believed) if has_choice else "",
        format_probability(jump.measured) if has_choice else "",
        jump.cause + (f" at {branch}" if branch not in ("", start) else ""),
    )


def _place(location: Location | None) -> str:
    """Return `file:line` without the file's folder.

    Debug information gives whole paths, and the function's name says enough of the folder.
    """
    return "" if location is None else printable(posixpath.basename(str(location)))


def _json(jumps: TakenJumps, style: Style) -> bytes:
    return dump_json(
        taken=jumps.taken,
        saved=jumps.saved,
        saved_share=jumps.saved_share,
        elsewhere=jumps.elsewhere,
        causes=[{"cause": cause, "count": count} for cause, count in jumps.by_cause.items()],
        jumps=[
            {
                name: str(value) if isinstance(value, Location) else value
                for name, value in jump._asdict().items()
            }
            for jump in jumps
        ],
    )


FORMATS = {"text": _text, "json": _json}
