"""Compiling sources, and catching their IR at the stage that a profile belongs to.

Counters carry no labels, so they fit only the IR as it stands when they are placed.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import partial
from tempfile import TemporaryDirectory

from blockfreq.ir.containers import Part
from blockfreq.ir.text.relocate import relocate_files
from blockfreq.profile.stage import Stage
from blockfreq.support.errors import InputError, ToolError
from blockfreq.toolchain import rust
from blockfreq.toolchain.commands import compile_command, compiler_for, llvm_options, run_compiler
from blockfreq.toolchain.dump_flags import DUMPS_TO_FILES_SINCE, dump_options
from blockfreq.toolchain.dumps import read_dump_folder, split_dumps
from blockfreq.toolchain.find import llvm_version
from blockfreq.toolchain.hint_counters import with_hint_counters
from blockfreq.toolchain.sources import RUST, Build, Unit
from blockfreq.toolchain.units import for_each_unit


def capture_ir(units: Sequence[Unit], build: Build) -> Iterator[Sequence[Part | InputError]]:
    """Yield each unit's IR, or what kept it from compiling. A missing compiler raises."""
    for unit in units:
        compiler_for(unit, build)
    return for_each_unit(partial(_capture, build), units)


def _capture(build: Build, unit: Unit) -> Sequence[Part | InputError]:
    try:
        command = compile_command(unit, build)
        dumps = _dump(build, unit, [*command])
        if unit.directory is not None:
            dumps = relocate_files(dumps, unit.directory)
        parts = split_dumps(dumps, unit.full_path)
        return [_with_command(part, command, unit.directory) for part in parts]
    except InputError as error:
        return [error]
    except ToolError as error:
        return [InputError(unit.full_path, str(error))]


def _with_command(part: Part, command: list[str], directory: str | None) -> Part:
    assert part.origin is not None
    return part._replace(origin=part.origin._replace(command=tuple(command), directory=directory))


def _dump(build: Build, unit: Unit, command: list[str]) -> bytes:
    """Return the modules that the compiler prints, each under its banner."""
    version = llvm_version(command[0])
    environment = None
    if unit.language == RUST and not build.has_profile:  # these flags also sway what it inlines
        unstable = rust.small_function_flags(command)
        command += unstable
        environment = rust.UNSTABLE_OPTIONS if unstable else None
    with TemporaryDirectory(prefix="blockfreq-") as scratch:
        if build.stage.counts_hints:
            command = with_hint_counters(unit, command, os.path.join(scratch, "counted.ll"))
        options = llvm_options(unit, *dump_options(build.stage, version, scratch))
        command += [*_stage_flags(unit, build.stage, scratch), *options]
        result = run_compiler(unit, command, "to compile it", environment)
        return read_dump_folder(scratch) if version >= DUMPS_TO_FILES_SINCE else result.stderr


def _stage_flags(unit: Unit, stage: Stage, scratch: str) -> list[str]:
    if unit.language != RUST:
        return [*stage.clang_flags(), "-emit-llvm", "-o", os.path.join(scratch, "unused.bc")]
    if stage.rust_flags is None:
        raise ToolError(
            "stable rustc has no stage that reads samples; give this file's IR in its place, "
            "from `rustc -g --emit=llvm-ir`"
        )
    return [*stage.rust_flags, "--emit=llvm-bc", "--out-dir", scratch]
