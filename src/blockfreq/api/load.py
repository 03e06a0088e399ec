"""`load`, `load_all` and `load_profile`: from files to modules and profiles."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from blockfreq.api.arguments import (
    check_profile,
)
from blockfreq.driver.inputs import Inputs, modules_in_memory, sole_module
from blockfreq.driver.workers import Workers
from blockfreq.ir.module import Module
from blockfreq.profile.stage import COUNTERS, HINT_COUNTERS, SAMPLES
from blockfreq.support.errors import InvalidValueError
from blockfreq.support.files import StrPath, display_path
from blockfreq.toolchain.sources import Build, as_words

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from blockfreq.profile.measurement import Profile


@runtime_checkable
class LlvmliteModule(Protocol):
    """What `llvmlite.ir.Module` and `llvmlite.binding.ModuleRef` share. Both print as IR."""

    name: str
    triple: str
    data_layout: str


def load(
    source: StrPath | bytes | bytearray | memoryview | LlvmliteModule,
    *,
    flags: str | Sequence[str] = (),
    compiler: str | None = None,
    for_samples: bool = False,
    profile: Profile | None = None,
    machine: bool = False,
) -> Module:
    """Index the module in textual IR, bitcode, an object or an archive. `-` is standard input.

    `source` is a path, or the IR itself: bytes, a module of llvmlite's, or a string that has
    several lines or starts with `define`.

    A body is read when it is first analysed, so that is when a fault inside it is reported.

    A C, C++ or Rust source is compiled with `flags`, as far as the pass that `profile` belongs
    to. Without one, that is where counters are placed, or with `for_samples` that of samples.

    MIR, llc's dumps and programs with a block address map are machine code. With `machine`, a
    source is compiled that far, and a file that also has bitcode gives its map.
    """
    if isinstance(source, os.PathLike) or (isinstance(source, str) and not _is_ir_text(source)):
        modules = load_all(
            source,
            flags=flags,
            compiler=compiler,
            for_samples=for_samples,
            profile=profile,
            machine=machine,
        )
        return sole_module(modules, display_path(source))
    name, content = _in_memory(source)
    return sole_module(modules_in_memory(content, name, machine), name)


def _is_ir_text(text: str) -> bool:
    return "\n" in text or text.lstrip().startswith("define ")


def _in_memory(source: object) -> tuple[str, bytes]:
    """Return a name for messages, and the content."""
    if isinstance(source, bytes | bytearray | memoryview):
        return "<bytes>", bytes(source)
    if isinstance(source, str):
        return "<string>", source.encode("utf-8", "surrogateescape")
    if isinstance(source, LlvmliteModule):
        return f"<llvmlite {source.name}>" if source.name else "<llvmlite>", str(source).encode()
    raise TypeError(f"load takes a path, IR as text or bytes, or an llvmlite module: {source!r}")


def load_all(
    *paths: StrPath,
    flags: str | Sequence[str] = (),
    compiler: str | None = None,
    for_samples: bool = False,
    profile: Profile | None = None,
    executor: Executor | None = None,
    run: str | Sequence[StrPath] | None = None,
    hints: bool = False,
    machine: bool = False,
) -> Iterator[Module]:
    """Yield each module in these files, directories, archives and objects, one at a time.

    A file without IR is skipped inside a directory or an archive, and is an error otherwise.
    Sources and a `compile_commands.json` are compiled, as by `load`. A function that is given the
    result, such as `check` or `hot`, uses this `profile` by default, and works on the `executor`.
    With `run`, the sources are built and run with those arguments, and that is the profile. With
    `hints` too, that build counts each hint where it is written. A linked program, or with
    `machine` the program that the sources make, is run under callgrind instead.
    """
    if profile is not None:
        check_profile(profile)
    build = Build(as_words(flags), compiler, SAMPLES if for_samples else COUNTERS, machine=machine)
    if run is not None:
        import warnings

        from blockfreq.toolchain.record import profile_of_run

        if profile is not None or for_samples:
            raise InvalidValueError("give either run or a profile")
        build = build._replace(stage=HINT_COUNTERS if hints else COUNTERS)
        profile, warning = profile_of_run([os.fspath(p) for p in paths], build, as_words(run))
        if warning is not None:
            warnings.warn(warning, stacklevel=2)
    elif hints:
        raise InvalidValueError("hints=True counts the hints of a run; give `run` too")
    return Inputs(paths, build, profile, Workers(executor=executor))


def load_profile(
    *paths: StrPath,
    programs: StrPath | Sequence[StrPath] = (),
    as_time: bool = False,
    salvage: bool | None = None,
) -> Profile:
    """Read counters, samples, or the output of perf or callgrind. Those of a kind add up.

    A directory stands for the `.profraw` files in it, as `-fprofile-generate=DIR` leaves them.
    `programs` are the binaries that perf sampled, if they are no longer where they ran.
    With `as_time`, the branch stacks of a `perf.data` are ignored, and its samples measure time.
    `salvage` fits stale samples to changed code. As in LLVM, only pseudo-probes do so by default.
    """
    from blockfreq.driver.profiles.load import load_profiles

    if not paths:
        raise InvalidValueError("load_profile needs the path of a profile")
    named = [programs] if isinstance(programs, str | os.PathLike) else programs
    profile = load_profiles(paths, [os.fspath(program) for program in named], as_time)
    if salvage is not None:
        profile.set_salvage(salvage)
    return profile
