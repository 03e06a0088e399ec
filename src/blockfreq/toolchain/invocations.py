"""Finding the compiler in a build's command, and what its name implies.

Builds put launchers, variables and other shell commands around it, and run tools on the same
sources that are no compilers at all. Nothing here is run or expanded.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

# As in `cc`, `clang++-22`, `aarch64-linux-gnu-gcc-12`, `g++-posix`, `mpicxx` and `icpx`.
_COMPILER = re.compile(
    r"(?:(?P<prefix>.+)-)?(?:mpi|em)?"
    r"(?:cc|gcc|clang|ic[cx]|(?P<cxx>CC|(?:c|g|clang|em)\+\+|cxx|icp[cx]))"
    r"(?:-?\d[\d.]*)?(?:-posix|-win32)?(?:\.exe)?"
)
_MICROSOFT_COMPILER = re.compile(r"(clang-)?cl(-\d+)?(\.exe)?", re.IGNORECASE)
_TARGET = re.compile(
    r"avr|msp430|(x86_64|i\d86|aarch64|arm|thumb|riscv|mips|powerpc|s390x|sparc|wasm|loongarch"
    r"|hexagon|m68k|xtensa)[\w.]*-.+"
)
_LAUNCHERS = ("env", "ccache", "sccache", "buildcache", "distcc", "icecc")
_SHELLS = ("sh", "bash", "dash")
_VARIABLE = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_SEPARATORS = ("&&", "||", ";", "|")
_REDIRECTION = re.compile(r"[\d&]?(>>?|<)(?P<file>.*)")
_SEARCH_PATHS = {"CPATH": "-I", "C_INCLUDE_PATH": "-isystem", "CPLUS_INCLUDE_PATH": "-isystem"}


class Invocation(NamedTuple):
    """One program that a command runs."""

    program: str
    words: list[str]  # after the program
    directory: str
    variables: dict[str, str]  # that the command sets for it

    @property
    def is_compiler(self) -> bool:
        """Whether it goes by the name of a C or C++ compiler."""
        return _name_parts(self.program) is not None

    @property
    def is_microsoft_compiler(self) -> bool:
        return _MICROSOFT_COMPILER.fullmatch(os.path.basename(self.program)) is not None

    @property
    def takes_c_for_cxx(self) -> bool:
        """Whether it compiles a `.c` file as C++, as `g++` does."""
        parts = _name_parts(self.program)
        return bool(parts and parts["cxx"]) or "--driver-mode=g++" in self.words

    def implied_flags(self, is_cxx: bool) -> list[str]:
        """Return what another clang must be told of this one's name and environment."""
        parts = _name_parts(self.program)
        prefix = (parts and parts["prefix"]) or ""
        flags = [f"--target={prefix}"] if _TARGET.fullmatch(prefix) else []
        return flags + [
            _SEARCH_PATHS[name] + (folder or ".")
            for name in ("CPATH", "CPLUS_INCLUDE_PATH" if is_cxx else "C_INCLUDE_PATH")
            if self.variables.get(name)
            for folder in self.variables[name].split(os.pathsep)
        ]


def list_invocations(words: list[str], directory: str) -> Iterator[Invocation]:
    """Yield the programs of a command such as `cd src && env A=1 ccache cc -c a.c > log`."""
    for command in _simple_commands(words):
        if command[0] == "cd":
            directory = os.path.join(directory, command[-1])
        elif "scan-deps" not in os.path.basename(command[0]):  # it only reads the command after it
            start = _program_position(command)
            settings = filter(None, map(_VARIABLE.fullmatch, command[:start]))
            variables = {setting[1]: setting[2] for setting in settings}
            yield Invocation(command[start], command[start + 1 :], directory, variables)


def _simple_commands(words: list[str]) -> list[list[str]]:
    commands: list[list[str]] = [[]]
    waiting = words[::-1]
    while waiting:
        word, command = waiting.pop(), commands[-1]
        if word in _SEPARATORS:
            commands.append([])
        elif command[1:] == ["-c"] and os.path.basename(command[0]) in _SHELLS:
            command.clear()
            waiting += [";", *reversed(shlex.split(word))]
        elif word.endswith(";") and not word.startswith("-"):  # a flag's own was in quotes
            waiting += [";", word[:-1]]
        elif redirection := _REDIRECTION.fullmatch(word):
            if waiting and not redirection["file"]:
                waiting.pop()
        else:
            command.append(word)
    return [command for command in commands if command]


def _program_position(command: list[str]) -> int:
    """Return the index of the word that names a command's program.

    Whatever stands before a compiler's name launches it, as libtool and `cmake -E env` do.
    """
    plain = [
        position
        for position, word in enumerate(command)
        if not (word.startswith("-") or _VARIABLE.fullmatch(word))
        if os.path.basename(word) not in _LAUNCHERS
    ]
    before_compile_flag = command.index("-c") if "-c" in command else len(command)
    named = (p for p in plain if p < before_compile_flag and _name_parts(command[p]))
    return next(named, plain[0] if plain else 0)


def _name_parts(program: str) -> re.Match[str] | None:
    return _COMPILER.fullmatch(os.path.basename(program))
