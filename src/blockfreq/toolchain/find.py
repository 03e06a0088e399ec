"""Finding the user's own clang, clang++, rustc and opt."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import suppress
from functools import cache

from blockfreq.support.errors import ToolError
from blockfreq.toolchain.process import run_tool

# Every tool says "clang version 22.1", "LLVM version 22.1" or "LLVM version: 22.1".
_VERSION = re.compile(rb"(?:clang|LLVM) version:? (\d+)")


def find_tool(name: str, given: str | None = None, flag: str = "") -> str:
    """Return the absolute path of `given`, or else of the newest `name` or `name-N` on PATH.

    Distributions often keep an old release under the plain name, so it wins only if it is as new
    as the rest. `flag` is the option by which the user can name the tool, for the message.
    """
    if given is not None:
        path = shutil.which(given)
        if path is None:
            raise ToolError(f"cannot find a program named {given}" + (flag and f" for {flag}"))
        return os.path.abspath(path)
    path = _newest(name, tuple(os.get_exec_path()))
    if path is None:
        remedy = "install it" + (flag and f", or name it with {flag}")
        raise ToolError(f"cannot find {name} (or {name}-22 and the like) on PATH; {remedy}")
    return path


@cache
def llvm_version(tool: str) -> int:
    """Return the major version of the LLVM inside a tool, or 0 if it does not say."""
    verbose = ["--verbose"] if "rustc" in os.path.basename(tool) else []
    try:
        match = _VERSION.search(run_tool([tool, "--version", *verbose]).stdout)
    except ToolError:
        return 0
    return int(match[1]) if match else 0


@cache
def _newest(name: str, folders: tuple[str, ...]) -> str | None:
    plain = shutil.which(name)
    versioned = _versioned(name, folders)
    if not versioned:
        return plain and os.path.abspath(plain)
    newest = max(versioned)
    is_rival = plain is not None and not os.path.samefile(plain, versioned[newest])
    if plain is not None and is_rival and llvm_version(plain) >= newest:
        return os.path.abspath(plain)
    return os.path.abspath(versioned[newest])


def _versioned(name: str, folders: tuple[str, ...]) -> dict[int, str]:
    """Return by version the first program called `name-VERSION` in `folders`."""
    pattern = re.compile(re.escape(name) + r"-(\d+)", re.ASCII)
    found: dict[int, str] = {}
    for folder in folders:
        with suppress(OSError):  # PATH often lists folders that are not there
            for match in filter(None, map(pattern.fullmatch, os.listdir(folder or "."))):
                path = os.path.join(folder or ".", match[0])
                if shutil.which(path):
                    found.setdefault(int(match[1]), path)
    return found
