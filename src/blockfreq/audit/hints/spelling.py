"""From a hint's token to the place where it is written: `unlikely` itself is only spelling."""

from __future__ import annotations

import os
from collections.abc import Sequence

from blockfreq.audit.hints.records import Written
from blockfreq.graph.adjacency import NONE
from blockfreq.ir.debug import Location
from blockfreq.source.locations import is_wrapper_name
from blockfreq.source.tokens import Expansion, Token, outer_words, split_list

# What may stand beside a condition in a macro that does no more than hand it to a hint.
_DRESSING = frozenset(
    "( ) , ! != ? : || bool _Bool int long true false __extension__ static_cast".split()  # noqa: SIM905
)
_STATEMENT_WORDS = frozenset([";", "{", "}", "if", "else", "while", "for", "case", "default"])


def outermost_spelling(token: Token, takes_condition: bool) -> tuple[Token, bool]:
    """Climb out of the macros that only spell a hint. Also tell if they negate its condition."""
    is_negated = False
    while (use := token.expansion) is not None:
        spells = _hands_on_condition(use, token) if takes_condition else _is_only_attribute(use)
        is_statement = not {";", "{"}.isdisjoint(outer_words(use.body))
        if not spells and (is_statement or not is_wrapper_name(use.name.text)):
            break
        if takes_condition and (argument := first_argument(token)) is not None:
            is_negated ^= sum(inner.text == "!" for inner in argument) % 2 == 1
        token = use.name
    return token, is_negated


def first_argument(name: Token) -> Sequence[Token] | None:
    """Return the first argument of a call or a macro as its file spells it, if it has one."""
    return next(iter(_arguments(name)), None) or None


def later_arguments(name: Token) -> tuple[str, ...]:
    """Return the text of each argument but the first."""
    return tuple(name.file.text_of(each[0], each[-1]) for each in _arguments(name)[1:] if each)


def _arguments(name: Token) -> list[list[Token]]:
    tokens, partners = name.file.tokens, name.file.partners
    opening = name.file.index(name) + 1
    if opening >= len(tokens) or tokens[opening].text != "(" or partners[opening] == NONE:
        return []
    return [[tokens[index] for index in part] for part in split_list(tokens, partners, opening)]


def location_of(token: Token) -> Location:
    path = token.file.path
    directory = "" if os.path.isabs(path) else os.getcwd()
    return Location(path, directory, token.line, token.column, 0, None, None)


def describe(
    word: Token,
    condition: Sequence[Token] | None,
    expected: bool | None = None,
    spelling: str = "",
) -> Written:
    """Return a hint or a test as it is written. `condition` need hold only its two ends."""
    file = word.file
    macro = None if word.expansion is None else word.expansion.name.text
    written = Written(location_of(word), spelling or word.text, "", file.span(word, word))
    written = written._replace(excerpt=file.excerpt(word, word), macro=macro, expected=expected)
    if not condition:
        return written
    first, last = condition[0], condition[-1]
    if first.file is file and first.line == word.line:
        written = written._replace(excerpt=file.excerpt(first, last))
    text, span = first.file.text_of(first, last), first.file.span(first, last)
    return written._replace(condition=text, condition_span=span)


def _hands_on_condition(use: Expansion, hint: Token) -> bool:
    """Tell whether a macro is one hint around one parameter, with `!!` and casts at most."""
    words = [token.text for token in use.body if token.offset != hint.offset]
    allowed = {*_DRESSING, *use.parameters, *("<>" if "static_cast" in words else "")}
    if any(word not in allowed and not word[0].isdigit() for word in words):
        return False
    condition = [token.text for token in first_argument(hint) or ()]
    is_one = len(set(condition) & set(use.parameters)) == 1 and words.count("!") % 2 == 0
    return is_one or not words


def _is_only_attribute(use: Expansion) -> bool:
    return not any(token.text in _STATEMENT_WORDS for token in use.body)
