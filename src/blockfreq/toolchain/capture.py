"""Compiling sources, and catching their IR at the stage that a profile belongs to.

Counters carry no labels, so they fit only the IR as it stands when they are placed.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import partial

from blockfreq.ir.containers import Part
from blockfreq.ir.origin import Origin
from blockfreq.ir.text.relocate import relocate_files
from blockfreq.profile.stage import FRONT_END, Stage
from blockfreq.support.errors import InputError, ToolError
from blockfreq.support.files import scratch_folder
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
        if build.stage.passes:
            parts = split_dumps(_relocated(unit, _dump(build, unit, [*command])), unit.full_path)
        else:
            texts = _output(build, unit, command)
            parts = [_output_part(unit, text, build.stage) for text in texts]
        return [_with_command(part, command, unit.directory) for part in parts]
    except InputError as error:
        return [error]
    except ToolError as error:
        return [InputError(unit.full_path, str(error))]


def _with_command(part: Part, command: list[str], directory: str | None) -> Part:
    assert part.origin is not None
    return part._replace(origin=part.origin._replace(command=tuple(command), directory=directory))


def _relocated(unit: Unit, text: bytes) -> bytes:
    return text if unit.directory is None else relocate_files(text, unit.directory)


def _output(build: Build, unit: Unit, command: list[str]) -> list[bytes]:
    """Return the modules that the compiler writes, as text."""
    with scratch_folder() as scratch:
        if unit.language == RUST:
            flags = [*_rust_flags(build.stage), "--emit=llvm-ir", "--out-dir", str(scratch)]
        else:
            flags = [*build.stage.clang_flags(), "-S", "-emit-llvm", "-o", str(scratch / "unit.ll")]
        run_compiler(unit, [*command, *flags], "to compile it")
        return [_relocated(unit, file.read_bytes()) for file in sorted(scratch.glob("*.ll"))]


def _output_part(unit: Unit, text: bytes, stage: Stage) -> Part:
    """Return a module without the front end's counters, which go into its origin."""
    from blockfreq.profile.front_end.increments import without_increments

    source = os.path.abspath(unit.full_path)
    if stage != FRONT_END:
        return Part(unit.full_path, text, Origin(source, None))
    plain = without_increments(text)
    return Part(unit.full_path, plain, Origin(source, plain, statement_counters=text))


def _dump(build: Build, unit: Unit, command: list[str]) -> bytes:
    """Return the modules that the compiler prints, each under its banner."""
    version = llvm_version(command[0])
    environment = None
    if unit.language == RUST and not build.has_profile:  # these flags also sway what it inlines
        unstable = rust.small_function_flags(command)
        command += unstable
        environment = rust.UNSTABLE_OPTIONS if unstable else None
    with scratch_folder() as folder:
        scratch = str(folder)
        if build.stage.counts_hints:
            command = with_hint_counters(unit, command, os.path.join(scratch, "counted.ll"))
        options = llvm_options(unit, *dump_options(build.stage, version, scratch))
        command += [*_stage_flags(unit, build.stage, scratch), *options]
        result = run_compiler(unit, command, "to compile it", environment)
        return read_dump_folder(scratch) if version >= DUMPS_TO_FILES_SINCE else result.stderr


def _stage_flags(unit: Unit, stage: Stage, scratch: str) -> list[str]:
    if unit.language != RUST:
        return [*stage.clang_flags(), "-emit-llvm", "-o", os.path.join(scratch, "unused.bc")]
    return [*_rust_flags(stage), "--emit=llvm-bc", "--out-dir", scratch]


def _rust_flags(stage: Stage) -> tuple[str, ...]:
    if stage.rust_flags is None:
        raise ToolError(stage.rust_remedy)
    return stage.rust_flags
