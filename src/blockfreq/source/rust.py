"""As much of a Rust file's structure as its hints need: functions, blocks and their headers."""

from __future__ import annotations

from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

from blockfreq.graph.adjacency import NONE
from blockfreq.source.tokens import Token, TokenFile, enclosing_bracket


class RustFunction(NamedTuple):
    name: str
    body: range  # its tokens, with the braces
    cold_attribute: int  # the `cold` of its `#[cold]`, or NONE

    @property
    def is_cold(self) -> bool:
        return self.cold_attribute != NONE

    @property
    def is_empty(self) -> bool:
        return len(self.body) == 2


class RustFile:
    def __init__(self, file: TokenFile) -> None:
        self.tokens = file.tokens
        self._partners = file.partners

    def word(self, index: int) -> str:
        return self.tokens[index].text if 0 <= index < len(self.tokens) else ""

    def at(self, line: int, column: int) -> int:
        """Return the token that a position lies in."""
        return bisect_right(self.tokens, (line, column), key=lambda t: (t.line, t.column)) - 1

    @cached_property
    def functions(self) -> list[RustFunction]:
        functions, cold = [], NONE
        for index, token in enumerate(self.tokens):
            if token.text == "cold" and self.word(index - 2) + self.word(index - 1) == "#[":
                cold = index
            elif token.text in ("{", ";"):
                cold = NONE
            elif token.text == "fn" and self.word(index + 1).isidentifier():
                brace = index
                while self.word(brace) not in ("{", ";", ""):
                    brace = max(brace, self._partners[brace]) + 1
                if self.word(brace) == "{":
                    body = range(brace, self._partners[brace] + 1)
                    functions.append(RustFunction(self.word(index + 1), body, cold))
        return functions

    def brackets(self, opening: int) -> range:
        """Return the tokens from a bracket to its partner."""
        return range(opening, self._partners[opening] + 1)

    def function_around(self, index: int) -> RustFunction | None:
        return next((f for f in reversed(self.functions) if index in f.body), None)

    def block_around(self, index: int) -> range:
        """Return the innermost braces around a token, passing over `unsafe` and plain blocks."""
        opening = enclosing_bracket(self._partners, index)
        while opening != NONE and (
            self.word(opening) != "{" or self.word(opening - 1) in ("unsafe", "{", ";")
        ):
            opening = enclosing_bracket(self._partners, opening)
        if self.word(self.start_of_path(index) - 1) == "=>":  # an arm without braces
            return range(self.start_of_path(index), self._partners[index + 1] + 2)
        return range(0) if opening == NONE else range(opening, self._partners[opening] + 1)

    def block_after(self, keyword: int) -> range:
        """Return the braces that follow the condition of an `if` or a `while`, or no tokens."""
        index = keyword
        while self.word(index) not in ("{", "=>", ";", ""):  # `=>` ends the guard of an arm
            index = max(index, self._partners[index]) + 1
        return range(index, self._partners[index] + 1) if self.word(index) == "{" else range(0)

    def header_of(self, start: int) -> range:
        """Return the `if ...`, `match ...` or `let ...` that chooses the block at `start`."""
        if self.word(start - 1) == "=>":
            start = enclosing_bracket(self._partners, start)
        elif self.word(start - 2) + self.word(start - 1) == "}else":
            start = self._partners[start - 2]
        first = start - 1
        while self.word(first) not in ("if", "match", "while", ";", "{", "}", "=>", ""):
            if self._partners[first] > first:  # the block is an argument, as a closure's may be
                return range(0)
            first = (first if self._partners[first] == NONE else self._partners[first]) - 1
        if self.word(first) in ("if", "match", "while"):
            return range(first, start)
        return range(first + 1, start) if self.word(start - 1) == "else" else range(0)

    def condition(self, header: range) -> tuple[Token, Token] | None:
        """Return the first and last token of a header's condition, if it is true or false."""
        if len(header) < 2 or self.word(header[0]) not in ("if", "while"):
            return None
        return self.tokens[header[1]], self.tokens[header[-1]]

    def start_of_path(self, index: int) -> int:
        """Return the first token of a path such as `std::hint::cold_path`, given its last."""
        while self.word(index - 1) == "::":
            index -= 2 if self.word(index - 2).isidentifier() else 1
        return index
