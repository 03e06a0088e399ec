"""The hints in the tokens of a C or C++ unit, whether or not clang made anything of them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from blockfreq.audit.hints.records import HintKind, Written
from blockfreq.audit.hints.spelling import (
    describe,
    first_argument,
    later_arguments,
    outermost_spelling,
)
from blockfreq.graph.adjacency import NONE
from blockfreq.source.declarations import Declaration, declared_at
from blockfreq.source.statements import Statement, Statements, written_condition
from blockfreq.source.tokens import Token, enclosing_bracket, split_list

BUILTINS = ("__builtin_expect", "__builtin_expect_with_probability")

_LIKELIHOODS = {"likely": True, "__likely__": True, "unlikely": False, "__unlikely__": False}
_TRUTHS = {"0": 0, "0L": 0, "false": 0, "1": 1, "1L": 1, "true": 1}
_COLD = ("cold", "__cold__")
HINT_WORDS = frozenset([*BUILTINS, *_LIKELIHOODS, *_COLD])
_IN_BRACES = "clang ignores an attribute inside the braces. Put it before the `{`"
_AFTER_LABEL = "clang ignores an attribute after the label. Put it before the `case`"
_ON_DO = "clang ignores an attribute on a `do` loop. Put `__builtin_expect` around its condition"
_MISPLACED = (
    "clang heeds this attribute only on the body of an `if`, `else`, `while` or `for`, and on a "
    "`case` label. Move it there"
)


class Mark(NamedTuple):
    """One hint in the expanded tokens."""

    kind: HintKind
    position: int  # in the expanded tokens
    word: Token  # that spells it, where it would be edited
    written: Written
    is_negated: bool = False  # its macros negate the condition that `written` shows
    statement: Statement | None = None  # that an attribute is meant for
    case: int | None = None  # which of that `switch`'s cases, from 1; 0 is the default
    lost: str = ""
    declared: Declaration | None = None  # the function that is cold


def find_marks(code: Statements, wrappers: Collection[str]) -> Iterator[Mark]:
    """Yield the hints in file order. `wrappers` name the functions that only spell one."""
    for index in code.find({*HINT_WORDS, *wrappers}):
        token = code.tokens[index]
        if code.word(index + 1) == "(":
            if token.text in BUILTINS or (token.text in wrappers and _is_call(code, index)):
                word, is_negated = outermost_spelling(token, takes_condition=True)
                written = describe(word, first_argument(word))
                if word.text in BUILTINS:
                    written = written._replace(arguments=later_arguments(word))
                yield Mark(HintKind.EXPECT, index, word, written, is_negated)
        elif (specifier := _attribute_around(code, index)) is not None:
            word, _ = outermost_spelling(token, takes_condition=False)
            if token.text in _LIKELIHOODS:
                yield _attribute(code, index, word, specifier)
            elif token.text in _COLD and (declared := declared_at(code, specifier.start)):
                written = describe(word, None)._replace(condition=declared.name)
                yield Mark(HintKind.COLD, index, word, written, declared=declared)


def stated_value(code: Statements, mark: Mark) -> int | None:
    """Return the 0 or 1 that a `__builtin_expect` expects, if its tokens say so outright."""
    if code.word(mark.position) != BUILTINS[0]:
        return None
    last = split_list(code.tokens, code.partners, mark.position + 1)[-1]
    return _TRUTHS.get("".join(map(code.word, last)).strip("()"))


def _is_call(code: Statements, name: int) -> bool:
    """Tell a function's call from its declaration, which has a type or an attribute before it."""
    before = code.word(name - 1)
    return before == "return" or not (before.isidentifier() or before in (")", "]"))


