"""Building a program with counters, in a scratch folder."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import mkdtemp

from blockfreq.ir.containers import Part
from blockfreq.profile.stage import COUNTERS
from blockfreq.support.errors import InvalidValueError, ToolError
from blockfreq.support.files import note_input
from blockfreq.toolchain import runtime
from blockfreq.toolchain.commands import (
    compile_command,
    compiled_as,
    compiler_for,
    given_options,
    llvm_options,
    own_options,
    run_compiler,
)
from blockfreq.toolchain.dump_flags import DUMPS_TO_FILES_SINCE, dump_options
from blockfreq.toolchain.dumps import read_dump_folder, split_dumps
from blockfreq.toolchain.find import llvm_version
from blockfreq.toolchain.flags import (
    Option,
    anchored,
    is_linked_too,
    is_position_dependent,
    names_target,
)
from blockfreq.toolchain.hint_counters import RUST_FLAGS, with_hint_counters
from blockfreq.toolchain.process import run_tool
from blockfreq.toolchain.sources import CXX, RUST, Build, Unit
from blockfreq.toolchain.units import for_each_unit

# Neither option moves a counter. The first keeps a loop's counts out of registers, where `exit`
# and `longjmp` would lose them. The second keeps threads from losing each other's, but is slow.
_UNCACHED = "-do-counter-promotion=false"
_ATOMIC = "-instrprof-atomic-counter-update-all"
_STARTS_THREADS = re.compile(rb"pthread_create|thrd_create|_M_start_thread|__kmpc_fork|GOMP_para")
_MAIN = re.compile(rb"^(int\s+)?main\s*\(", re.MULTILINE)


def build_program(
    units: Sequence[Unit], build: Build, scratch: Path, dumps: Path | None = None
) -> Path:
    """Return the path of the instrumented executable.

    The folder `dumps` gets the IR into which the counters were put, for `dumped_parts`.
    """
    is_rust = any(unit.language == RUST for unit in units)
    if is_rust and len(units) > 1:
        raise InvalidValueError(
            "a Rust program is recorded from its one root file, which names its modules itself"
        )
    make = _build_rust if is_rust else _build_with_clang
    program = scratch / "bin" / program_name(units)
    program.parent.mkdir()
    make(units, build, program, [_UNCACHED], dumps)
    if _STARTS_THREADS.search(program.read_bytes()):
        make(units, build, program, [_UNCACHED, _ATOMIC], None)
    return program


def dumped_parts(dumps: Path) -> Iterator[Part]:
    """Yield the IR that `build_program` has left in a folder."""
    for folder in sorted(dumps.iterdir()):
        if text := read_dump_folder(str(folder)):
            yield from split_dumps(text, folder.name)


def program_name(units: Sequence[Unit]) -> str:
    """Programs print their own name, and some go by it."""
    paths = [Path(unit.full_path) for unit in units]
    with_main = (path for path in paths if path.is_file() and _MAIN.search(path.read_bytes()))
    return next(with_main, paths[0]).stem


def _compile(unit: Unit, command: list[str], options: list[str], dumps: Path | None) -> None:
    """Run a command with these `options` for LLVM, and leave its IR in a new folder in `dumps`."""
    doing = f"to compile {unit.full_path}"
    if dumps is None or not unit.language:
        run_compiler(unit, command + (llvm_options(unit, *options) if unit.language else []), doing)
        return
    version, folder = llvm_version(command[0]), mkdtemp(dir=dumps)
    options = [*options, *dump_options(COUNTERS, version, folder)]
    result = run_compiler(unit, [*command, *llvm_options(unit, *options)], doing)
    if version < DUMPS_TO_FILES_SINCE:
        Path(folder, "printed-before.ll").write_bytes(result.stderr)


def _build_rust(
    units: Sequence[Unit], build: Build, program: Path, options: list[str], dumps: Path | None
) -> None:
    [unit] = units
    command = compile_command(unit, build)
    if "--crate-type=lib" in command:
        raise InvalidValueError(f"{unit.full_path} has no `fn main`, so there is nothing to run")
    command += RUST_FLAGS if build.stage.counts_hints else ()
    _compile(unit, [*command, "-Cprofile-generate", "-o", str(program)], options, dumps)


def _build_with_clang(
    units: Sequence[Unit], build: Build, program: Path, options: list[str], dumps: Path | None
) -> None:
    scratch = program.parent.parent
    objects = {unit: str(scratch / f"{number}.o") for number, unit in enumerate(units)}

    def compile_unit(unit: Unit) -> None:
        command = compile_command(unit, build)
        if build.stage.counts_hints and unit.language:
            command = with_hint_counters(unit, command, f"{objects[unit]}.ll")
        _compile(unit, [*command, "-fprofile-generate", "-o", objects[unit]], options, dumps)

    list(for_each_unit(compile_unit, units))
    _link(units, build, list(objects.values()), program)


def link_command(units: Sequence[Unit], build: Build) -> list[str]:
    """Return the linker and the flags that these units need. Objects go right after the linker."""
    leader = _leader(units, build)
    driver = ["--driver-mode=g++"] if compiled_as(leader, build) == CXX else []
    flags = [word for option in _link_options(units, build) for word in option]
    return [compiler_for(leader, build), "-Qunused-arguments", *driver, *flags, "-lm"]


def _link(units: Sequence[Unit], build: Build, objects: list[str], program: Path) -> None:
    linker, *flags = link_command(units, build)
    for word in flags:  # objects and libraries are given among them
        note_input(word)
    support = str(program.parent.parent / "runtime.o")
    options = _link_options(units, build)
    target = [word for option in options if names_target(option) for word in option]
    run_tool([linker, *target, "-fPIC", "-c", "-xc", "-", "-o", support], input=runtime.SOURCE)
    ours = [*runtime.LINK_FLAGS, "-fprofile-generate", "-o", os.fspath(program)]
    try:
        run_tool([linker, *objects, support, *flags, *ours], doing="to link the program")
    except ToolError as error:
        raise ToolError(f"{error}\n{link_remedy(str(error))}") from error


def _leader(units: Sequence[Unit], build: Build) -> Unit:
    """Return the unit whose compiler links: one of C++, if there is any."""
    return next((unit for unit in units if compiled_as(unit, build) == CXX), units[0])


def _link_options(units: Sequence[Unit], build: Build) -> list[Option]:
    given = given_options(_leader(units, build), build)
    own = {unit: own_options(unit) for unit in units}
    needed = dict.fromkeys(
        anchored(option, unit.directory or ".")
        for unit in units
        for option in own[unit]
        if is_linked_too(option)
    )
    is_fixed = any(is_position_dependent(options + given) for options in own.values())
    return [*needed, *given, *([("-no-pie",)] if is_fixed else [])]


def link_remedy(message: str) -> str:
    if "clang_rt.profile" in message:
        return "Install clang's profile runtime (in Debian, libclang-rt-VERSION-dev)."
    return "Name every source of one program, and give its libraries as in --flags=-lz."
