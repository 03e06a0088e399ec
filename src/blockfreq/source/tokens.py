"""The tokens of C, C++ and Rust files, each with the position that its compiler gives it.

Columns count bytes, as in the debug information of clang and rustc. A bracket without a partner is
a token like any other.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import final

from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.source.scanner import scan_c, scan_rust
from blockfreq.source.spans import Excerpt, Span


@final
class Token:
    """One token of a file, or a copy of it that a macro has made. It never changes."""

    def __init__(
        self,
        text: str,
        file: TokenFile,
        line: i64,
        column: i64,
        offset: i64,
        expansion: Expansion | None,
    ) -> None:
        self.text = text
        self.file = file
        self.line = line
        self.column = column
        self.offset = offset  # in the file's text
        self.expansion = expansion  # if it was copied from a macro's body

    def copy(self, text: str, expansion: Expansion | None) -> Token:
        """Return a token that is written at the same place."""
        return Token(text, self.file, self.line, self.column, self.offset, expansion)


@final
class Expansion:
    """One use of a macro."""

    def __init__(self, name: Token, parameters: tuple[str, ...], body: list[Token]) -> None:
        self.name = name
        self.parameters = parameters
        self.body = body  # as defined


@final
class TokenFile:
    """One file's tokens, which are found on first use."""

    def __init__(self, path: str, lines: Sequence[str], is_library: bool = False) -> None:
        self.path = path
        self.is_library = is_library
        self.is_rust = path.endswith(".rs")
        self.text = "\n".join(lines)
        self._scanned: tuple[list[Token], list[int]] | None = None
        self._pieces: list[list[Token]] | None = None
        self._partners: list[int] | None = None

    @property
    def tokens(self) -> list[Token]:
        return self._scan()[0]

    @property
    def logical_lines(self) -> list[list[Token]]:
        """The tokens of each line that has any. A backslash or a comment may join lines."""
        tokens, starts = self._scan()
        return _cut(tokens, starts)

    @property
    def pieces(self) -> list[list[Token]]:
        """The tokens of each directive, and of each stretch of code between two."""
        if self._pieces is None:
            tokens, starts = self._scan()
            cuts: list[int] = []
            for start in starts:
                if not cuts or tokens[start].text == "#" or tokens[cuts[-1]].text == "#":
                    cuts.append(start)
            self._pieces = _cut(tokens, cuts)
        return self._pieces

    @property
    def partners(self) -> list[int]:
        if self._partners is None:
            self._partners = match_brackets(self.tokens)
        return self._partners

    def index(self, token: Token) -> int:
        """Return where a token, or the original of a copy, stands in `tokens`."""
        tokens = self.tokens
        low, high = 0, len(tokens)
        while low < high:
            middle = (low + high) // 2
            if tokens[middle].offset < token.offset:
                low = middle + 1
            else:
                high = middle
        return low

    def text_of(self, first: Token, last: Token) -> str:
        """Return the text from one token to another, on one line."""
        words = self.text[first.offset : last.offset + len(last.text)]
        return re.sub(r"\s*\n\s*", " ", words.replace("\\\n", " ")) if "\n" in words else words

    def span(self, first: Token, last: Token) -> Span:
        lines = last.text.split("\n")
        end = (1 if len(lines) > 1 else last.column) + _bytes(lines[-1])
        return Span(self.path, first.line, first.column, last.line + len(lines) - 1, end)

    def excerpt(self, first: Token, last: Token) -> Excerpt:
        start = self.text.rfind("\n", 0, first.offset) + 1
        end = self.text.find("\n", first.offset)
        line = self.text[start:] if end < 0 else self.text[start:end]
        stop = last.offset + len(last.text) - start
        return Excerpt(line, first.offset - start, min(stop, len(line)))

    def _scan(self) -> tuple[list[Token], list[int]]:
        """Return the tokens, and which of them start a logical line."""
        if self._scanned is not None:
            return self._scanned
        text, is_ascii = self.text, self.text.isascii()
        tokens: list[Token] = []
        starts: list[int] = []
        line: i64 = 1
        line_start: i64 = 0
        offset: i64 = 0
        is_first = True
        for gap, word, _ in scan_rust(text) if self.is_rust else scan_c(text):
            if len(gap) > 1 and "\n" in gap:
                line, line_start = line + gap.count("\n"), offset + gap.rfind("\n") + 1
            offset += len(gap)
            if word == "\n":
                line, line_start, is_first = line + 1, offset + 1, True
            elif word:
                if is_first:
                    starts.append(len(tokens))
                    is_first = False
                before = offset - line_start if is_ascii else _bytes(text[line_start:offset])
                tokens.append(Token(sys.intern(word), self, line, before + 1, offset, None))
                if len(word) > 2 and "\n" in word:
                    line, line_start = line + word.count("\n"), offset + word.rfind("\n") + 1
            offset += len(word)
        self._scanned = tokens, starts
        return tokens, starts

    def forget_tokens(self) -> None:
        """Free the tokens now. They point back at the file, so they would wait for the GC."""
        self._scanned = self._pieces = self._partners = None


def match_brackets(tokens: list[Token]) -> list[int]:
    """Return, by token, the index of the bracket that closes or opens it, or NONE."""
    partners: list[int] = [NONE] * len(tokens)
    waiting: list[list[int]] = [[], [], []]  # by kind of bracket
    for index, token in enumerate(tokens):
        bracket = "([{)]}".find(token.text) if len(token.text) == 1 else NONE
        if 0 <= bracket < 3:
            waiting[bracket].append(index)
        elif bracket >= 3 and waiting[bracket - 3]:
            partners[index] = opening = waiting[bracket - 3].pop()
            partners[opening] = index
    return partners


def split_list(
    tokens: list[Token], partners: list[int], opening: int, separator: str = ","
) -> list[range]:
    """Return the indices of each item between the bracket at `opening` and its partner."""
    items, start = [], opening + 1
    index = start
    while index < partners[opening]:
        if tokens[index].text == separator:
            items.append(range(start, index))
            start = index + 1
        index = max(index, partners[index]) + 1
    return [*items, range(start, partners[opening])]


def outer_words(tokens: list[Token]) -> Iterator[str]:
    """Yield the tokens that stand in no bracket. Of a bracket, only its opening is given."""
    partners, index = match_brackets(tokens), 0
    while index < len(tokens):
        yield tokens[index].text
        index = max(index, partners[index]) + 1


def enclosing_bracket(partners: list[int], index: int) -> int:
    """Return the innermost opening bracket around a token, or NONE."""
    index -= 1
    while index >= 0 and partners[index] < index:
        index = (index if partners[index] == NONE else partners[index]) - 1
    return index


def _cut(tokens: list[Token], starts: list[int]) -> list[list[Token]]:
    return [tokens[start:end] for start, end in pairwise([*starts, len(tokens)])]


def _bytes(text: str) -> i64:
    """Return a text's length in the file. A byte that is not UTF-8 was read as one U+FFFD."""
    return len(text.replace("\ufffd", "?").encode(errors="replace"))
