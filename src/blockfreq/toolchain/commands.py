"""The compiler's command line: one for recording and for capturing IR, so that both see the same.

Our defaults come first, so that the user's flags override them. Flags that would write into the
user's tree, stop the compiler early, or apply some other profile are left out.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Iterator

from blockfreq.support.errors import InputError, ToolError
from blockfreq.support.files import read_bytes
from blockfreq.toolchain.arguments import expand_flag_files
from blockfreq.toolchain.find import find_tool, llvm_version
from blockfreq.toolchain.sources import CXX, RUST, Build, Unit

_CLANG = re.compile(r"clang(\+\+)?(-\d+)?")
_LEFT_OUT_WITH_VALUE = frozenset(
    ["-o", "--output", "-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics", "--out-dir", "--emit"]
)
_LEFT_OUT = re.compile(
    r"""-[cSE] | -emit-llvm | -fsyntax-only | -o(?!bj).+ | --(output|out-dir|emit)=.* | --
    | -M{1,2}D? | -M[PG] | -M[FTQJ].+ | -Wp,-M.* | --?save-(temps|stats).* | -ftime-trace.*
    | --write-(user-)?dependencies | -fmodule-output.* | -fproc-stat-report.*
    | -f(save-)?optimization-record.* | --?coverage | -f(test-coverage|coverage-m.*|profile-arcs)
    | -f(cs-)?profile-(instr-|sample-)?(generate|use)(=.*)? | -fauto-profile.*
    | -Cprofile-(generate|use).*""",
    re.VERBOSE,
)
_RUST_MAIN = re.compile(rb"\bfn\s+main\b|\bno_main\b|::main\s*;")


def compiler_for(unit: Unit, build: Build) -> str:
    """Return the compiler that the user names, or the database's own clang, or else PATH's."""
    name = {RUST: "rustc", CXX: "clang++"}.get(unit.language or "", "clang")
    given = build.compiler
    if given is None and unit.compiler and _CLANG.fullmatch(os.path.basename(unit.compiler)):
        given = shutil.which(unit.compiler)
    compiler = find_tool(name, given, "--compiler")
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
    flags = user_flags(unit, build)
    # A leading dash or `@` would make the name a flag or a file of flags.
    path = os.path.join(".", unit.path) if unit.path.startswith(("-", "@")) else unit.path
    if unit.language == RUST:
        ours = _rust_defaults(unit, flags)
        return [compiler_for(unit, build), *ours, *flags, "-Cdebuginfo=line-tables-only", path]
    # A database of an instrumented build says all about that build, even by having no -O flag.
    is_whole = any(flag.startswith("-fprofile-generate") for flag in unit.flags)
    ours = ["-gline-tables-only", "-gcolumn-info", "-fno-discard-value-names"]
    ours += ["-w", "-Qunused-arguments", "-fno-crash-diagnostics", "-fno-color-diagnostics"]
    if unit.directory is None and os.path.isabs(path):
        ours.append("-fdebug-compilation-dir=.")  # or clang cuts off what the path shares with ours
    return [compiler_for(unit, build), *([] if is_whole else ["-O2"]), *flags, *ours, "-c", path]


def user_flags(unit: Unit, build: Build) -> list[str]:
    """C and C++ sources share one list of flags, so each takes only its own `-std`."""
    given = build.flags if unit.language == RUST else expand_flag_files([*build.flags], ".")
    shared = [
        flag
        for flag in given
        if not flag.startswith("-std=") or ("++" in flag) == (unit.language == CXX)
    ]
    return [*_harmless(unit.flags), *_harmless(shared)]


def llvm_options(unit: Unit, *options: str) -> list[str]:
    """Return the flags that hand options to the LLVM inside the compiler."""
    if unit.language == RUST:
        return [f"-Cllvm-args={option}" for option in options]
    return [word for option in options for word in ("-mllvm", option)]


def _harmless(flags: Iterable[str]) -> Iterator[str]:
    words = iter(flags)
    for word in words:
        if word in ("-C", "--codegen") and (value := next(words, "")):
            word = f"-C{value}"
        if word in _LEFT_OUT_WITH_VALUE:
            next(words, None)
        elif word in ("-Xclang", "-Xlinker", "-Xassembler", "-Xpreprocessor", "-mllvm"):
            yield word
            yield next(words, "")
        elif not _LEFT_OUT.fullmatch(word):
            yield word


def _rust_defaults(unit: Unit, flags: list[str]) -> list[str]:
    """rustc refuses some flags twice, so each of ours yields to the user's."""
    stem = os.path.splitext(os.path.basename(unit.path))[0]
    defaults: dict[tuple[str, ...], str] = {
        ("-O", "-Copt-level"): "-O",
        ("--edition",): "--edition=2021",
        ("-Ccodegen-units",): "-Ccodegen-units=1",
        ("--cap-lints",): "--cap-lints=allow",
    }
    if re.search(r"[^\w-]", stem):
        defaults["--crate-name",] = "--crate-name=" + re.sub(r"\W", "_", stem)
    if not _RUST_MAIN.search(read_bytes(unit.full_path)):
        defaults["--crate-type", "--test"] = "--crate-type=lib"
    return [ours for names, ours in defaults.items() if not any(f.startswith(names) for f in flags)]
