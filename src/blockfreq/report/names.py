"""Short names for functions and blocks, which still tell each from the others.

The full name of a template's instance can fill a screen, and differ from its siblings' in one word.
So a function is named by its last scopes, and where those clash, by just the words that differ.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from blockfreq.ir.demangle import demangle, short_name

_MAX_WHOLE_TRAIT = 26  # characters; of a longer one, a single word is given
_INLINED_CALLEE = re.compile(r"_[ZR][\w$.]+?(?=\.exit)")  # as the inliner names a block after it
_NAMELESS = ("{", "$_", "operator()")  # closures and lambdas mean little without their scope


class ShortName(NamedTuple):
    """It prints as `Matrix::operator* <int, 40>`."""

    scope: str  # the class or namespace that holds it, or ""
    base: str
    variant: str = ""  # what tells it from others of that name

    def __str__(self) -> str:
        name = f"{self.scope}::{self.base}" if self.scope else self.base
        return f"{name} {self.variant}" if self.variant else name


class Identity(NamedTuple):
    """All that may tell a function from another."""

    symbol: str
    source_name: str  # from debug information, where only that has Rust's type arguments
    places: tuple[str, ...]  # such as its line and its module, the most telling first


@lru_cache(maxsize=4096)
def split_name(symbol: str) -> ShortName:
    """Return a symbol's own name and its innermost scope, without any arguments."""
    name = short_name(symbol)
    if name == symbol:
        return ShortName("", symbol)
    *scopes, base = _split_scopes(name)
    kept = 1
    while kept < len(scopes) and [*scopes, base][-kept].startswith(_NAMELESS):
        kept += 1
    return ShortName("::".join(scopes[-kept:]), base)


def distinct_names(functions: Sequence[Identity]) -> list[ShortName]:
    """Return a name for each function, no two of them alike."""
    names = [split_name(function.symbol) for function in functions]
    clashes: dict[ShortName, list[int]] = {}
    for number, name in enumerate(names):
        clashes.setdefault(name, []).append(number)
    for numbers in clashes.values():
        if len(numbers) > 1:
            variants = _tell_apart([_traits(functions[number]) for number in numbers])
            for number, variant in zip(numbers, variants, strict=True):
                names[number] = names[number]._replace(variant=variant)
    return names


def block_title(label: str) -> str:
    """Return a block's label, with the symbol of an inlined callee in it made short."""
    if ".exit" not in label:
        return label
    return _INLINED_CALLEE.sub(lambda match: str(split_name(match[0])), label)


def _split_scopes(name: str) -> list[str]:
    """Split at each `::` outside brackets. The name of an operator stays whole."""
    scopes = [""]
    depth = 0
    for piece in re.findall(r"\boperator\b[^(]*|::|.", name):
        depth += (piece in "<([{") - (piece in ">)]}")
        if piece == "::" and not depth:
            scopes.append("")
        else:
            scopes[-1] += piece
    return [re.sub(r"(?<=\w)\(.*", "", s) if "operator" not in s else s for s in scopes]


def _traits(function: Identity) -> list[str]:
    """Return its template arguments, its parameters, its whole name and its places."""
    name = demangle(function.symbol, parameters=False)
    parameters = demangle(function.symbol).removeprefix(name.removesuffix(" const"))
    signature = [_arguments(name), _arguments(function.source_name), parameters]
    return [*(re.sub(r"\w+::", "", text) for text in signature), name, *function.places]


def _arguments(name: str) -> str:
    match = re.search(r"<.*>", name.partition("::operator")[0]) or re.search(r"<.*>$", name)
    return "" if match is None else match[0]


def _tell_apart(traits: list[list[str]]) -> list[str]:
    """Split the functions by their first difference, and each group again, until all differ."""
    variants: list[list[str]] = [[] for _ in traits]
    groups = [list(range(len(traits)))]
    while groups:
        members = groups.pop()
        by_word: dict[str, list[int]] = {}
        differences = _first_difference([traits[member] for member in members])
        for member, word in zip(members, differences, strict=True):
            variants[member].append(word)
            by_word.setdefault(word, []).append(member)
        groups += (group for group in by_word.values() if len(group) > 1)
    return [" ".join(filter(None, words)) for words in variants]


def _first_difference(traits: list[list[str]]) -> Sequence[str]:
    for texts in zip(*traits, strict=True):
        if len(set(texts)) == 1:
            continue
        if all(len(text) <= _MAX_WHOLE_TRAIT for text in texts):
            return texts
        for words in zip_longest(*(re.findall(r"[\w$]+", text) for text in texts), fillvalue=""):
            if len(set(words)) > 1:
                return [word and f"…{word}…" for word in words]
    return [f"#{number}" for number in range(1, len(traits) + 1)]
