"""Choosing functions by name."""

from __future__ import annotations

from collections.abc import Sequence

from blockfreq.ir.module import Function, Module


def select_functions(module: Module, patterns: Sequence[str]) -> list[Function]:
    """Return the functions that match any name or glob, in file order. No pattern means all."""
    if not patterns:
        return module.functions
    return [function for function in module if any(matches(function, p) for p in patterns)]


def matches(function: Function, pattern: str) -> bool:
    """A name is tried as it stands first, since names such as `operator[]` look like globs."""
    from fnmatch import fnmatchcase

    name = function.name
    return pattern in (name, f"@{name}") or fnmatchcase(name, pattern)
