"""Stretches of a source file, as plain data."""

from __future__ import annotations

from typing import NamedTuple


class Span(NamedTuple):
    """A stretch of a file, in its compiler's columns. The end is the column after the last."""

    path: str
    line: int
    column: int
    end_line: int
    end_column: int


class Excerpt(NamedTuple):
    """A source line, and the characters of it to underline."""

    text: str
    start: int
    end: int
