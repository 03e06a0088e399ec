"""Compiling sources, and catching their IR at the pass that a profile belongs to.

Counters carry no labels. They fit only the IR as it stands when they are placed: after early
clean-up and a first round of inlining, and before all else. No compiler flag emits that stage, so
we run the real instrumented build and have LLVM print the module on its way into the pass. Samples
are read a little earlier, and are caught the same way.

Hints are gone by then, so the front end's own IR is caught too, for `check`.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from blockfreq.ir.containers import Part
from blockfreq.ir.origin import Origin
from blockfreq.support.errors import InputError, ToolError
from blockfreq.toolchain.commands import compile_command, compiler_for, llvm_options
from blockfreq.toolchain.find import llvm_version
from blockfreq.toolchain.process import run_tool
from blockfreq.toolchain.sources import RUST, Build, Unit
from blockfreq.toolchain.units import for_each_unit

# The pass that places counters answers to one name or the other, by release.
_PASSES = "forceattrs,sample-profile,pgo-instr-gen,ctx-instr-gen"
_FIRST_PASS = b"ForceFunctionAttrsPass"
_BANNER = re.compile(rb"^(?:; )?\*\*\* IR Dump Before (\w+) on \[module\] \*\*\*\n", re.MULTILINE)

_DUMPS_TO_FILES_SINCE = 18
_PRINTS_USE_ORDER_SINCE = 22


def capture_ir(units: Sequence[Unit], build: Build) -> Iterator[Sequence[Part | InputError]]:
    """Yield each unit's IR, or what kept it from compiling. A missing compiler raises."""
    for unit in units:
        compiler_for(unit, build)
    return for_each_unit(partial(_capture, build), units)


def _capture(build: Build, unit: Unit) -> Sequence[Part | InputError]:
    try:
        return _split_dumps(unit, _dump(build, unit))
    except InputError as error:
        return [error]
    except ToolError as error:
        return [InputError(unit.full_path, str(error))]


def _dump(build: Build, unit: Unit) -> bytes:
    """Return the modules that the compiler prints, each under its banner."""
    command = compile_command(unit, build)
    version = llvm_version(command[0])
    with TemporaryDirectory(prefix="blockfreq-") as scratch:
        options = [f"-print-before={_PASSES}"]
        if version >= _DUMPS_TO_FILES_SINCE:  # standard error is unbuffered, and so much slower
            options.append(f"-ir-dump-directory={scratch}")
        if version >= _PRINTS_USE_ORDER_SINCE:  # the order of predecessors shows in the guesses
            options.append("-preserve-ll-uselistorder")
        command += [*_stage_flags(unit, build, scratch), *llvm_options(unit, *options)]
        result = run_tool(command, doing="to compile it", directory=unit.directory)
        if version < _DUMPS_TO_FILES_SINCE:
            return result.stderr
        return b"".join(dump.read_bytes() for dump in Path(scratch).glob("*-before.ll"))


def _stage_flags(unit: Unit, build: Build, scratch: str) -> list[str]:
    if unit.language == RUST:
        if build.for_samples:
            raise ToolError(
                "stable rustc has no stage that reads samples; give this file's IR in its place, "
                "from `rustc -g --emit=llvm-ir`"
            )
        return ["-Cprofile-generate", "--emit=llvm-bc", "--out-dir", scratch]
    output = ["-emit-llvm", "-o", os.path.join(scratch, "unused.bc")]
    if not build.for_samples:
        return ["-fprofile-generate", *output]
    no_samples = Path(scratch, "none.prof")
    no_samples.write_text("blockfreq_none:0:0\n")
    return [f"-fprofile-sample-use={no_samples}", *output]


def _split_dumps(unit: Unit, dumps: bytes) -> list[Part]:
    """There is one module, unless rustc was told to cut the crate into several."""
    _, *parts = _BANNER.split(dumps)
    texts = list(zip(parts[::2], parts[1::2], strict=True))
    early = {
        _module_id(text): text
        for name, text in texts
        if name == _FIRST_PASS and b"@llvm.expect." in text
    }
    late = sorted(text for name, text in texts if name != _FIRST_PASS)
    if not late:
        raise ToolError(
            "the compiler never reached its profile pass; leave out any flag that turns off "
            "LLVM's passes, and for a sample profile also -O0"
        )
    source = os.path.abspath(unit.full_path)
    return [
        Part(unit.full_path, text, Origin(source, early.get(_module_id(text)))) for text in late
    ]


def _module_id(text: bytes) -> bytes:
    return text[: text.find(b"\n")]
