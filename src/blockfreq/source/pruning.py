"""Emptying the blocks of C or C++ code that nobody will ask about, before macros are expanded.

Expansion is the dearest part of reading a unit, and most blocks have no hint and no test in them.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from blockfreq.source.macros import Macro
from blockfreq.source.tokens import Token, TokenFile, match_brackets

# Pasting may make any word, and a `case` counts in a `switch` outside of its block.
_ALWAYS_WANTED = frozenset(["##", "case"])


class Wanted(NamedTuple):
    """What a block must hold to be kept."""

    words: frozenset[str]  # written in it, or brought by its macros
    lines: Mapping[TokenFile | None, Sequence[int]]  # sorted


def prune_blocks(
    tokens: Sequence[Token], wanted: Wanted, macros: Mapping[str, Callable[[], Macro]]
) -> Sequence[Token]:
    """Return a stretch of one file with `{}` for each block that holds nothing wanted.

    A block in parentheses stays, since it is part of a condition or of a macro's argument.
    """
    words = [token.text for token in tokens]
    if "{" not in words:
        return tokens
    leading = _leading_to(_ALWAYS_WANTED | wanted.words, macros.keys() & words, macros)
    places = [index for index, word in enumerate(words) if word in leading]
    partners, lines = match_brackets(tokens), wanted.lines.get(tokens[0].file, ())
    kept: list[Token] = []
    start = index = 0
    while index < len(words):
        end = partners[index]
        if end > index and words[index] != "{":
            index = end
        elif end > index and not (
            _has_between(places, index, end)
            or _has_between(lines, tokens[index].line, tokens[end].line)
        ):
            kept += tokens[start : index + 1]
            start = index = end
        index += 1
    return [*kept, *tokens[start:]]


def _leading_to(
    words: frozenset[str], names: Iterable[str], macros: Mapping[str, Callable[[], Macro]]
) -> set[str]:
    """Return the words, and the macros among `names` that may bring one or an unpaired bracket."""
    users: dict[str, list[str]] = {name: [] for name in names}
    reached, leading = list(users), []
    for name in reached:  # which grows by the macros that each one uses
        body = [token.text for token in macros[name]().body]
        is_paired = body.count("{") == body.count("}") and body.count("(") == body.count(")")
        if not is_paired or not words.isdisjoint(body):
            leading.append(name)
            continue
        for inner in macros.keys() & body:
            if inner not in users:
                reached.append(inner)
            users.setdefault(inner, []).append(name)
    for name in leading:  # which grows by the macros that use each one
        leading += users.pop(name, ())
    return {*words, *leading}


def _has_between(numbers: Sequence[int], first: int, last: int) -> bool:
    index = bisect_left(numbers, first)
    return index < len(numbers) and numbers[index] <= last
