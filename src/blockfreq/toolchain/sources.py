"""Telling sources from IR, and what a user can say of how to build them.

Every command imports this, so it imports nothing that takes time.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from blockfreq.profile.stage import COUNTERS, Stage
from blockfreq.support.errors import InvalidValueError
from blockfreq.support.files import StrPath, resolve

C, CXX, RUST = "C", "C++", "Rust"

_LANGUAGES = {
    **dict.fromkeys((".c", ".i", ".m"), C),
    **dict.fromkeys((".cpp", ".cc", ".cxx", ".c++", ".cp", ".C", ".CPP", ".ii", ".mm"), CXX),
    **dict.fromkeys((".cppm", ".ccm", ".cxxm", ".c++m"), CXX),  # interfaces of modules
    ".rs": RUST,
}
_NAMED_LANGUAGES = {
    **dict.fromkeys(("c", "cpp-output", "objective-c"), C),
    **dict.fromkeys(("c++", "c++-cpp-output", "c++-module", "objective-c++"), CXX),
}


class Build(NamedTuple):
    """How to turn sources into IR."""

    flags: tuple[str, ...] = ()
    compiler: str | None = None  # in place of the one on PATH
    stage: Stage = COUNTERS
    has_profile: bool = False  # then the code must be just what the profiled build compiled
    machine: bool = False  # machine code is wanted in place of IR, of objects and programs too


class Unit(NamedTuple):
    """One run of a compiler."""

    path: str  # as the compiler is given it, since the names of static functions hold this spelling
    language: str | None  # None for assembly and the like, which are only linked
    flags: tuple[str, ...] = ()  # from a compilation database
    directory: str | None = None
    compiler: str | None = None  # the one that the database names

    @property
    def full_path(self) -> str:
        """The path as seen from our own working directory."""
        return self.path if self.directory is None else resolve(self.directory, self.path)


def as_words(words: str | Sequence[StrPath]) -> tuple[str, ...]:
    """One string is split at spaces and quotes as a shell would, but nothing in it is expanded."""
    if not isinstance(words, str):
        return tuple(os.fspath(word) for word in words)
    import shlex

    try:
        return tuple(shlex.split(words))
    except ValueError as error:
        raise InvalidValueError(f"cannot split {words!r} into words: {error}") from error


def language_of(path: str) -> str | None:
    return _LANGUAGES.get(os.path.splitext(path)[1])


def language_named(name: str) -> str | None:
    """Return the language that clang's `-x NAME` selects, if it is one that we analyse."""
    return _NAMED_LANGUAGES.get(name)


def is_database(path: str) -> bool:
    return path.endswith(".json")


def is_source(path: str) -> bool:
    """Compilers go by a file's name, and so do we."""
    return language_of(path) is not None or is_database(path)
