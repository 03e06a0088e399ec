"""What `blockfreq vector` prints: a table for each innermost loop, or JSON."""

from __future__ import annotations

from blockfreq.analysis.vector import VectorBlock, VectorLoop
from blockfreq.analysis.views import Analysis
from blockfreq.ir.debug import location_text
from blockfreq.ir.demangle import demangle
from blockfreq.report.terminal import BOLD, PLAIN, Style, align
from blockfreq.support.formatting import format_probability, printable

_TITLES = ["block", "probability", "numerator", "divisor", "flat", "note", "source"]
_VERDICTS = {
    True: "cross-check: agrees with block frequencies",
    False: "cross-check: FAILED, block frequencies give other probabilities",
    None: "cross-check: does not apply, as it needs a loop that is left at its one latch",
}


def loop_table(analysis: Analysis, loop: VectorLoop, style: Style = PLAIN) -> str:
    location = loop.header.location
    heading = f"{demangle(analysis.name, parameters=False)}: loop at {loop.header.name}"
    if location is not None:
        heading += f"  ({location})"
    inner = style.indented()
    table = align([_TITLES, *map(_cells, loop.blocks)], "<>>>><<", inner, spare=(4, 2, 6))
    title = "\n".join(style.wrap(printable(heading), BOLD))
    return "\n  ".join([title, *table, *inner.wrap(_VERDICTS[loop.cross_check])]) + "\n"


def _cells(row: VectorBlock) -> list[str]:
    location = row.block.location
    return [
        printable(str(row.block.name)),
        "unknown" if row.probability is None else format_probability(row.probability),
        "-" if row.numerator is None else f"{row.numerator:#010x}",
        "-" if row.divisor is None else f"{row.divisor:,}",
        str(row.flat_divisor),
        "guess" if row.is_guess and row.numerator is not None else "",
        "" if location is None else printable(str(location)),
    ]


def loop_fields(analysis: Analysis, loop: VectorLoop) -> dict[str, object]:
    """Return one element of the JSON report's `loops`."""
    module = analysis.function.module
    return {
        "function": analysis.name,
        "file": None if module is None else module.path,
        "header": str(loop.header.name),
        "cross_check": loop.cross_check,
        "blocks": [
            {
                "name": str(row.block.name),
                "location": location_text(row.block.location),
                "probability": row.probability,
                "numerator": row.numerator,
                "divisor": row.divisor,
                "flat_divisor": row.flat_divisor,
                "guess": row.is_guess,
            }
            for row in loop.blocks
        ],
    }
