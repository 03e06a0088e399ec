"""Splicing bytes into files, and the unified diff of the result."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

_CONTEXT_LINES = 3
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")  # `patch` knows no other end of a line
_NEEDS_QUOTES = re.compile(rb'[\0-\x1f"\\\x7f]')


class Splice(NamedTuple):
    """New text in place of some bytes of one line."""

    path: str  # the real one
    start: int
    end: int
    text: str


def spliced(originals: Mapping[str, bytes], splices: Iterable[Splice]) -> dict[str, bytes]:
    """Return the new content of each file that is touched. Splices must not overlap."""
    contents: dict[str, bytes] = {}
    for path, start, end, text in sorted(splices, reverse=True):
        content = contents.get(path, originals[path])
        contents[path] = content[:start] + text.encode(errors="surrogateescape") + content[end:]
    return contents


def unified_diff(old: Mapping[str, bytes], new: Mapping[str, bytes], directory: str) -> bytes:
    """Return a diff for `patch -p1` or `git apply`, of files that keep their number of lines."""
    pieces = []
    for path in sorted(new):
        name = os.fsencode(os.path.relpath(path, directory))
        pieces += [b"--- %s\n" % _quoted(b"a/" + name), b"+++ %s\n" % _quoted(b"b/" + name)]
        pieces += _hunks(_LINE.findall(old[path]), _LINE.findall(new[path]))
    return b"".join(pieces)


def _quoted(name: bytes) -> bytes:
    """Return a file's name as the heading of a diff spells it.

    A tab marks the end of a name that has spaces.
    """
    if _NEEDS_QUOTES.search(name):
        return b'"%s"' % _NEEDS_QUOTES.sub(lambda found: b"\\%03o" % found[0][0], name)
    return name + b"\t" if b" " in name else name


def _hunks(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[bytes]:
    hunks: list[range] = []
    for index, (before, after) in enumerate(zip(old, new, strict=True)):
        if before != after:
            start = max(0, index - _CONTEXT_LINES)
            if hunks and start <= hunks[-1].stop:
                start = hunks.pop().start
            hunks.append(range(start, min(len(old), index + _CONTEXT_LINES + 1)))
    for hunk in hunks:
        yield b"@@ -%d,%d +%d,%d @@\n" % ((hunk.start + 1, len(hunk)) * 2)
        for index in hunk:
            if old[index] == new[index]:
                yield _marked(b" ", old[index])
            else:
                yield _marked(b"-", old[index]) + _marked(b"+", new[index])


def _marked(mark: bytes, line: bytes) -> bytes:
    return mark + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")
