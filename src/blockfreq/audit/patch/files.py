"""A source file as the bytes that are edited, and the tokens that say where."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate

from blockfreq.audit.hints.records import Written
from blockfreq.audit.patch.diff import Splice
from blockfreq.audit.patch.records import Unsafe
from blockfreq.graph.adjacency import NONE
from blockfreq.source.spans import Span
from blockfreq.source.statements import Statements
from blockfreq.source.tokens import TokenFile, enclosing_bracket
from blockfreq.support.files import read_bytes

CHANGED = "its file has changed since the build"

_GENERATED = re.compile(
    r"(auto-?|automatically |@)generated|generated (by|from|file|automatically)|do not edit"
    r"|made by GNU Bison",
    re.IGNORECASE,
)
_HEADING_LINES = 10


class EditedFile:
    """Its methods take and give indices of tokens."""

    def __init__(self, path: str) -> None:
        self.path = os.path.realpath(path)
        self.content = read_bytes(path)
        plain = self.content.removeprefix(codecs.BOM_UTF8)
        lengths = map(len, plain.splitlines(keepends=True))
        self._line_starts = list(accumulate(lengths, initial=len(self.content) - len(plain)))
        self._lines = [line.decode(errors="surrogateescape") for line in plain.splitlines()]
        self.source = TokenFile(path, self._lines)
        self.tokens = self.source.tokens
        self.code = Statements(self.tokens)

    @cached_property
    def is_generated(self) -> bool:
        """Tell whether its heading says so, or it has the `#line` marks of a generator."""
        heading = "\n".join(self._lines[:_HEADING_LINES])
        return bool(_GENERATED.search(heading)) or any(
            self.code.word(index + 1) == "line" for index in self._directives
        )

    def word_of(self, written: Written) -> int:
        """Return the token that spells a hint or a test, if its line is still as it was judged."""
        assert written.span is not None and written.excerpt is not None
        line = "".join(self._lines[written.span.line - 1 : written.span.line])
        if line.encode(errors="surrogateescape").decode(errors="replace") != written.excerpt.text:
            raise Unsafe(CHANGED)
        return self.tokens_of(written.span).start

    def tokens_of(self, span: Span) -> range:
        start, end = (span.line, span.column), (span.end_line, span.end_column)
        places = [(token.line, token.column) for token in self.tokens]
        inside = [index for index, place in enumerate(places) if start <= place < end]
        if not inside or places[inside[0]] != start:
            raise Unsafe(CHANGED)
        return range(inside[0], inside[-1] + 1)

    def callees_around(self, index: int) -> Iterator[str]:
        """Yield the word before each pair of parentheses that a token stands in."""
        while (index := enclosing_bracket(self.code.partners, index)) != NONE:
            if self.code.word(index) == "(":
                yield self.code.word(index - 1)

    def has_directive(self, tokens: range) -> bool:
        return any(index in tokens for index in self._directives)

    def follows_pragma(self, index: int, kinds: tuple[str, ...]) -> bool:
        """Tell whether the line before a token's is a `#pragma` of one of these kinds."""
        lines = self.source.logical_lines
        before = [line for line in lines if line[-1].offset < self.tokens[index].offset][-1:]
        words = [token.text for line in before for token in line[:3]]
        return any(words == ["#", "pragma", kind] for kind in kinds)

    def insert_before(self, index: int, text: str) -> Splice:
        return Splice(self.path, self._start(index), self._start(index), text)

    def insert_after(self, index: int, text: str) -> Splice:
        return Splice(self.path, self._end(index), self._end(index), text)

    def replace(self, first: int, last: int, text: str) -> Splice:
        if self.tokens[first].line != self.tokens[last].line:
            raise Unsafe("the text to replace spans several lines")
        return Splice(self.path, self._start(first), self._end(last), text)

    def remove(self, first: int, last: int) -> Splice:
        """Take some tokens away, with the blank before or after them that is then needless."""
        path, start, end, _ = self.replace(first, last, "")
        before, after = self.content[start - 1 : start], self.content[end : end + 1]
        if after == b" " and before in b" \t\n([":
            end += 1
        elif before == b" " and after in b"\r\n;)]":
            start -= 1
        is_joining = (before + after).replace(b"_", b"a").isalnum()
        return Splice(path, start, end, " " if is_joining else "")

    @cached_property
    def _directives(self) -> list[int]:
        lines = self.source.logical_lines
        return [self.source.index(line[0]) for line in lines if line[0].text == "#"]

    def _start(self, index: int) -> int:
        return self._in_bytes(self.tokens[index].line, self.tokens[index].offset)

    def _end(self, index: int) -> int:
        token = self.tokens[index]
        return self._in_bytes(token.line + token.text.count("\n"), token.offset + len(token.text))

    def _in_bytes(self, line: int, offset: int) -> int:
        text = self.source.text
        before = text[text.rfind("\n", 0, offset) + 1 : offset]
        return self._line_starts[line - 1] + len(before.encode(errors="surrogateescape"))
