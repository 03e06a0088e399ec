"""Which functions a user's names and globs mean."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence

from blockfreq.ir.demangle import is_source_name, source_names
from blockfreq.ir.module import Function, Module
from blockfreq.support.errors import NotFoundError


def select_functions(module: Module, patterns: Sequence[str]) -> list[Function]:
    """Return the functions that match any name or glob, in file order. No pattern means all."""
    if not patterns:
        return module.functions
    return [function for function in module if matching_patterns(function.name, patterns)]


def matching_patterns(symbol: str, patterns: Iterable[str]) -> set[str]:
    """Return those of the names or globs that mean this function."""
    return {pattern for pattern in patterns if matches_symbol(symbol, pattern)}


def require_matches(
    patterns: Iterable[str], matched: Container[str], among: str = "that the input defines"
) -> None:
    """Raise `NotFoundError` for the first pattern that no function has matched."""
    for pattern in patterns:
        if pattern not in matched:
            raise NotFoundError(f"no function {among} matches {pattern!r}")


def matches_symbol(symbol: str, pattern: str) -> bool:
    """Tell whether a pattern is the symbol, its name in the source, or a glob of either.

    A name is tried as it stands first, since names such as `operator[]` look like globs.
    """
    from fnmatch import fnmatchcase

    if pattern in (symbol, f"@{symbol}") or fnmatchcase(symbol, pattern):
        return True
    if is_source_name(symbol, pattern):
        return True
    is_glob = "(" not in pattern and any(mark in pattern for mark in "*?[")  # or else, a pointer
    glob = f"*::{pattern}".replace(" ", "")
    return is_glob and any(fnmatchcase(name, glob) for name in source_names(symbol))
