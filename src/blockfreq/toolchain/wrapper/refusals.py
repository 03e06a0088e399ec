"""Finding the flags that made clang fail, in a build that was written for GCC."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from blockfreq.support.errors import ToolError
from blockfreq.toolchain.process import run_tool
from blockfreq.toolchain.wrapper.invocation import CompilerInvocation

_REFUSAL = re.compile(
    r"error: (?:unknown argument:?|unknown warning option|unsupported option|optimization flag) "
    r"'([^']+)'"
    r"|error: (?:unsupported argument|invalid value) '.*?' (?:to option|in) '([^']+)'"
)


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
