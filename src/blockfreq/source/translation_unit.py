"""The user's own part of a C or C++ translation unit, as expanded tokens.

We evaluate no `#if` and search no include path. The output of `clang -E -dD` says which lines were
compiled and which macros were defined, in order, and we replay that on the files themselves, since
it has lost their columns. Without it, we follow `#include "..."` and take every group as compiled.
"""

from __future__ import annotations

import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple

from blockfreq.source.macros import Expander, Macro, parse_macro
from blockfreq.source.pruning import Wanted, prune_blocks
from blockfreq.source.tokens import Token, TokenFile

_LINE_MARKER = re.compile(r'^# (\d+) "((?:\\.|[^"\\\n])*)"([ \d]*)\r?\n', re.MULTILINE)
_ESCAPE = re.compile(rb"\\([0-7]{3}|.)")
MACRO_DIRECTIVE = re.compile(r"^#(define|undef) ([\w$]+).*", re.MULTILINE)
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
    _, *parts = _LINE_MARKER.split(output)
    for line, path, flags, text in zip(*[iter(parts)] * 4, strict=True):
        is_own = _SYSTEM_HEADER not in flags and not path.startswith("<")
        yield OutputChunk(_unescape(path), int(line), is_own, "1" in flags, text)


def replay_preprocessor(output: str, open_file: OpenFile, wanted: Wanted) -> TranslationUnit:
    """Return the unit that gave this output of `clang -E -dD`, with only the `wanted` blocks."""
    expander, files = Expander(), set()
    last_fed: Sequence[Token] = ()
    included: set[TokenFile | None] = set()  # any other file is one that `#line` names
    for path, first, is_own, is_entered, text in split_at_markers(output):
        file = open_file(path) if is_own else None
        if is_entered or not included:
            included.add(file)
        if is_entered or file not in included:  # it may come twice in a row, with other macros
            last_fed = ()
        if file is None or not file.tokens:
            for directive in MACRO_DIRECTIVE.finditer(text):
                _apply(expander, directive, partial(library_macro, directive[0]))
            continue
        files.add(file)
        pieces = file.pieces
        for number, line in enumerate(text.split("\n"), first):
            piece = pieces.tokens[max(0, bisect_right(pieces.first_lines, number) - 1)]
            if found := MACRO_DIRECTIVE.match(line):
                is_here = [token.text for token in piece[1:3]] == [found[1], found[2]]
                parse = partial(parse_macro, piece) if is_here else partial(library_macro, line)
                _apply(expander, found, cache(parse))
            elif line.strip() and piece[0].text != "#" and piece is not last_fed:
                last_fed = piece
                if file not in included:  # a grammar gives one action at a time
                    piece = _on_lines(piece, number, first + text.count("\n"))
                expander.feed(prune_blocks(piece, wanted, expander.macros))
    return TranslationUnit(expander.tokens, expander.outermost, files, is_exact=True)


def follow_includes(
    roots: Sequence[TokenFile], open_file: OpenFile, wanted: Wanted
) -> TranslationUnit:
    """Return the likely unit of these files. Of a macro's definitions, one with a hint stays."""
    expander, files, hinting = Expander(), set(), set()
    stack: list[Iterator[list[Token]]] = []

    def enter(file: TokenFile | None) -> None:
        if file is not None and file not in files:
            files.add(file)
            stack.append(iter(file.pieces.tokens))

    for root in roots:
        enter(root)
        while stack:
            match piece := next(stack[-1], None):
                case None:
                    stack.pop()
                case [Token("#"), Token("include"), name]:
                    header = name.text.strip('"')
                    beside = open_file(os.path.join(os.path.dirname(name.file.path), header))
                    enter(beside or next((r for r in roots if r.path.endswith(header)), None))
                case [Token("#"), Token("define"), name, *body]:
                    has_hint = any(_HINT_WORD.search(t.text) or t.text in hinting for t in body)
                    if has_hint or name.text not in hinting:
                        expander.macros[name.text] = cache(partial(parse_macro, piece))
                    if has_hint:
                        hinting.add(name.text)
                case [first, *_] if first.text != "#":
                    expander.feed(prune_blocks(piece, wanted, expander.macros))
    return TranslationUnit(expander.tokens, expander.outermost, files, is_exact=False)


def _on_lines(tokens: list[Token], first: int, stop: int) -> list[Token]:
    start, end = (bisect_left(tokens, n, key=lambda token: token.line) for n in (first, stop))
    return tokens[start:end]


def _apply(expander: Expander, directive: re.Match[str], parse: Callable[[], Macro]) -> None:
    if directive[1] == "define":
        expander.macros[directive[2]] = parse
    else:
        expander.macros.pop(directive[2], None)


@lru_cache(maxsize=4096)
def library_macro(definition: str) -> Macro:
    return parse_macro(TokenFile("", [definition], is_library=True).tokens)


def _unescape(path: str) -> str:
    """Return the path that a line marker names.

    A line marker spells bytes outside ASCII in octal.
    """

    def byte(escape: re.Match[bytes]) -> bytes:
        if len(escape[1]) == 3:
            return bytes([int(escape[1], 8) & 0xFF])
        return {b"t": b"\t", b"n": b"\n"}.get(escape[1], escape[1])

    return os.fsdecode(_ESCAPE.sub(byte, os.fsencode(path)))
