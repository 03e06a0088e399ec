"""Finding why clang failed where GCC would not have: a flag, or a library of its own."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from blockfreq.support.errors import ToolError
from blockfreq.support.files import scratch_folder
from blockfreq.toolchain.process import run_tool
from blockfreq.toolchain.wrapper.invocation import CompilerInvocation

_REFUSAL = re.compile(
    r"error: (?:unknown argument:?|unknown warning option|unsupported option|optimization flag) "
    r"'([^']+)'"
    r"|error: (?:unsupported argument|invalid value) '.*?' (?:to option|in) '([^']+)'"
)
# By the flag that needs it: each library that may be installed apart from clang, and its package.
_LIBRARIES = {
    "-fprofile-generate": ("profile runtime", "libclang-rt-VERSION-dev"),
    "-fopenmp": ("OpenMP library", "libomp-VERSION-dev"),
}


def missing_libraries(commands: Sequence[Sequence[str]]) -> Iterator[tuple[str, str]]:
    """Yield the name and the Debian package of each library that these commands lack."""
    needs = {
        (command[0], flag) for command in commands for flag in (*command, "-fprofile-generate")
    }
    for compiler, flag in sorted(needs):
        if flag in _LIBRARIES and not _links(compiler, flag) and _links(compiler):
            yield _LIBRARIES[flag]


def _links(compiler: str, *flags: str) -> bool:
    with scratch_folder() as scratch:
        try:
            run_tool([compiler, *flags, "-shared", "-xc", os.devnull, "-o", str(scratch / "a.so")])
        except ToolError:
            return False
    return True


def refused_flags(command: Sequence[str]) -> list[str]:
    """Return the flags of a command that clang refuses, by trying them on an empty file."""
    flags = [
        option[0]
        for option in CompilerInvocation(list(command[1:])).options
        if len(option) == 1 and option[0].startswith(("-f", "-m", "-W", "-g", "-O", "--", "-std"))
    ]
    flags = [flag for flag in flags if not flag.startswith("-Wp,")]  # which may write a file
    language = "c++" if any(re.match(r"-std=.*\+\+", flag) for flag in flags) else "c"
    trial = [command[0], *flags, "-Qunused-arguments", "-fno-color-diagnostics", "-fsyntax-only"]
    try:
        run_tool([*trial, "-x", language, os.devnull])
    except ToolError as error:
        named = tuple(match[1] or match[2] for match in _REFUSAL.finditer(str(error)))
        return [flag for flag in dict.fromkeys(flags) if flag.startswith(named)]
    return []
