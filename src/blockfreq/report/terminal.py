"""Text for a terminal: colours, bars and aligned columns."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

# The terminal's own colours, so that they suit its theme. No meaning rests on colour alone.
BOLD, DIM, RED, GREEN, YELLOW, BLUE, CYAN = "1", "2", "31", "32", "33", "34", "36"

_BAR_CELLS = 8
_EIGHTHS = " ▏▎▍▌▋▊▉"
_NARROWEST_TEXT = 14
_GUTTER = "  "


class Style(NamedTuple):
    """How to write for one destination. The default suits a pipe: no colour, and nothing cut."""

    width: int | None = None
    has_color: bool = False

    def indented(self) -> Style:
        return self if self.width is None else self._replace(width=max(1, self.width - 2))

    def paint(self, text: str, ink: str) -> str:
        return f"\x1b[{ink}m{text}\x1b[0m" if self.has_color and ink and text else text

    def clip(self, text: str, used: int = 0) -> str:
        """Cut off the end of a text that does not fit after the `used` cells of its line."""
        if self.width is None or cell_width(text) <= self.width - used:
            return text
        return _head(text, max(0, self.width - used - 1)) + "…"

    def wrap(self, sentence: str, ink: str = "", indent: str = "") -> list[str]:
        """`indent` leads the lines after the first."""
        if self.width is None or len(sentence) <= self.width:
            return [self.paint(sentence, ink)] if sentence else []
        from textwrap import wrap

        indent = indent if len(indent) < self.width // 2 else ""
        lines = wrap(sentence, self.width, subsequent_indent=indent, break_on_hyphens=False)
        return [self.paint(line, ink) for line in lines]

    def bar(self, heat: float) -> str:
        """Return a bar for a value from 0 to 1. Only 0 gives none."""
        if self.width is None:
            return "#" * round(heat * _BAR_CELLS) or ("." if heat else "")
        whole, eighths = divmod(math.ceil(heat * _BAR_CELLS * 8), 8)
        return ("█" * whole + _EIGHTHS[eighths]).rstrip()


PLAIN = Style()


def heat_ink(heat: float) -> str:
    return RED if heat >= 0.5 else YELLOW if heat >= 0.05 else BLUE


def align(
    rows: Sequence[Sequence[str]],
    sides: str,
    style: Style = PLAIN,
    inks: Mapping[tuple[int, int], str] | None = None,
    spare: Sequence[int] = (),
) -> list[str]:
    """Return one line per row. `sides` has a "<" or ">" for each column.

    The first row holds the titles, and a column that is empty below its title is left out. `inks`
    is by row and column. To fit a terminal, long texts lose their middle, and then the `spare`
    columns go in turn. Numbers are never cut.
    """
    columns = dict(enumerate(zip(*rows, strict=True)))
    columns = {index: cells for index, cells in columns.items() if any(cells[1:])}
    if style == PLAIN:
        layout = _GUTTER.join(
            f"{{{index}:{sides[index]}{max(map(len, cells))}}}" for index, cells in columns.items()
        )
        return [layout.format(*row).rstrip() for row in rows]
    widths = {index: max(map(cell_width, cells)) for index, cells in columns.items()}
    if style.width is not None:
        widths = _fit(widths, sides, style.width, spare)
    lines = []
    for number, row in enumerate(rows):
        cells = []
        for index, width in widths.items():
            text = shorten(row[index], width)
            padding = " " * (width - cell_width(text))
            text = style.paint(text, (inks or {}).get((number, index), "") if number else DIM)
            cells.append(text + padding if sides[index] == "<" else padding + text)
        lines.append(_GUTTER.join(cells).rstrip())
    return lines


def _fit(widths: dict[int, int], sides: str, room: int, spare: Sequence[int]) -> dict[int, int]:
    def cut_to(limit: int) -> dict[int, int]:
        return {i: min(width, limit) if sides[i] == "<" else width for i, width in widths.items()}

    def fits(limit: int) -> bool:
        return sum(cut_to(limit).values()) + len(_GUTTER) * (len(widths) - 1) <= room

    for column in spare:
        if not fits(_NARROWEST_TEXT):
            widths = {index: width for index, width in widths.items() if index != column}
    limit = max(room, _NARROWEST_TEXT)
    while limit > _NARROWEST_TEXT and not fits(limit):
        limit -= 1
    return cut_to(limit)


def shorten(text: str, width: int) -> str:
    """Take out the middle, since paths and qualified names say most at their end."""
    if cell_width(text) <= width:
        return text
    head = "" if "/" in text else _head(text, (width - 1) // 3)
    return head + "…" + _head(text[::-1], width - 1 - cell_width(head))[::-1]


def cell_width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _head(text: str, width: int) -> str:
    head = text[: max(0, width)]
    while head and cell_width(head) > width:
        head = head[:-1]
    return head
