"""Writing a hint around a C or C++ condition, so that the test means what it did."""

from __future__ import annotations

import re

from blockfreq.audit.hints.missing import HOT_PROBABILITY, least_share, stated_probability
from blockfreq.audit.hints.records import Condition
from blockfreq.audit.patch.diff import Splice
from blockfreq.audit.patch.files import EditedFile
from blockfreq.audit.patch.macros import HintMacro, Scope
from blockfreq.audit.patch.records import Unsafe
from blockfreq.source.tokens import TokenFile, outer_words

_COMPARISONS = frozenset(["==", "!=", "<", ">", "<=", ">=", "&&", "||"])
# These bind less tightly than a comparison, or are shifts, whose halves look like one.
_NOT_BOOLEAN = re.compile(r" [?=,|^&] |< <|> >|<<=|>>=")


def add_hint(file: EditedFile, scope: Scope, condition: Condition) -> tuple[Splice, ...]:
    """Return the splices, or none if the project's macro would claim far more than was measured."""
    written, expected = condition.written, condition.is_usually_true
    assert written.condition_span is not None
    keyword, tokens = file.word_of(written), file.tokens_of(written.condition_span)
    words = list(outer_words(file.tokens[tokens.start : tokens.stop]))
    if file.has_directive(tokens):
        raise Unsafe("a preprocessor directive stands inside its condition")
    if file.follows_pragma(keyword, ("omp", "acc")):
        raise Unsafe("its pragma needs the condition as it is")
    if "c++" in scope.languages and ("=" in words or "{" in words) and _may_declare(words):
        raise Unsafe("its condition declares a variable")
    # In a macro's body, a parameter may bring any operator. In C++, one may yield any type.
    is_boolean = scope.languages == {"c"} and not written.macro and _is_boolean(file, scope, tokens)
    if macro := next((each for each in scope.hint_macros if each.expected == expected), None):
        if least_share(condition) < HOT_PROBABILITY:
            return ()
        before, after = _in_macro(macro, scope, is_boolean, has_comma="," in words)
    else:
        before, after = ("", "") if is_boolean else (f"{truth_operator(scope)}(", ")")
        if (probability := stated_probability(condition)) is None:
            before, after = f"__builtin_expect({before}", f"{after}, {expected:d})"
        else:
            before = f"__builtin_expect_with_probability({before}"
            after += f", {expected:d}, {probability})"
    return file.insert_before(tokens[0], before), file.insert_after(tokens[-1], after)


def _in_macro(macro: HintMacro, scope: Scope, is_boolean: bool, has_comma: bool) -> tuple[str, str]:
    """Return the text before and after a condition. A careless macro gets a careful argument."""
    converts = macro.takes_objects or (macro.gives_truth and scope.languages == {"c"})
    if not converts and not is_boolean:
        before, after = (f"{truth_operator(scope)}(", ")")
    else:
        before, after = ("(", ")") if has_comma or not macro.has_parentheses else ("", "")
    return f"{macro.name}({before}", f"{after})"


def truth_operator(scope: Scope) -> str:
    """Return what makes a truth value of `(x)`, since the builtin would make a `long` of it.

    That would turn 0.5 into false. In C++, a class may overload `!`.
    """
    return "static_cast<bool>" if scope.languages == {"c++"} else "!!"


def _is_boolean(file: EditedFile, scope: Scope, tokens: range) -> bool:
    """Tell whether a C expression is plainly 0 or 1, once its macros are expanded."""
    text = " ".join(file.code.word(index) for index in tokens)
    for expansion in scope.expansions(text):
        words = list(outer_words(TokenFile("", [expansion]).tokens))
        if _COMPARISONS.isdisjoint(words) or _NOT_BOOLEAN.search(" ".join(words)):
            return False
    return True


def _may_declare(words: list[str]) -> bool:
    """Tell whether a condition that has a `=` or a `{` may declare a variable.

    An assignment to a plain name or a member is the one form that cannot be a declaration.
    """
    target = words[: min(words.index(word) for word in ("=", "{") if word in words)]
    return any(word not in (".", "->") for word in target[1::2]) or len(target) % 2 == 0
