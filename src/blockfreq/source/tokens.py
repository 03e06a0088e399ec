"""The tokens of C, C++ and Rust files, each with the position that its compiler gives it.

Columns count bytes, as in the debug information of clang and rustc. Nothing here fails on text that
is no program: a quote or a bracket without a partner is a token like any other. The inside of a
long table of numbers in C is passed over, like a comment.
"""

from __future__ import annotations

import re
import sys
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from blockfreq.graph.adjacency import NONE

_OPERATOR = r"::|->|=>|&&|\|\||<<=|>>=|[!=<>]=|\#\#|\.\.\.|\S"
# Many lines of nothing but numbers, which would be most of a generated parser's tokens.
_TABLE = r"(?:\n(?:[ \t]*-?\d\w*,)++(?=\n)){16,}+"
# Each matches the blanks and comments before a token, and then the token or the end of a line.
_C_TOKEN = re.compile(
    rf"""((?:[^\S\n]+ | //(?:\\\n|.)* | /\*(?s:.*?)(?:\*/|\Z) | \\[ \t]*\n | {_TABLE})*+)
    ( [\n(),;] | (?:u8|[uUL])?R"(?P<fence>[^\s()\\]{{0,16}})\((?s:.*?)(?:\)(?P=fence)"|\Z)
    | (?:u8|[uUL])?(?:"(?:\\(?s:.)|[^"\\\n])*+" | '(?:\\.|[^'\\\n])++')
    | \.?\d(?:[eEpP][+-]|'\w|[\w.])* | [\w$]+ | {_OPERATOR} | \Z )""",
    re.VERBOSE,
)
_RUST_TOKEN = re.compile(
    rf"""((?:[^\S\n]+ | //.*)*+)
    ( /\* | \n | [bc]?r(?P<fence>\#*)"(?s:.*?)(?:"(?P=fence)|\Z) | [bc]?"(?:\\(?s:.)|[^"\\])*+"
    | b?'(?:\\.[^'\n]*|[^'\\])' | '?\w+ | {_OPERATOR} | \Z )""",
    re.VERBOSE,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_BRACKETS = frozenset("()[]{}")


class Token(NamedTuple):
    text: str
    file: TokenFile
    line: int
    column: int
    offset: int  # in the file's text
    expansion: Expansion | None = None  # if it was copied from a macro's body


# Makes a `Token` of a tuple of all its fields, in half the time of the constructor.
new_token = partial(tuple.__new__, Token)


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
        text, is_ascii = self.text, self.text.isascii()
        lines: list[list[Token]] = []
        tokens: list[Token] = []
        line, line_start, start = 1, 0, 0
        found = _scan_rust(text) if self.is_rust else map(re.Match.groups, _C_TOKEN.finditer(text))
        for gap, word, _ in found:
            if gap:
                if "\n" in gap:
                    line, line_start = line + gap.count("\n"), start + gap.rindex("\n") + 1
                start += len(gap)
            if word == "\n":
                lines.append(tokens)
                tokens, line, line_start = [], line + 1, start + 1
            elif word:
                before = start - line_start if is_ascii else _bytes(text[line_start:start])
                tokens.append(new_token((sys.intern(word), self, line, before + 1, start, None)))
                if "\n" in word:
                    line, line_start = line + word.count("\n"), start + word.rindex("\n") + 1
            start += len(word)
        return [each for each in (*lines, tokens) if each]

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

    def forget_tokens(self) -> None:
        """Free the tokens now. They point back at the file, so they would wait for the GC."""
        for name in ("logical_lines", "tokens", "pieces", "partners"):
            vars(self).pop(name, None)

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


def match_brackets(tokens: Sequence[Token]) -> list[int]:
    """Return, by token, the index of the bracket that closes or opens it, or NONE."""
    partners = [NONE] * len(tokens)
    waiting: dict[str, list[int]] = {closer: [] for closer in _CLOSERS.values()}
    for index in [index for index, token in enumerate(tokens) if token.text in _BRACKETS]:
        word = tokens[index].text
        if word in _CLOSERS:
            waiting[_CLOSERS[word]].append(index)
        elif waiting[word]:
            partners[index] = opening = waiting[word].pop()
            partners[opening] = index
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


def _scan_rust(text: str) -> Iterator[tuple[str, str, str]]:
    """Yield the groups of each match. A comment, which may nest, is a gap without a token."""
    end = 0
    while end < len(text) and (match := _RUST_TOKEN.match(text, end)):
        if match[2] == "/*":
            end = _end_of_nested_comment(text, match.start(2))
            yield text[match.start() : end], "", ""
        else:
            end = match.end()
            yield match[1], match[2], ""


def _end_of_nested_comment(text: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(text)