def _attribute_around(code: Statements, index: int) -> range | None:
    """Return the whole `[[...]]` or `__attribute__((...))` of which a token names an item."""
    if code.word(index - 1) not in ("[", "(", ",", "::") or code.word(index + 1) not in "]),":
        return None
    inner = enclosing_bracket(code.partners, index)
    pair, end = code.word(inner - 1) + code.word(inner), code.partners[inner - 1] + 1
    if pair == "((" and code.word(inner - 2).startswith("__attribute"):
        return range(inner - 2, end)
    return range(inner - 1, end) if pair == "[[" and end else None


def _attribute(code: Statements, index: int, word: Token, specifier: range) -> Mark:
    is_likely = _LIKELIHOODS[code.word(index)]
    spelling = f"[[{word.text}]]" if word is code.tokens[index] else word.text
    start, after = specifier.start, code.after_attributes(specifier.start)
    while code.word(start - 1) == code.word(start - 2) == "]" and code.partners[start - 1] != NONE:
        start = code.partners[start - 1]
    brace = enclosing_bracket(code.partners, start)
    mark = Mark(HintKind.ATTRIBUTE, index, word, describe(word, None, is_likely, spelling))
    if code.word(after) in ("case", "default"):
        return _on_label(code, mark, after)
    if code.word(start - 1) == ":" and (label := _label_before(code, start - 1)) != NONE:
        return _on_label(code, mark, label)._replace(lost=_AFTER_LABEL)
    if code.word(start - 1) == "do":
        return mark._replace(lost=_ON_DO)
    # In `[[unlikely]] if (c)`, it is meant for that test, and not for the one around it.
    around = None if after in code.ends else code.bodies.get(brace)
    statement, leads_here = code.bodies.get(start) or around or (None, False)
    if statement is None or code.word(statement.keyword) == "switch":
        return mark._replace(lost=_MISPLACED)
    condition: Sequence[Token] | None = written_condition(code.tokens[statement.keyword])
    if condition is None and code.word(statement.opening + 1) != "!":
        condition = first_argument(word)  # as in `if my_unlikely(x) {`
    written = describe(word, condition, is_likely == leads_here, spelling)
    written = written._replace(marks_else=not leads_here)
    if word.expansion is None:  # the caret belongs under the attribute, which is what is edited
        written = written._replace(excerpt=mark.written.excerpt)
    lost = "" if start in code.bodies else _IN_BRACES
    return mark._replace(written=written, statement=statement, lost=lost)


def _label_before(code: Statements, colon: int) -> int:
    index = colon - 1
    while code.word(index) not in ("case", "default", ";", "{", "}", ":", ""):
        index -= 1
    return index if code.word(index) in ("case", "default") else NONE


def _on_label(code: Statements, mark: Mark, label: int) -> Mark:
    switches = [s for s in code.by_keyword.values() if code.word(s.keyword) == "switch"]
    around = [s for s in switches if s.keyword < label < code.ends[s.keyword]]
    if not around:
        return mark._replace(lost=_MISPLACED)
    switch, case, index = around[-1], 0, around[-1].closing
    while index <= label and code.word(label) == "case":
        case += code.word(index) == "case"
        index = code.ends.get(index, index + 1) if code.word(index) == "switch" else index + 1
    end = label
    while code.word(end + 1) not in (":", ""):
        end += 1
    text = " ".join(token.text for token in code.tokens[label : end + 1]).replace(" :: ", "::")
    written = mark.written._replace(condition=text)
    return mark._replace(written=written, statement=switch, case=case)


def evaluation_order(code: Statements, index: int) -> int:
    """Return a key that orders calls and statements as clang emits them.

    A call follows its arguments, and the third part of a `for` follows the loop's body.
    """
    opening = enclosing_bracket(code.partners, index)
    while code.word(opening) in ("(", "["):
        if code.word(opening - 1) == "for" and opening - 1 in code.ends:
            parts = split_list(code.tokens, code.partners, opening, ";")
            if len(parts) == 3 and index in parts[2]:
                return code.ends[opening - 1]
        opening = enclosing_bracket(code.partners, opening)
    return max(index, code.partners[index + 1])
