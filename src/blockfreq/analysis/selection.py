"""Which modules and functions a caller means."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from blockfreq.ir.demangle import is_source_name, source_names
from blockfreq.ir.module import Function, Module


def as_patterns(names: str | Sequence[str]) -> tuple[str, ...]:
    is_many = isinstance(names, Iterable) and not isinstance(names, str)
    patterns = tuple(names) if is_many else (names,)
    return tuple(map(_as_pattern, patterns))


def _as_pattern(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"expected a function's name or a glob, not {name!r}")
    return name


def as_modules(modules: Module | Iterable[Module]) -> Iterator[Module]:
    is_many = isinstance(modules, Iterable) and not isinstance(modules, Module | str | bytes)
    for module in modules if is_many else [modules]:
        if not isinstance(module, Module):
            raise TypeError(
                f"expected a module from `load`, or those of `load_all`, not {module!r}"
            )
        yield module


def select_functions(module: Module, patterns: Sequence[str]) -> list[Function]:
    """Return the functions that match any name or glob, in file order. No pattern means all."""
    if not patterns:
        return module.functions
    return [function for function in module if any(matches(function, p) for p in patterns)]


def matches(function: Function, pattern: str) -> bool:
    return matches_symbol(function.name, pattern)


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
