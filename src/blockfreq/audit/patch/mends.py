"""Reversing, correcting or removing a wrong hint in C or C++, as its finding advises."""

from __future__ import annotations

import re

from blockfreq.audit.hints.findings import MAX_REVERSED_SHARE
from blockfreq.audit.hints.marks import BUILTINS
from blockfreq.audit.hints.records import Hint, HintKind
from blockfreq.audit.patch.additions import truth_operator
from blockfreq.audit.patch.diff import Splice
from blockfreq.audit.patch.files import EditedFile
from blockfreq.audit.patch.macros import Scope
from blockfreq.audit.patch.records import Action, Unsafe
from blockfreq.graph.adjacency import NONE
from blockfreq.source.tokens import enclosing_bracket, split_list

Mend = tuple[Action, tuple[Splice, ...]]

_OPPOSITES = {"0": "1", "0L": "1L", "false": "true", "likely": "unlikely"}
_OPPOSITES |= {"__likely__": "__unlikely__"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_SOLE_ATTRIBUTE = re.compile(
    r"(\[ \[|__attribute(__)? \( \() (\w+ :: )?(__)?(likely|unlikely|cold)(__)? (\] \]|\) \))"
)
_LOGICAL = ("&&", "||")


def mend_hint(file: EditedFile, scope: Scope, hint: Hint) -> Mend:
    """Return what is done to a wrong hint, and the splices."""
    word = file.word_of(hint.written)
    is_two_way = hint.written.expected is not None and len(hint.counts.others) == 1
    is_label = hint.written.condition.partition(" ")[0] in ("case", "default")
    shares = [counts.share for counts in hint.workloads.values() if counts.runs]
    reverses = is_two_way and not is_label and max(shares) <= MAX_REVERSED_SHARE
    if hint.kind is not HintKind.EXPECT:
        return _mend_attribute(file, scope, word, reverses)
    if not is_two_way:
        raise Unsafe("it expects one value of several, so the choice is yours")
    if file.code.word(word + 1) != "(" or file.code.partners[word + 1] == NONE:
        raise Unsafe("its argument is not written beside it")
    arguments = split_list(file.tokens, file.code.partners, word + 1)
    if file.has_directive(range(word, arguments[-1].stop)):
        raise Unsafe("a preprocessor directive stands inside it")
    if file.code.word(word) in BUILTINS:
        return _mend_builtin(file, word, arguments, hint, reverses)
    return _mend_macro(file, scope, word, arguments, reverses)


def _mend_builtin(
    file: EditedFile, word: int, arguments: list[range], hint: Hint, reverses: bool
) -> Mend:
    value = file.code.word(arguments[1].start) if len(arguments[1]) == 1 else ""
    if len(arguments) == 3 and value in _OPPOSITES:
        is_hinted = (value[0] in "1t") == hint.written.expected
        share = hint.counts.share if is_hinted else 1 - hint.counts.share
        probability = f"{min(max(share, 0.001), 0.999):.3f}".rstrip("0")
        return Action.CORRECT, (file.replace(arguments[2][0], arguments[2][-1], probability),)
    if reverses and value in _OPPOSITES:
        return Action.REVERSE, (file.replace(arguments[1][0], arguments[1][0], _OPPOSITES[value]),)
    return _unwrap(file, word, arguments)


def _mend_macro(
    file: EditedFile, scope: Scope, word: int, arguments: list[range], reverses: bool
) -> Mend:
    old = next((each for each in scope.hint_macros if each.name == file.code.word(word)), None)
    if old is None or len(arguments) != 1:
        raise Unsafe(f"`{file.code.word(word)}` may do more than give a hint")
    alike = [each for each in scope.hint_macros if each[1:] == (not old.expected, *old[2:])]
    if reverses and alike:
        new = next((each for each in alike if each.name == _swap_likelihood(old.name)), alike[0])
        return Action.REVERSE, (file.replace(word, word, new.name),)
    closing = file.code.partners[word + 1]
    if reverses and _is_tested(file, word, closing):
        name = file.replace(word, word, f"__builtin_expect({truth_operator(scope)}")
        return Action.REVERSE, (name, file.insert_after(closing, f", {not old.expected:d})"))
    return _unwrap(file, word, arguments)


def _unwrap(file: EditedFile, word: int, arguments: list[range]) -> Mend:
    """Leave only the first argument. That has another type or value, so it must be tested."""
    code, closing = file.code, file.code.partners[word + 1]
    if not _is_tested(file, word, closing):
        raise Unsafe("its value is used, and would be another without it")
    splices = [file.replace(word, word, "")]
    if len(arguments) > 1:
        splices.append(file.replace(arguments[0].stop, closing - 1, ""))
    is_whole = code.word(word - 1) == "(" and code.partners[word - 1] == closing + 1
    if is_whole and "=" not in map(code.word, arguments[0]):  # compilers want an assignment's
        splices += [file.replace(each, each, "") for each in (word + 1, closing)]
    return Action.REMOVE, tuple(splices)


def _is_tested(file: EditedFile, first: int, last: int) -> bool:
    """Tell whether an expression counts only as true or false."""
    word = file.code.word
    while word(first - 1) == "(" and word(last + 1) == ")" and not word(first - 2).isidentifier():
        first, last = first - 1, last + 1
    before, after = word(first - 1), word(last + 1)
    if (before, after) == ("(", ")"):
        return word(first - 2) in ("if", "while")
    if before == after == ";":
        return next(file.callees_around(first), "") == "for"
    return (
        before == "!"
        or (before in _LOGICAL and after in (*_LOGICAL, ")", ";", "?"))
        or (before in ("(", "=", "return") and after in (*_LOGICAL, "?"))
    )


def _mend_attribute(file: EditedFile, scope: Scope, word: int, reverses: bool) -> Mend:
    code, name = file.code, file.code.word(word)
    if scope.is_macro(name) and code.word(word - 1) != "[":
        return _mend_attribute_macro(file, scope, word, reverses)
    if reverses:
        return Action.REVERSE, (file.replace(word, word, _OPPOSITES[name]),)
    inner = enclosing_bracket(code.partners, word)
    items = split_list(file.tokens, code.partners, inner)
    own = next(item for item in items if word in item)
    if len(items) == 1:
        first, last = inner - 1 - (code.word(inner) == "("), code.partners[inner] + 1
    else:
        first, last = (own.start, own.stop) if own == items[0] else (own.start - 1, own.stop - 1)
    return Action.REMOVE, (file.remove(first, last),)


def _mend_attribute_macro(file: EditedFile, scope: Scope, word: int, reverses: bool) -> Mend:
    name = file.code.word(word)
    expansions = scope.expansions(name)
    if not all(map(_SOLE_ATTRIBUTE.fullmatch, expansions)):
        raise Unsafe(f"`{name}` may do more than give a hint")
    opposite = _swap_likelihood(name)
    if reverses and scope.expansions(opposite) == set(map(_swap_likelihood, expansions)):
        return Action.REVERSE, (file.replace(word, word, opposite),)
    return Action.REMOVE, (file.remove(word, word),)


def _swap_likelihood(text: str) -> str:
    def swap(found: re.Match[str]) -> str:
        opposite = _OPPOSITES[found[0].lower()]
        return opposite.upper() if found[0].isupper() else opposite

    return re.sub("(un)?likely", swap, text, flags=re.IGNORECASE)
