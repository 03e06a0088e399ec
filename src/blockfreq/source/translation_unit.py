"""The user's own part of a C or C++ translation unit, as expanded tokens.

We evaluate no `#if` and search no include path. The output of `clang -E -dD` says which lines were
compiled and which macros were defined, in order, and we replay that on the files themselves, since
it has lost their columns. Without it, we follow `#include "..."` and take every group as compiled.
"""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from mypy_extensions import i64

from blockfreq.source.macros import Definition, Expander
from blockfreq.source.pruning import Wanted, prune_blocks
from blockfreq.source.tokens import Token, TokenFile

# A pattern that starts with text is searched for many times as fast as one that starts with `^`.
_LINE_MARKER = re.compile(r'\n# (\d+) "((?:[^"\\\n]+|\\.)*+)"([ \d]*)\r?(?=\n|\Z)')
_ESCAPE = re.compile(rb"\\([0-7]{3}|.)")
_SYSTEM_HEADER = "3"
_HINT_WORD = re.compile(r"__builtin_expect|likely|cold")

# From a path as the compiler spells it to the file, if it is the user's own and can be read.
OpenFile = Callable[[str], TokenFile | None]


class TranslationUnit(NamedTuple):
    tokens: list[Token]
    outermost: list[Token]  # by token: itself, or the name of the outermost macro around it
    files: set[TokenFile]
    is_exact: bool  # or else it may hold code that an `#if` left out


class OutputChunk(NamedTuple):
    """The preprocessor's output from one line marker to the next."""

    path: str
    line: int
    is_own: bool  # its file is the user's
    is_entered: bool  # it starts an inclusion of that file
    text: str


def split_at_markers(output: str) -> Iterator[OutputChunk]:
    """Cut the preprocessor's output at its line markers."""
    parts: list[str] = _LINE_MARKER.split("\n" + output.removesuffix("\n"))
    for start in range(1, len(parts), 4):
        line, path, flags, text = parts[start : start + 4]
        is_own = _SYSTEM_HEADER not in flags and not path.startswith("<")
        yield OutputChunk(_unescape(path), int(line), is_own, "1" in flags, (text + "\n")[1:])


def macro_of_directive(line: str) -> str:
    """Return the name that a line of the preprocessor's output defines or undefines, or ""."""
    if not line.startswith(("#define ", "#undef ")):
        return ""
    return line.split(" ", 2)[1].partition("(")[0].rstrip()


def replay_preprocessor(output: str, open_file: OpenFile, wanted: Wanted) -> TranslationUnit:
    """Return the unit that gave this output of `clang -E -dD`, with only the `wanted` blocks."""
    expander, files = Expander(), set[TokenFile]()
    last_fed: list[Token] | None = None
    included: set[TokenFile | None] = set()  # any other file is one that `#line` names
    for path, first, is_own, is_entered, text in split_at_markers(output):
        file = open_file(path) if is_own else None
        if is_entered or not included:
            included.add(file)
        if is_entered or file not in included:  # it may come twice in a row, with other macros
            last_fed = None
        pieces = [] if file is None else file.pieces
        if file is not None and pieces:
            files.add(file)
        lines = text.split("\n")
        for index, line in enumerate(lines):
            if name := macro_of_directive(line):
                _apply(expander, line, name, _piece_at(pieces, first + index) if pieces else [])
            elif pieces and line.strip():
                piece = _piece_at(pieces, first + index)
                if piece[0].text != "#" and piece is not last_fed:
                    last_fed = piece
                    if file not in included:  # a grammar gives one action at a time
                        piece = _on_lines(piece, first + index, first + len(lines) - 1)
                    expander.feed(prune_blocks(piece, wanted, expander.macros))
    return TranslationUnit(expander.tokens, expander.outermost, files, is_exact=True)


def follow_includes(
    roots: Sequence[TokenFile], open_file: OpenFile, wanted: Wanted
) -> TranslationUnit:
    """Return the likely unit of these files. Of a macro's definitions, one with a hint stays."""
    expander, hinting = Expander(), set[str]()
    files: set[TokenFile] = set()
    for piece in _pieces_in_order(roots, open_file, files):
        if piece[0].text != "#":
            expander.feed(prune_blocks(piece, wanted, expander.macros))
        elif len(piece) > 2 and piece[1].text == "define":
            name, body = piece[2].text, [token.text for token in piece[3:]]
            has_hint = not hinting.isdisjoint(body) or bool(_HINT_WORD.search(" ".join(body)))
            if has_hint or name not in hinting:
                expander.macros[name] = Definition(piece)
            if has_hint:
                hinting.add(name)
    return TranslationUnit(expander.tokens, expander.outermost, files, is_exact=False)


def _pieces_in_order(
    roots: Sequence[TokenFile], open_file: OpenFile, entered: set[TokenFile]
) -> Iterator[list[Token]]:
    """Yield the pieces of each file, and those of a header where it is first included."""
    for root in roots:
        stack = [] if root in entered else root.pieces[::-1]
        entered.add(root)
        while stack:
            piece = stack.pop()
            if len(piece) != 3 or piece[0].text != "#" or piece[1].text != "include":
                yield piece
                continue
            name = piece[2].text.strip('"')
            beside = open_file(os.path.join(os.path.dirname(piece[2].file.path), name))
            header = beside or next((each for each in roots if each.path.endswith(name)), None)
            if header is not None and header not in entered:
                entered.add(header)
                stack.extend(header.pieces[::-1])


def _piece_at(pieces: list[list[Token]], line: i64) -> list[Token]:
    """Return the last piece that starts on this line or above it, or else the first."""
    low, high = 1, len(pieces)
    while low < high:
        middle = (low + high) // 2
        if pieces[middle][0].line <= line:
            low = middle + 1
        else:
            high = middle
    return pieces[low - 1]


def _on_lines(tokens: list[Token], first: int, stop: int) -> list[Token]:
    start, end = (bisect_left(tokens, n, key=attrgetter("line")) for n in (first, stop))
    return tokens[start:end]


def _apply(expander: Expander, directive: str, name: str, piece: list[Token]) -> None:
    """Follow a `#define` or an `#undef` of the output, which the user's `piece` may spell."""
    if directive.startswith("#undef"):
        expander.macros.pop(name, None)
    elif len(piece) > 2 and piece[1].text == "define" and piece[2].text == name:
        expander.macros[name] = Definition(piece)
    else:
        expander.macros[name] = Definition([], directive)


@lru_cache(maxsize=4096)
def _unescape(path: str) -> str:
    """Return the path that a line marker names.

    A line marker spells bytes outside ASCII in octal.
    """

    def byte(escape: re.Match[bytes]) -> bytes:
        if len(escape[1]) == 3:
            return bytes([int(escape[1], 8) & 0xFF])
        return {b"t": b"\t", b"n": b"\n"}.get(escape[1], escape[1])

    return os.fsdecode(_ESCAPE.sub(byte, os.fsencode(path)))
