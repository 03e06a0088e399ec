"""From a command's arguments to the inputs that it hands to the API."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from blockfreq.cli.console import Console
from blockfreq.driver.inputs import Inputs
from blockfreq.driver.workers import Workers
from blockfreq.support.errors import InputError, InvalidValueError
from blockfreq.support.files import STANDARD_STREAM, read_bytes
from blockfreq.toolchain.sources import Build, as_words, is_source

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile

_PROFILE_SUFFIXES = (".profraw", ".profdata", ".proftext", ".prof", ".afdo")


def read_inputs(
    arguments: Namespace, console: Console | None = None, edits_ir: bool = False
) -> Inputs:
    """Return the files, with their profile, their workers, and a console to report to."""
    profile = read_profile(arguments, edits_ir)
    build = Build(compiler_flags(arguments), arguments.compiler)
    workers = Workers(arguments.jobs, arguments.scheduler)
    return Inputs(arguments.files, build, profile, workers, console or Console())


def read_profile(arguments: Namespace, edits_ir: bool = False) -> Profile | None:
    """Return the sum of each `--profile`, once all the paths have been found to make sense."""
    _check_paths(arguments, edits_ir)
    if not arguments.profile:
        return None
    from blockfreq.api.load import load_profile

    return load_profile(*arguments.profile)


def compiler_flags(arguments: Namespace) -> tuple[str, ...]:
    """Return those of each `--flags`, and the words after `--`."""
    return (*split_flags(arguments.flags), *arguments.passed_on)


def split_flags(given: Sequence[str]) -> list[str]:
    return [word for words in given for word in as_words(words)]


def _check_paths(arguments: Namespace, edits_ir: bool) -> None:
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
