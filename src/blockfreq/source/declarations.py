"""Which function a C or C++ declaration is of, as far as its tokens tell without any types."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.demangle import demangle, short_name
from blockfreq.source.statements import Statements
from blockfreq.source.tokens import TokenFile, enclosing_bracket

_NO_DECLARATOR = frozenset(
    ["__attribute__", "__attribute", "__declspec", "decltype", "noexcept", "throw", "alignas"]
)
_SCOPES = ("struct", "class", "union", "namespace")
_ENDS = (";", "{", "}", "")


class Declaration(NamedTuple):
    """What the tokens of a function's declaration say of which function it is."""

    name: str
    scope: str  # the innermost class or namespace, or ""
    parameters: int  # how many. Overloads that agree in this too are taken for one function


def declared_at(code: Statements, index: int) -> Declaration | None:
    """Return the function whose declaration holds a token."""
    index = start = _start_of_declaration(code, index)
    while (word := code.word(index)) not in _ENDS:
        if code.word(index + 1) == "(" and word.isidentifier() and word not in _NO_DECLARATOR:
            is_qualified = code.word(index - 1) == "::"
            scope = _qualifier(code, index - 2) if is_qualified else _scope_around(code, start)
            return Declaration(word, scope, _count_parameters(code, index + 1))
        index = max(index, code.partners[index]) + 1
    return None


def declaration_of(symbol: str, candidates: Iterable[Declaration]) -> Declaration | None:
    """Return the candidate of a symbol's name that agrees with it best."""
    scope, _, name = short_name(symbol).rpartition("::")
    scope = "" if scope.endswith(")") else scope.rpartition("::")[2]  # an anonymous namespace
    signature = demangle(symbol).removeprefix(demangle(symbol, parameters=False))
    code = Statements(TokenFile("", [signature]).tokens)
    count = _count_parameters(code, 0) if code.word(0) == "(" else None
    named = (each for each in candidates if each.name == name)
    return max(named, key=lambda d: (d.scope == scope, d.parameters == count), default=None)


def _start_of_declaration(code: Statements, index: int) -> int:
    while code.word(index - 1) not in _ENDS:
        index -= 1
    return index


def _qualifier(code: Statements, last: int) -> str:
    """Return the name that ends at a token, without its template arguments."""
    depth = 0
    while (word := code.word(last)) and (depth or word in (">", ">>")):
        depth += {">": 1, ">>": 2, "<": -1}.get(word, 0)
        last -= 1
    return word


def _scope_around(code: Statements, index: int) -> str:
    brace = enclosing_bracket(code.partners, index)
    head = range(_start_of_declaration(code, brace), brace) if brace != NONE else range(0)
    keywords = [place for place in head if code.word(place) in _SCOPES]
    name, index = "", keywords[-1] + 1 if keywords else brace
    while index < brace and code.word(index) not in (":", "<", "final"):
        name = code.word(index) if code.word(index).isidentifier() else name
        index = max(index, code.partners[index]) + 1
    return name


def _count_parameters(code: Statements, opening: int) -> int:
    if code.word(opening + 1) == ")" or code.word(opening + 1) + code.word(opening + 2) == "void)":
        return 0
    count, depth, index = 1, 0, opening + 1
    while index < code.partners[opening]:
        depth += {"<": 1, ">": -1, ">>": -2}.get(code.word(index), 0)
        count += code.word(index) == "," and not depth
        index = max(index, code.partners[index]) + 1
    return count
