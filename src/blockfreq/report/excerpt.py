"""A source line with a caret under it, as a compiler prints it."""

from __future__ import annotations

from blockfreq.report.terminal import GREEN, Style, cell_width
from blockfreq.source.spans import Excerpt
from blockfreq.support.formatting import printable

_TAB_STOP = 8
_MAX_WIDTH = 160  # where there is no terminal. Generated code has lines of any length
_MARGIN = 20  # characters that are kept before the caret, in a line that must be cut


def excerpt_at(line: str, column: int) -> Excerpt:
    """Return a line with one character marked. `column` counts bytes; 0 means the first word."""
    before = line.replace("\ufffd", "?").encode()[: max(0, column - 1)].decode(errors="ignore")
    start = len(before) if column else len(line) - len(line.lstrip())
    return Excerpt(line, start, start + 1)


def excerpt_lines(number: int, excerpt: Excerpt, style: Style) -> list[str]:
    """Return the numbered line, and below it the underline."""
    gutter = f"{number:5} | "
    room = max(2 * _MARGIN, (style.width or _MAX_WIDTH) - len(gutter))
    text, start, end = excerpt
    if cell_width(_shown(text[:start])) > room - _MARGIN:
        cut = max(0, start - _MARGIN)
        text, start, end = "…" + text[cut:], start - cut + 1, end - cut + 1
    left, right = (cell_width(_shown(text[:stop])) for stop in (start, end))
    underline = style.paint("^".ljust(min(right, room) - left, "~"), GREEN)
    line = Style(room).clip(_shown(text).rstrip())
    return [gutter + line, f"{'| ':>{len(gutter)}}{' ' * left}{underline}"]


def _shown(text: str) -> str:
    return printable(text.expandtabs(_TAB_STOP))
