"""The operands of `&&` and `||` in an `if`, each as a condition of its own.

A hint on `a && b` that expects false says nothing of `a`, though that is the branch that runs
most. clang emits the tests in the order of the text, so they are counted off from left to right.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from blockfreq.audit.hints.front_end import targets
from blockfreq.audit.hints.records import Written
from blockfreq.audit.hints.sites import Site
from blockfreq.audit.hints.spelling import describe
from blockfreq.source.statements import Statement, Statements
from blockfreq.source.tokens import Token, TokenFile, outer_words
from blockfreq.support.limits import MAX_NESTING

OPERATORS = ("&&", "||")

_LOOSER = frozenset([*OPERATORS, "?", ",", "=", "<<=", ">>=", ";"])  # than an operand may hold


class _Operand(NamedTuple):
    tokens: range  # in the file
    is_negated: bool  # by the groups around it
    operator: int | None  # the token after it, unless it is the last
    goes_on_if: bool  # its value that leads to the next operand


def operands_of(
    code: Statements, statement: Statement, site: Site
) -> Iterator[tuple[Written, Site]]:
    """Yield none unless the text has two or more, and each is one also when it is expanded."""
    keyword = code.tokens[statement.keyword]
    file, opening = keyword.file, keyword.file.index(keyword) + 1
    if keyword.text != "if" or len(site.tests) < 2 or file.tokens[opening].text != "(":
        return
    operands = _split(file, range(opening + 1, file.partners[opening]), 0)
    pieces = _expanded(code, statement, [each.operator for each in operands])
    sizes = [1 + sum(token.text in (*OPERATORS, "?") for token in each) for each in pieces]
    if len(operands) < 2 or len(sizes) != len(operands) or sum(sizes) != len(site.tests):
        return
    parameters = () if keyword.expansion is None else keyword.expansion.parameters
    for operand, piece in zip(operands, pieces, strict=True):
        own = file.tokens[operand.tokens.start : operand.tokens.stop]
        # Without the groups that it starts or ends, but with the brackets that macros bring.
        offsets = range(own[0].offset, own[-1].offset + 1) if own else ()
        made = [t for t in piece if not _is_beside(t, keyword) or t.offset in offsets]
        if not own or _LOOSER & {*outer_words(made)} or {*parameters} & {*outer_words(own)}:
            return
    tests = list(site.tests)
    for operand, size in zip(operands, sizes, strict=True):
        own_tests, tests = tuple(tests[:size]), tests[size:]
        ways = targets(site.front.body, own_tests[-1])
        if operand.operator is None:
            slot = min(site.hinted) ^ operand.is_negated
        else:
            slot = ways.index(min(ways)) ^ (not operand.goes_on_if)
        first, last = file.tokens[operand.tokens[0]], file.tokens[operand.tokens[-1]]
        spelling = file.tokens[operand.operator or operands[-2].operator or 0].text
        yield (
            describe(first.copy(first.text, keyword.expansion), [first, last], None, spelling),
            site._replace(instruction=own_tests[-1], tests=own_tests, hinted=frozenset([slot])),
        )


def _split(file: TokenFile, tokens: range, depth: int) -> list[_Operand]:
    """Cut at each operator outside of brackets, and then inside each piece that is one group."""
    operators, index = [], tokens.start
    while index < tokens.stop:
        operators += [index] if file.tokens[index].text in OPERATORS else []
        index = max(index, file.partners[index]) + 1
    operands = []
    for before, end in zip([tokens.start - 1, *operators], [*operators, tokens.stop], strict=True):
        start = opening = before + 1
        while file.tokens[opening].text == "!":
            opening += 1
        is_group = file.tokens[opening].text == "(" and file.partners[opening] == end - 1
        inner = range(opening + 1, end - 1)
        found = _split(file, inner, depth + 1) if is_group and depth < MAX_NESTING else []
        if len(found) < 2:
            found = [_Operand(range(start, end), False, None, True)]
        elif (opening - start) % 2:
            found = [each._replace(is_negated=not each.is_negated) for each in found]
        if end != tokens.stop:
            goes_on_if = (file.tokens[end].text == "&&") != found[-1].is_negated
            found[-1] = found[-1]._replace(operator=end, goes_on_if=goes_on_if)
        operands += found
    return operands


def _expanded(
    code: Statements, statement: Statement, operators: list[int | None]
) -> list[list[Token]]:
    """Cut a statement's expanded condition at the copies of these tokens of its file."""
    keyword = code.tokens[statement.keyword]
    cuts = {keyword.file.tokens[index].offset for index in operators if index is not None}
    pieces: list[list[Token]] = [[]]
    for token in code.tokens[statement.opening + 1 : statement.closing]:
        if _is_beside(token, keyword) and token.offset in cuts:
            pieces.append([])
        else:
            pieces[-1].append(token)
    return pieces


def _is_beside(token: Token, keyword: Token) -> bool:
    """Tell whether both are written in one place, with no macro between them."""
    return token.file is keyword.file and token.expansion is keyword.expansion
