"""Running clang's front end alone on a unit: what does it compile, and would it take an edit?"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from blockfreq.support.errors import ToolError
from blockfreq.toolchain.arguments import clang_options
from blockfreq.toolchain.flags import kept_by_clang, without_precompiled_headers
from blockfreq.toolchain.overlay import overlaid
from blockfreq.toolchain.process import run_tool

_CMAKE_HEADER = re.compile(r"/cmake_pch\w*\.h(xx)?$")
_SYSTEM_PRAGMA = re.compile(rb"#pragma \w+ system_header")


def preprocess(command: Sequence[str], directory: str | None) -> str:
    """Return the output of `-E -dD` for a command that compiles one source. It writes no file."""
    words = [*_front_end(command, directory), "-E", "-dD", "-fprofile-generate"]
    headers = [Path(directory or "", word) for word in words if _CMAKE_HEADER.search(word)]
    # Or the user's own headers that CMake precompiles would pass for the system's.
    contents = {str(h): _SYSTEM_PRAGMA.sub(b"", h.read_bytes()) for h in headers if h.is_file()}
    with overlaid(contents) as flags:
        result = run_tool([*words, *flags], doing="to preprocess it", directory=directory)
    return result.stdout.decode(errors="surrogateescape")


def would_compile(
    command: Sequence[str], directory: str | None, contents: Mapping[str, bytes]
) -> bool:
    """Tell whether a unit would compile with this content in these files. It writes no file."""
    with overlaid(contents) as flags:
        try:
            run_tool(
                [*_front_end(command, directory), *flags, "-fsyntax-only"], directory=directory
            )
        except ToolError:
            return False
    return True


def _front_end(command: Sequence[str], directory: str | None) -> list[str]:
    compiler, *words = command
    options = without_precompiled_headers(kept_by_clang(clang_options(words)), directory or ".", {})
    kept = [word for option in options for word in option if option != ("-P",)]
    return [compiler, *kept, "-w", "-Qunused-arguments"]
