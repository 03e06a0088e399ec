"""The `if`, `while`, `for` and `switch` statements in C or C++ tokens, and where each ends."""

from __future__ import annotations

from typing import Final, NamedTuple, final

from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.source.tokens import Token, match_brackets, split_list

_KEYWORDS: Final = {"if", "while", "for", "switch"}


class Statement(NamedTuple):
    """Indices of tokens."""

    keyword: int
    opening: int  # the parentheses after the keyword
    closing: int


@final
class Statements:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.partners = match_brackets(tokens)
        self._bodies: dict[int, tuple[Statement, bool]] | None = None
        self._ends: dict[int, int] | None = None
        self.by_keyword: dict[int, Statement] = {}
        for index in self.find(_KEYWORDS):
            opening = index + 1 + (self.word(index + 1) == "constexpr")
            if self.word(opening) == "(" and self.partners[opening] != NONE:
                self.by_keyword[index] = Statement(index, opening, self.partners[opening])

    def word(self, index: i64) -> str:
        """Return a token's text, or "" beyond either end."""
        return self.tokens[index].text if 0 <= index < len(self.tokens) else ""

    def find(self, words: set[str]) -> list[int]:
        """Return the tokens that are one of these words, in order."""
        return [index for index, token in enumerate(self.tokens) if token.text in words]

    def after_attributes(self, index: int) -> int:
        """Return the first token from `index` on that is in no `[[...]]`."""
        while self.word(index) == self.word(index + 1) == "[" and self.partners[index] != NONE:
            index = self.partners[index] + 1
        return index

    @property
    def bodies(self) -> dict[int, tuple[Statement, bool]]:
        """By a body's first token: its statement, and the condition's value that leads to it."""
        if self._bodies is None:
            self._bodies = {}
            for keyword, statement in self.by_keyword.items():
                self._bodies[statement.closing + 1] = statement, True
                after = self._end_of(statement.closing + 1, self.ends)
                if self.word(keyword) == "if" and self.word(after) == "else":
                    self._bodies[after + 1] = statement, False
        return self._bodies

    @property
    def ends(self) -> dict[int, int]:
        """By keyword, the token after its statement. Inner ones come first, so none recurses."""
        if self._ends is None:
            ends: dict[int, int] = {}
            for index in reversed(self.find({*_KEYWORDS, "do"})):
                if index in self.by_keyword:
                    end = self._end_of(self.by_keyword[index].closing + 1, ends)
                    has_else = self.word(index) == "if" and self.word(end) == "else"
                    ends[index] = self._end_of(end + 1, ends) if has_else else end
                elif self.word(index) == "do":
                    ends[index] = self._end_of(self._end_of(index + 1, ends), ends)
            self._ends = ends
        return self._ends

    def _end_of(self, start: int, ends: dict[int, int]) -> int:
        index = self.after_attributes(start)
        if index in ends:
            return ends[index]
        if self.word(index) == "{":
            return max(index, self.partners[index]) + 1
        while self.word(index) not in (";", "}", ""):
            index = max(index, self.partners[index]) + 1
        return index + 1


def written_condition(keyword: Token) -> tuple[Token, Token] | None:
    """Return the first and last token of a statement's condition, as its file spells it."""
    tokens, partners = keyword.file.tokens, keyword.file.partners
    opening = keyword.file.index(keyword) + 1
    if opening >= len(tokens) or tokens[opening].text != "(" or partners[opening] == NONE:
        return None
    parts = split_list(tokens, partners, opening, ";")
    if keyword.text == "for" and len(parts) != 3:
        return None
    part = parts[1 if keyword.text == "for" else -1]
    return (tokens[part[0]], tokens[part[-1]]) if part else None
