"""Building sources with a block address map, and counting a run of a program that has one."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Final

from blockfreq.ir.containers import Part, Wanted, read_parts
from blockfreq.profile.callgrind.profile import CallgrindProfile
from blockfreq.support.errors import InputError, InvalidValueError, ToolError
from blockfreq.support.files import scratch_folder
from blockfreq.toolchain.binaries import is_program
from blockfreq.toolchain.callgrind import run_callgrind
from blockfreq.toolchain.commands import compile_command, run_compiler
from blockfreq.toolchain.plain import build_plain_program
from blockfreq.toolchain.process import describe_exit
from blockfreq.toolchain.sources import RUST, Build, Unit, is_source
from blockfreq.toolchain.units import for_each_unit, list_units

MAP_FLAGS: Final = ("-fbasic-block-address-map", "-mllvm", "-pgo-analysis-map=all")

_SHARED_LIBRARY: Final = re.compile(r"\.so(\.\d+)*$")


def compile_objects(units: Sequence[Unit], build: Build) -> Iterator[Sequence[Part | InputError]]:
    """Yield each unit's object, or what kept it from compiling."""
    return for_each_unit(partial(_object, build), units)


def link_program(units: Sequence[Unit], build: Build) -> Part:
    """Return the program that `count_run` runs for these units."""
    with scratch_folder() as scratch:
        program = _build_program(units, build, scratch)
        return Part(program.name, program.read_bytes())


def count_run(
    paths: Sequence[str], build: Build, arguments: Sequence[str]
) -> tuple[CallgrindProfile, str | None]:
    """Run a program under callgrind. Return its counts, and a warning if it said that it failed.

    `paths` are its sources, or else the program and any of its libraries. If they are all
    libraries, then `arguments` start with the program that loads them.
    """
    with scratch_folder() as scratch:
        if all(map(is_source, paths)):
            command = [str(_build_program(list_units(paths), build, scratch)), *arguments]
        else:
            command = [*_program_among(paths), *arguments]
        if not command:
            raise InvalidValueError(
                f"{paths[0]} is a library; give the command that loads it, as in --run './app data'"
            )
        run = run_callgrind(command)
    ending = f"the program {describe_exit(run.status)}; the counts are of that run"
    return CallgrindProfile(run.objects, "the run"), ending if run.status else None


def _program_among(paths: Sequence[str]) -> list[str]:
    """Refuse now what would otherwise fail only after a long run."""
    for path in paths:
        if os.path.exists(path) and not is_program(path):
            cause = "is no program, so --run cannot run it; name a linked program, or only sources"
            raise InputError(path, cause)
        for part in read_parts(path, True, Wanted.MACHINE):
            if isinstance(part, InputError):
                raise part
    programs = [os.path.abspath(path) for path in paths if not _SHARED_LIBRARY.search(path)]
    if len(programs) > 1:
        raise InvalidValueError(f"--run runs one program, and {len(programs)} are named")
    return programs


def _object(build: Build, unit: Unit) -> list[Part | InputError]:
    with scratch_folder() as scratch:
        try:
            return [Part(unit.full_path, _compile(build, unit, scratch / "unit.o").read_bytes())]
        except InputError as error:
            return [error]
        except ToolError as error:
            return [InputError(unit.full_path, str(error))]


def _compile(build: Build, unit: Unit, output: Path) -> Path:
    if unit.language == RUST:
        raise InputError(
            unit.full_path,
            "rustc cannot write a block address map. Give its `--emit=llvm-bc` to clang or llc",
        )
    # With LTO, the code would be the linker's, which has not been told to write a map.
    ours = [*MAP_FLAGS, "-fno-lto"] if unit.language else []
    command = [*compile_command(unit, build), *ours, "-o", str(output)]
    run_compiler(unit, command, f"to compile {unit.full_path}")
    return output


def _build_program(units: Sequence[Unit], build: Build, scratch: Path) -> Path:
    return build_plain_program(units, build, scratch, partial(_compile, build))
