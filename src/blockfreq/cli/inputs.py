"""From a command's arguments to the inputs that it hands to the API."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from blockfreq.cli.console import Console, warn
from blockfreq.cli.options import job_count
from blockfreq.driver.inputs import Inputs
from blockfreq.driver.workers import Workers
from blockfreq.profile.stage import COUNTERS, HINT_COUNTERS
from blockfreq.support.errors import InputError, InvalidValueError
from blockfreq.support.files import STANDARD_STREAM, read_bytes
from blockfreq.toolchain.sources import Build, as_words, is_source

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile

_PROFILE_SUFFIXES = (".profraw", ".profdata", ".proftext", ".prof", ".afdo", ".data")


def read_inputs(
    arguments: Namespace, console: Console | None = None, edits_ir: bool = False
) -> Inputs:
    """Return the files, with their profile, their workers, and a console to report to."""
    if not arguments.files:
        return read_captured(arguments, console)
    if arguments.build is not None or arguments.workload:
        raise InvalidValueError("--build and --workload are for a captured build; name no file")
    profile = read_profile(arguments, edits_ir)
    build = _build(arguments)
    workers = Workers(arguments.jobs or 1, arguments.scheduler)
    return Inputs(arguments.files, build, profile, workers, console or Console())


def read_captured(arguments: Namespace, console: Console | None = None) -> Inputs:
    """Return the captured build, which knows its own flags and runs."""
    from blockfreq.api.captured import load_build

    if compiler_flags(arguments) or arguments.compiler:
        raise InvalidValueError("flags and --compiler are for sources, and no file is named")
    if vars(arguments).get("machine"):
        raise InvalidValueError("a captured build holds IR; name a program for --machine")
    profile = read_profile(arguments)
    inputs = load_build(arguments.build, workloads=arguments.workload, profile=profile)
    assert isinstance(inputs, Inputs)
    given = vars(arguments)
    inputs.workers = Workers(given.get("jobs", 1) or job_count("auto"), given.get("scheduler"))
    inputs.listener = console or Console()
    return inputs


def read_profile(arguments: Namespace, edits_ir: bool = False) -> Profile | None:
    """Return the sum of each `--profile`, once all the paths have been found to make sense."""
    check_paths(arguments, edits_ir)
    if arguments.run_args is not None:
        return run_sources(vars(arguments).get("files", []), arguments)
    if arguments.profile:
        return load_named_profiles(arguments.profile, arguments)
    if arguments.salvage or arguments.program:
        raise InvalidValueError("--salvage and --program say how to read a --profile; give one")
    return None


def load_named_profiles(paths: Sequence[str], arguments: Namespace) -> Profile:
    """Return the sum of some profiles. A program among the files counts as a `--program`.

    Programs alone have no IR for counts to go on, so perf's samples are then read as time.
    """
    from blockfreq.api.load import load_profile
    from blockfreq.toolchain.binaries import is_program

    files = vars(arguments).get("files", [])
    programs = [file for file in files if is_program(file)]
    return load_profile(
        *paths,
        programs=[*arguments.program, *programs],
        as_time=bool(files) and programs == files,
        salvage=arguments.salvage,
    )


def run_sources(sources: Sequence[str], arguments: Namespace) -> Profile:
    """Return the profile that `--run` asks for."""
    from blockfreq.toolchain.record import profile_of_run

    if arguments.profile:
        raise InvalidValueError("give either --run or --profile")
    stage = HINT_COUNTERS if vars(arguments).get("counts_hints") else COUNTERS
    build = _build(arguments)._replace(stage=stage)
    profile, warning = profile_of_run(sources, build, as_words(arguments.run_args))
    warn([warning] if warning else [])
    return profile


def _build(arguments: Namespace) -> Build:
    machine = vars(arguments).get("machine", False)
    return Build(compiler_flags(arguments), arguments.compiler, machine=machine)


def compiler_flags(arguments: Namespace) -> tuple[str, ...]:
    """Return those of each `--flags`, and the words after `--`."""
    return (*split_flags(arguments.flags), *arguments.passed_on)


def split_flags(given: Sequence[str]) -> list[str]:
    return [word for words in given for word in as_words(words)]


def check_paths(arguments: Namespace, edits_ir: bool = False) -> None:
    """A slip in `-o` must not cost the user a source, or the profile of a long run."""
    given = vars(arguments)
    files = given.get("files", [])
    others = [given[name] for name in ("old", "new", "ir", "new_profile") if given.get(name)]
    others += arguments.profile
    if [*files, *others].count(STANDARD_STREAM) > 1:
        raise InvalidValueError("standard input (-) can be read only once; name a file")
    _refuse_profiles(files)
    output = given.get("output") or STANDARD_STREAM
    if output == STANDARD_STREAM or not os.path.isfile(output):
        return
    for path in [*(filter(is_source, files) if edits_ir else files), *others]:
        if os.path.exists(path) and os.path.samefile(path, output):
            raise InputError(output, "is an input, which the output would destroy; change -o")


def _refuse_profiles(files: Sequence[str]) -> None:
    """After `-p *.profraw`, all but the first of them stand among the inputs."""
    for path in files:
        if path.endswith(_PROFILE_SUFFIXES) and os.path.isfile(path):
            from blockfreq.profile.load import is_profile

            if is_profile(read_bytes(path)):
                raise InputError(path, "is a profile, and not IR; put --profile before each one")
