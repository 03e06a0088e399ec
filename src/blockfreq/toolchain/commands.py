"""The compiler's command line: one for recording and for capturing IR, so that both see the same.

Our defaults come first, so that the user's flags override them.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping
from subprocess import CompletedProcess

from blockfreq.support.errors import InputError, ToolError
from blockfreq.toolchain import rust
from blockfreq.toolchain.arguments import clang_options, expand_flag_files, rust_options
from blockfreq.toolchain.dependencies import noting_dependencies
from blockfreq.toolchain.find import find_tool, llvm_version
from blockfreq.toolchain.flags import (
    Option,
    kept_by_clang,
    kept_by_rustc,
    language_option,
    without_precompiled_headers,
)
from blockfreq.toolchain.process import run_tool
from blockfreq.toolchain.sources import CXX, RUST, Build, Unit, language_named

_INSTRUMENTING = ("-fprofile-generate", "-fprofile-instr-generate")
_UNKNOWN_FLAG = re.compile(
    r"error: (?:unknown argument:?|unsupported option) '([^']*)'"
    r"|error: unsupported argument '([^']*)' to option '([^']*)'"
)


def compiler_for(unit: Unit, build: Build) -> str:
    """Return the compiler that the user names, or the database's own clang, or else PATH's."""
    name = {RUST: "rustc", CXX: "clang++"}.get(unit.language or "", "clang")
    compiler = find_tool(name, build.compiler or _own_clang(unit), "--compiler")
    if not llvm_version(compiler):
        raise ToolError(
            f"{compiler} does not report an LLVM version, and {unit.full_path} needs {name}; "
            "name one with --compiler"
        )
    if ("rustc" in os.path.basename(compiler)) != (unit.language == RUST):
        raise ToolError(f"{unit.full_path} needs {name}, but --compiler names {compiler}")
    return compiler


def compile_command(unit: Unit, build: Build) -> list[str]:
    """Return the command for a unit, less its output and the flag that asks for a profile."""
    if not os.path.isfile(unit.full_path):
        raise InputError(unit.full_path, "there is no such source file")
    compiler = compiler_for(unit, build)
    # A leading dash or `@` would make the name a flag or a file of flags.
    path = os.path.join(".", unit.path) if unit.path.startswith(("-", "@")) else unit.path
    if unit.language == RUST:
        flags = kept_by_rustc(rust_options([*build.flags], "."))
        ours = rust.default_flags(compiler, path, flags)
        return [compiler, *ours, *flags, "-Cdebuginfo=line-tables-only", path]
    flags = [word for option in own_options(unit) + given_options(unit, build) for word in option]
    # A database of an instrumented build says all about that build, even by having no -O flag.
    is_whole = any(flag.startswith(_INSTRUMENTING) for flag in unit.flags)
    ours = ["-gline-tables-only", "-gcolumn-info", "-fno-discard-value-names"]
    ours += ["-w", "-Qunused-arguments", "-fno-crash-diagnostics", "-fno-color-diagnostics"]
    if unit.directory is None and os.path.isabs(path):
        ours.append("-fdebug-compilation-dir=.")  # or clang cuts off what the path shares with ours
    return [compiler, *([] if is_whole else ["-O2"]), *flags, *ours, "-c", path]


def run_compiler(
    unit: Unit, command: list[str], doing: str, environment: Mapping[str, str] | None = None
) -> CompletedProcess[bytes]:
    """Run a command in the unit's directory, as `run_tool` does."""
    try:
        with noting_dependencies(unit, command) as words:
            return run_tool(words, doing=doing, directory=unit.directory, environment=environment)
    except ToolError as error:
        named = (
            flag or option + value for flag, value, option in _UNKNOWN_FLAG.findall(str(error))
        )
        unknown = [flag for flag in named if flag in unit.flags]
        if not unknown:
            raise
        raise ToolError(
            f"{error}\nThe database has flags for another compiler: {' '.join(unknown)}. Configure "
            "the build with CC=clang CXX=clang++, or take them out of the database."
        ) from error


def own_options(unit: Unit) -> list[Option]:
    """Return the options that we keep of a database's entry."""
    return list(kept_by_clang(clang_options([*unit.flags])))


def given_options(unit: Unit, build: Build) -> list[Option]:
    """C and C++ sources share one list of flags, so each takes only its own `-std`."""
    options = without_precompiled_headers(kept_by_clang(_given(build)), ".", {})
    is_cxx = compiled_as(unit, build) == CXX
    return [
        option
        for option in options
        if not option[0].startswith(("-std=", "--std")) or ("++" in option[-1]) == is_cxx
    ]


def compiled_as(unit: Unit, build: Build) -> str | None:
    """Return a unit's language, which the user may have overruled with `-x`."""
    names = [name for option in _given(build) if (name := language_option(option))]
    return (language_named(names[-1]) if names else None) or unit.language


def llvm_options(unit: Unit, *options: str) -> list[str]:
    """Return the flags that hand options to the LLVM inside the compiler."""
    if unit.language == RUST:
        return [f"-Cllvm-args={option}" for option in options]
    return [word for option in options for word in ("-mllvm", option)]


def _given(build: Build) -> list[Option]:
    return clang_options(expand_flag_files([*build.flags], "."))


def _own_clang(unit: Unit) -> str | None:
    """Return the entry's compiler if it is a clang. On another machine, its namesake stands in."""
    if unit.compiler is None:
        return None
    path = shutil.which(unit.compiler)
    name = os.path.basename(unit.compiler)
    if path is None and re.search(r"clang(\+\+)?-\d+$", name):
        path = shutil.which(name)
    return path if path and llvm_version(path) else None
