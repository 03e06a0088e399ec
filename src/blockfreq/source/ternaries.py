"""The condition of a `?:` in C or C++ tokens."""

from __future__ import annotations

from blockfreq.graph.adjacency import NONE
from blockfreq.source.statements import Statements
from blockfreq.source.tokens import Token

_BEFORE = frozenset(["(", "[", ",", "=", "<<=", ">>=", "?", ":", "return"])
# After these, the tokens alone do not say where the expression starts.
_UNCLEAR = frozenset(["", ";", "{", "}", "else", "do", "case", "throw", "co_return", "co_yield"])


def ternary_condition(code: Statements, question: int) -> range:
    """Return the tokens before a `?`, or none for `a ?: b` and where that is unclear.

    Also return none if the `?:` is a statement's whole condition, since that is the one test.
    """
    index = question - 1
    while (word := code.word(index)) not in _BEFORE:
        if word in _UNCLEAR or index in code.by_keyword:
            return range(0)
        index = (index if code.partners[index] == NONE else min(index, code.partners[index])) - 1
    is_tested = index - 1 in code.by_keyword
    return range(0) if is_tested or code.word(question + 1) == ":" else range(index + 1, question)


def written_ternary_condition(code: Statements, question: int) -> tuple[Token, Token] | None:
    """Return its first and last token as its file spells it, or None if a macro writes the `?`.

    A macro that is a `?:`, such as `MAX`, has too many uses that never ran, or that are constants.
    """
    mark, before = code.tokens[question], code.tokens[ternary_condition(code, question).start - 1]
    if before.file is not mark.file or before.expansion or mark.expansion:
        return None
    first, last = mark.file.index(before) + 1, mark.file.index(mark) - 1
    return (mark.file.tokens[first], mark.file.tokens[last]) if first <= last else None
