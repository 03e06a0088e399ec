"""The tokens of C, C++ and Rust files, each with the position that its compiler gives it.

Columns count bytes, as in the debug information of clang and rustc. Nothing here fails on text that
is no program: a quote or a bracket without a partner is a token like any other.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from blockfreq.graph.adjacency import NONE

_OPERATOR = r"::|->|=>|&&|\|\||<<=|>>=|[!=<>]=|\#\#|\.\.\.|\S"
_C_TOKEN = re.compile(
    rf"""(?P<gap>//(?:\\\n|.)* | /\*(?s:.*?)(?:\*/|\Z) | \\[ \t]*\n) | \n
    | (?:u8|[uUL])?R"(?P<fence>[^\s()\\]{{0,16}})\((?s:.*?)(?:\)(?P=fence)"|\Z)
    | (?:u8|[uUL])?(?:"(?:\\(?s:.)|[^"\\\n])*+" | '(?:\\.|[^'\\\n])++')
    | \.?\d(?:[eEpP][+-]|'\w|[\w.])* | [\w$]+ | {_OPERATOR}""",
    re.VERBOSE,
)
_RUST_TOKEN = re.compile(
    rf"""(?P<gap>//.*) | /\* | \n
    | [bc]?r(?P<fence>\#*)"(?s:.*?)(?:"(?P=fence)|\Z) | [bc]?"(?:\\(?s:.)|[^"\\])*+"
    | b?'(?:\\.[^'\n]*|[^'\\])' | '?\w+ | {_OPERATOR}""",
    re.VERBOSE,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Token(NamedTuple):
    text: str
    file: TokenFile
    line: int
    column: int
    offset: int  # in the file's text
    expansion: Expansion | None = None  # if it was copied from a macro's body


class Expansion(NamedTuple):
    """One use of a macro."""

    name: Token
    parameters: tuple[str, ...]
    body: Sequence[Token]  # as defined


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


class Pieces(NamedTuple):
    """A file, cut into its directives and the stretches of code between them."""

    tokens: list[list[Token]]
    first_lines: list[int]


class TokenFile:
    """One file's tokens, which are found on first use."""

    def __init__(self, path: str, lines: Sequence[str], is_library: bool = False) -> None:
        self.path = path
        self.lines = lines
        self.is_library = is_library
        self.is_rust = path.endswith(".rs")
        self.text = "\n".join(lines)

    @cached_property
    def logical_lines(self) -> list[list[Token]]:
        """The tokens of each line that has any. A backslash or a comment may join lines."""
        lines: list[list[Token]] = [[]]
        line, line_start, is_ascii = 1, 0, self.text.isascii()
        for word, start, is_gap in self._scan():
            if word == "\n":
                lines.append([])
            elif not is_gap:
                before = start - line_start if is_ascii else _bytes(self.text[line_start:start])
                lines[-1].append(Token(word, self, line, before + 1, start))
            if "\n" in word:
                line, line_start = line + word.count("\n"), start + word.rindex("\n") + 1
        return [tokens for tokens in lines if tokens]

    @cached_property
    def tokens(self) -> list[Token]:
        return [token for tokens in self.logical_lines for token in tokens]

    @cached_property
    def pieces(self) -> Pieces:
        pieces: list[list[Token]] = []
        for line in self.logical_lines:
            if pieces and "#" not in (line[0].text, pieces[-1][0].text):
                pieces[-1] += line
            else:
                pieces.append(list(line))
        return Pieces(pieces, [piece[0].line for piece in pieces])

    @cached_property
    def partners(self) -> list[int]:
        return match_brackets(self.tokens)

    def index(self, token: Token) -> int:
        """Return where a token, or the original of a copy, stands in `tokens`."""
        return bisect_left(self.tokens, token.offset, key=lambda other: other.offset)

    def text_of(self, first: Token, last: Token) -> str:
        """Return the text from one token to another, on one line."""
        words = self.text[first.offset : last.offset + len(last.text)].replace("\\\n", " ")
        return re.sub(r"\s*\n\s*", " ", words)

    def span(self, first: Token, last: Token) -> Span:
        *above, tail = last.text.split("\n")
        end = (1 if above else last.column) + _bytes(tail)
        return Span(self.path, first.line, first.column, last.line + len(above), end)

    def excerpt(self, first: Token, last: Token) -> Excerpt:
        text = self.lines[first.line - 1]
        start = first.offset - self.text.rfind("\n", 0, first.offset) - 1
        end = start + last.offset + len(last.text) - first.offset
        return Excerpt(text, start, min(end, len(text)))

    def _scan(self) -> Iterator[tuple[str, int, bool]]:
        """Yield each piece of text, where it starts, and whether it is a comment or the like."""
        text, pattern = self.text, _RUST_TOKEN if self.is_rust else _C_TOKEN
        end = 0
        while match := pattern.search(text, end):
            is_nested = match[0] == "/*"
            end = _end_of_nested_comment(text, match.start()) if is_nested else match.end()
            yield text[match.start() : end], match.start(), is_nested or match["gap"] is not None


def match_brackets(tokens: Sequence[Token]) -> list[int]:
    """Return, by token, the index of the bracket that closes or opens it, or NONE."""
    partners = [NONE] * len(tokens)
    waiting: dict[str, list[int]] = {closer: [] for closer in _CLOSERS.values()}
    for index, token in enumerate(tokens):
        if token.text in _CLOSERS:
            waiting[_CLOSERS[token.text]].append(index)
        elif waiting.get(token.text):
            partners[index] = waiting[token.text].pop()
            partners[partners[index]] = index
    return partners


def split_list(
    tokens: Sequence[Token], partners: Sequence[int], opening: int, separator: str = ","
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


def outer_words(tokens: Sequence[Token]) -> Iterator[str]:
    """Yield the tokens that stand in no bracket. Of a bracket, only its opening is given."""
    partners, index = match_brackets(tokens), 0
    while index < len(tokens):
        yield tokens[index].text
        index = max(index, partners[index]) + 1


def enclosing_bracket(partners: Sequence[int], index: int) -> int:
    """Return the innermost opening bracket around a token, or NONE."""
    index -= 1
    while index >= 0 and partners[index] < index:
        index = (index if partners[index] == NONE else partners[index]) - 1
    return index


def _bytes(text: str) -> int:
    """Return a text's length in the file. A byte that is not UTF-8 was read as one U+FFFD."""
    return len(text.replace("\ufffd", "?").encode(errors="replace"))


def _end_of_nested_comment(text: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(text)
