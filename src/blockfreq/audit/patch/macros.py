"""Which of the project's own macros spell a hint at some line, by the output of `clang -E -dD`.

A macro qualifies by what it expands to there, so one that an `#if` has emptied does not, and
neither does one that evaluates its argument twice or does anything else besides.
"""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from blockfreq.source.locations import is_wrapper_name
from blockfreq.source.macros import Definition, Expander
from blockfreq.source.tokens import TokenFile
from blockfreq.source.translation_unit import macro_of_directive, split_at_markers

_ARGUMENT = "__blockfreq_condition"
_BOOL = r"(?:bool|_Bool)"
# An expansion's words, without parentheses, and with X for the argument.
_HINT = re.compile(
    rf"(?P<outside>(?:! )*)(?:{_BOOL} |long |int )?__builtin_expect (?:long )?"
    rf"(?P<before>(?:! )+|{_BOOL} |static_cast < bool > |false \|\| |)X "
    r"(?P<after>!= 0 |\? (?:1 : 0|true : false) |), (?P<value>[01]L?|true|false)(?: != 0)?"
)


class HintMacro(NamedTuple):
    """A macro of the project's that only spells a hint, such as `unlikely`."""

    name: str
    expected: bool
    gives_truth: bool  # its value is 0 or 1, and not that of its argument
    takes_objects: bool  # a class with an explicit `operator bool` will do as its argument
    has_parentheses: bool  # around its argument


class Scope(NamedTuple):
    """What holds at one line, in every unit that compiles it."""

    hint_macros: list[HintMacro]  # the one to prefer comes first
    languages: frozenset[str]  # "c", "c++", or both
    places: Sequence[tuple[Definitions, int]]

    def is_macro(self, name: str) -> bool:
        return any(unit.definition(name, position) for unit, position in self.places)

    def expansions(self, text: str) -> set[str]:
        """Return what some text expands to, with a space between its tokens."""
        return {" ".join(unit.expand(text, position)) for unit, position in self.places}


class Definitions:
    """The macros of one unit over time. A position is a line of the output."""

    def __init__(self, output: str, directory: str | None) -> None:
        self._history: dict[str, list[tuple[int, str]]] = defaultdict(list)  # "" for an `#undef`
        self._lines: dict[str, list[tuple[range, int]]] = defaultdict(list)  # with their position
        self._own: set[str] = set()
        real_path = cache(lambda path: os.path.realpath(os.path.join(directory or "", path)))
        self.end = 0
        for path, first, is_own, _, text in split_at_markers(output):
            lines = text.split("\n")
            if is_own:
                self._lines[real_path(path)].append((range(first, first + len(lines)), self.end))
            for position, line in enumerate(lines, self.end):
                if name := macro_of_directive(line):
                    definition = "" if line.startswith("#undef") else line
                    self._history[name].append((position, definition))
                    self._own.update([name] if is_own else [])
            self.end += len(lines)

    @property
    def files(self) -> Collection[str]:
        """The real paths of the user's files in the unit."""
        return self._lines.keys()

    def positions(self, path: str, line: int) -> list[int]:
        """Return where the unit reads a line: never, once, or at each inclusion of its file."""
        found = self._lines.get(path, ())
        return [start + line - lines.start for lines, start in found if line in lines]

    def definition(self, name: str, position: int) -> str:
        history = self._history.get(name, [])
        index = bisect_left(history, position, key=lambda change: change[0])
        return history[index - 1][1] if index else ""

    def expand(self, text: str, position: int) -> list[str]:
        expander, tokens = Expander(), TokenFile("", [text]).tokens
        pending = [token.text for token in tokens]
        for name in pending:
            if name not in expander.macros and (definition := self.definition(name, position)):
                expander.macros[name] = Definition([], definition)
                pending += [token.text for token in expander.macros[name].macro().body]
        expander.feed(tokens)
        return [token.text for token in expander.tokens]

    def hint_macros(self, position: int, in_use: Collection[str]) -> set[HintMacro]:
        """A library's macro qualifies only if it is `in_use` among the project's hints."""
        names = (name for name in self._wrapper_names if name in self._own or name in in_use)
        found = (_classify(name, self.expand(f"{name}({_ARGUMENT})", position)) for name in names)
        return set(filter(None, found))

    @cached_property
    def _wrapper_names(self) -> list[str]:
        return list(filter(is_wrapper_name, self._history))


def scope_at(
    units: Sequence[Definitions], path: str, line: int, in_macro: bool, uses: dict[str, int]
) -> Scope:
    """Return the hint macros that every unit has at a line, the most usual first.

    `uses` counts the project's hints by spelling.
    The names in a macro's body are looked up where it is used, so they may be defined below it.
    """
    places = [(unit, position) for unit in units for position in unit.positions(path, line)]
    if in_macro and not places:  # the output shows only the first line of a definition
        places = [(unit, unit.end) for unit in units if path in unit.files]
    visible = [unit.hint_macros(position, uses) for unit, position in places]
    macros = set.intersection(*visible) if visible else set()
    is_cxx = {bool(unit.definition("__cplusplus", unit.end)) for unit, _ in places}
    return Scope(
        sorted(macros, key=lambda macro: (-uses.get(macro.name, 0), len(macro.name), macro.name)),
        frozenset("c++" if each else "c" for each in is_cxx),
        places,
    )


def _classify(name: str, words: list[str]) -> HintMacro | None:
    bare = ["X" if word == _ARGUMENT else word for word in words if word not in "()"]
    found = _HINT.fullmatch(" ".join(bare))
    if found is None or _ARGUMENT not in words:
        return None
    inner_nots = found["before"].count("!")
    if (found["outside"].count("!") + inner_nots) % 2:
        return None
    at = words.index(_ARGUMENT)
    takes_objects = bool(found["before"]) or found["after"].startswith("?")
    return HintMacro(
        name,
        expected=(found["value"][0] in "1t") != (inner_nots % 2 == 1),
        gives_truth=takes_objects or bool(found["after"]),
        takes_objects=takes_objects,
        has_parentheses=words[at - 1] == "(" and words[at + 1] in "),",
    )
