"""Choosing functions by name."""

from __future__ import annotations

import re
from collections.abc import Sequence

from blockfreq.ir.demangle import demangle
from blockfreq.ir.module import Function, Module


def select_functions(module: Module, patterns: Sequence[str]) -> list[Function]:
    """Return the functions that match any name or glob, in file order. No pattern means all."""
    if not patterns:
        return module.functions
    return [function for function in module if any(matches(function, p) for p in patterns)]


def matches(function: Function, pattern: str) -> bool:
    return matches_symbol(function.name, pattern)


def matches_symbol(symbol: str, pattern: str) -> bool:
    """Tell whether a pattern is the symbol, its name in the source, or a glob of either.

    As in a debugger, outer scopes, template arguments and parameters may each be left out. A name
    is tried as it stands first, since names such as `operator[]` look like globs.
    """
    from fnmatch import fnmatchcase

    if pattern in (symbol, f"@{symbol}") or fnmatchcase(symbol, pattern):
        return True
    name = demangle(symbol, parameters=False)
    if name == symbol:
        return False
    # Demanglers differ in their spaces, as in `> >`, and so do people.
    wanted = pattern.replace(" ", "")
    bare = _without_arguments(name)
    signatures = [demangle(symbol), demangle(symbol, return_type=True)]
    if "(" in wanted:  # the stars in a signature are pointers
        spellings = [name, bare, *signatures, *(text.removesuffix(" const") for text in signatures)]
        return any(f"::{text}".replace(" ", "").endswith(f"::{wanted}") for text in spellings)
    return any(
        text.endswith(f"::{wanted}") or fnmatchcase(text, f"*::{wanted}")
        for text in (f"::{name}".replace(" ", ""), f"::{bare}".replace(" ", ""))
    )


def _without_arguments(name: str) -> str:
    """Drop template arguments and ABI tags. Rust's `<Type as Trait>::f` becomes `Type::f`."""
    scope, keyword, operator = name.removesuffix(" const").partition("::operator")
    if scope.startswith("operator"):
        return scope
    scope = re.sub(r"\[abi:\w+\]|->", "", scope)
    count = 1
    while count:
        scope, count = re.subn(r"(?<=\w)(::)?<[^<>]*>", "", scope)
    return re.sub(r"^<(.*?)( as .*)?>", r"\1", scope) + keyword + operator
