"""Emptying the blocks of C or C++ code that nobody will ask about, before macros are expanded.

Expansion is the dearest part of reading a unit, and most blocks have no hint and no test in them.
"""

from __future__ import annotations

from bisect import bisect_left
from typing import Final, NamedTuple

from mypy_extensions import i64

from blockfreq.source.macros import Definition
from blockfreq.source.tokens import Token, TokenFile, match_brackets

# Pasting may make any word, and a `case` counts in a `switch` outside of its block.
_ALWAYS_WANTED: Final = frozenset(["##", "case"])


class Wanted(NamedTuple):
    """What a block must hold to be kept."""

    words: frozenset[str]  # written in it, or brought by its macros
    lines: dict[TokenFile | None, list[int]]  # sorted


def prune_blocks(tokens: list[Token], wanted: Wanted, macros: dict[str, Definition]) -> list[Token]:
    """Return a stretch of one file with `{}` for each block that holds nothing wanted.

    A block in parentheses stays, since it is part of a condition or of a macro's argument.
    """
    if not any(token.text == "{" for token in tokens):
        return tokens
    names = {token.text for token in tokens if token.text in macros}
    leading = _leading_to({*_ALWAYS_WANTED, *wanted.words}, names, macros)
    places = [index for index, token in enumerate(tokens) if token.text in leading]
    partners, lines = match_brackets(tokens), wanted.lines.get(tokens[0].file, [])
    kept: list[Token] = []
    start: i64 = 0
    index: i64 = 0
    while index < len(tokens):
        end = partners[index]
        if end > index and tokens[index].text != "{":
            index = end
        elif end > index and not (
            _has_between(places, index, end)
            or _has_between(lines, tokens[index].line, tokens[end].line)
        ):
            kept.extend(tokens[start : index + 1])
            start = index = end
        index += 1
    return kept + tokens[start:]


def _leading_to(words: set[str], names: set[str], macros: dict[str, Definition]) -> set[str]:
    """Return the words, and the macros among `names` that may bring one or an unpaired bracket."""
    users: dict[str, list[str]] = {name: [] for name in names}
    reached, leading = list(users), list[str]()
    for name in reached:  # which grows by the macros that each one uses
        body = [token.text for token in macros[name].macro().body]
        is_paired = body.count("{") == body.count("}") and body.count("(") == body.count(")")
        if not is_paired or not words.isdisjoint(body):
            leading.append(name)
            continue
        for inner in body:
            if inner in macros:
                if inner not in users:
                    reached.append(inner)
                users.setdefault(inner, []).append(name)
    for name in leading:  # which grows by the macros that use each one
        leading.extend(users.pop(name, []))
    return words.union(leading)


def _has_between(numbers: list[int], first: int, last: int) -> bool:
    index = bisect_left(numbers, first)
    return index < len(numbers) and numbers[index] <= last
