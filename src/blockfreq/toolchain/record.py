"""Recording a profile: build with counters, run, add up what each process wrote, and save."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from blockfreq.ir.load import read_part
from blockfreq.profile.instrumented.profile import InstrumentedProfile
from blockfreq.profile.load import read_profiles
from blockfreq.profile.measurement import Profile
from blockfreq.support.errors import InputError, InvalidValueError, ToolError
from blockfreq.support.files import STANDARD_STREAM, scratch_folder
from blockfreq.toolchain.binaries import is_program
from blockfreq.toolchain.process import describe_exit, run_workload
from blockfreq.toolchain.program import build_program, dumped_parts
from blockfreq.toolchain.sources import Build, is_source
from blockfreq.toolchain.units import list_units

_STANDARD_ERROR = 2


class Workload(NamedTuple):
    arguments: Sequence[str] = ()
    input: bytes | None = None  # None hands on our own standard input
    stdout: int | None = None  # a descriptor; None hands on our own


class Recording(NamedTuple):
    profile: InstrumentedProfile
    warning: str | None  # if the program said that it failed


def record_profile(
    sources: Sequence[str],
    build: Build,
    workload: Workload,
    output: str | None,
    force: bool,
    notes_placements: bool = True,
) -> Recording:
    """Build, run and save. A run that fails never replaces a profile, unless by `force`.

    A profile that may outlive this version of the sources `notes_placements` of its counters.
    """
    _check_paths(sources, output)
    units = list_units(sources)
    with scratch_folder() as scratch:
        (dumps := scratch / "ir").mkdir()
        program = build_program(units, build, scratch, dumps if notes_placements else None)
        status = _run(program, workload, scratch)
        ending = f"the program {describe_exit(status)}"
        untouched = "" if output is None else f", so {output} was not written"
        if status < 0:
            raise ToolError(f"{ending}. A profile needs a normal exit{untouched}")
        raw_files = sorted(path for path in scratch.glob("*.profraw") if path.stat().st_size)
        if not raw_files:
            raise ToolError(
                f"{ending} and left no counts, as after `exec` or a raw exit call{untouched}"
            )
        profile = read_profiles(raw_files)
        assert isinstance(profile, InstrumentedProfile)
        profile.note_placements(each for part in dumped_parts(dumps) for each in read_part(part))
    profile.path = output or "the recorded profile"
    profile.stage = build.stage
    if output is not None:
        if status and not force and os.path.isfile(output):
            raise ToolError(
                f"{ending}, so {output} was left as it was. If that status is normal for this "
                "program, add --force"
            )
        profile.save(output)
    return Recording(profile, f"{ending}; the profile is of that run" if status else None)


def profile_of_run(
    sources: Sequence[str], build: Build, arguments: Sequence[str]
) -> tuple[Profile, str | None]:
    """Record for a job whose own report goes to standard output, as `--run` asks.

    Return the profile and any warning. Machine code is counted by callgrind.
    """
    if not sources:
        raise InvalidValueError(
            "--run needs the program's sources; for a captured build, use `blockfreq run`"
        )
    if build.machine or all(map(is_program, sources)):
        from blockfreq.toolchain.mapped import count_run

        return count_run(sources, build, arguments)
    for source in sources:
        if not is_source(source):
            raise InputError(source, "is no source, so --run cannot build it; give --profile")
    workload = Workload(arguments, stdout=_STANDARD_ERROR)
    return record_profile(sources, build, workload, None, force=False, notes_placements=False)


def _check_paths(sources: Sequence[str], output: str | None) -> None:
    """Refuse now what would otherwise fail only after a long run."""
    if not sources:
        raise InvalidValueError("there is no source to record")
    for source in sources:
        if not is_source(source):
            raise InputError(
                source,
                "`record` takes C, C++ or Rust sources, or a compile_commands.json. Give objects "
                "and libraries with --flags, and the program's own arguments after `--`",
            )
    if output is None:
        return
    if output == STANDARD_STREAM:
        raise InvalidValueError("standard output is the program's own; name a file for the profile")
    if is_source(output):
        raise InputError(output, "is named like a source; call the profile NAME.profdata")
    if os.path.isdir(output):
        raise InputError(output, "cannot be written: it is a folder")
    folder = os.path.dirname(os.path.realpath(output))
    if not os.path.exists(output) and not os.access(folder, os.W_OK):
        raise InputError(output, "cannot be written: its folder is missing or read-only")


def _run(program: Path, workload: Workload, scratch: Path) -> int:
    # With %m, all of the program's processes add their counts to one file, under a lock.
    return run_workload(
        [program, *workload.arguments],
        input=workload.input,
        environment={"LLVM_PROFILE_FILE": str(scratch / "%m.profraw")},
        stdout=workload.stdout,
    )
