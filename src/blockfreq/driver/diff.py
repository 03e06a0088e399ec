"""From two modules or two profiles, however they are given, to what has changed."""

from __future__ import annotations

import os

from blockfreq.analysis.options import Options
from blockfreq.audit.compare.diff import diff_versions
from blockfreq.audit.compare.versions import Version, check_tolerance
from blockfreq.audit.finding import Findings
from blockfreq.audit.machine.diff import diff_machine_code
from blockfreq.driver.inputs import Inputs, modules_in_memory, sole_module
from blockfreq.ir.machine.module import MachineModule
from blockfreq.ir.module import Module
from blockfreq.profile.measurement import Profile
from blockfreq.support.errors import InputError, InvalidValueError
from blockfreq.support.files import STANDARD_STREAM, StrPath, display_path, read_bytes
from blockfreq.toolchain.sources import Build


def diff_inputs(
    old: Module | Profile | StrPath,
    new: Module | Profile | StrPath,
    ir: Module | StrPath | None,
    profiles: tuple[Profile | None, Profile | None],
    options: Options,
    build: Build,
    tolerance: float,
) -> Findings:
    """Compare two modules, each read with its one of `profiles`, or two profiles of `ir`."""
    check_tolerance(tolerance)
    for profile in profiles:
        if profile is not None:
            profile.require_counts("diff")
    patterns, inference = options.patterns, options.inference
    was, now = _read(old, build, profiles[0]), _read(new, build, profiles[1])
    if isinstance(was, Module) and isinstance(now, Module):
        if ir is not None:
            raise InvalidValueError("--ir is for comparing two profiles, and these are modules")
        versions = Version(was, profiles[0], inference), Version(now, profiles[1], inference)
    elif isinstance(was, Module) or isinstance(now, Module):
        raise InvalidValueError(
            f"one of {was.path} and {now.path} is a profile and the other is IR; give two of a kind"
        )
    elif profiles != (None, None):
        raise InvalidValueError("--profile is for comparing two modules, and these are profiles")
    elif ir is None:
        from blockfreq.audit.compare.diff_counts import diff_counts

        return _with_warnings(diff_counts(was, now, patterns, tolerance), was, now)
    else:
        profiles = was, now
        module = ir if isinstance(ir, Module) else _read_module(ir, build, was)
        versions = Version(module, was, inference), Version(module, now, inference)
    for version in versions:
        version.require_matching_profile()
    is_machine = any(isinstance(version.module, MachineModule) for version in versions)
    compare = diff_machine_code if is_machine else diff_versions
    return _with_warnings(compare(*versions, patterns, tolerance), *profiles)


def _with_warnings(findings: Findings, *profiles: Profile | None) -> Findings:
    given = (profile for profile in dict.fromkeys(profiles) if profile is not None)
    findings.warnings += [warning for profile in given for warning in profile.warnings]
    return findings


def _read(given: object, build: Build, profile: Profile | None) -> Module | Profile:
    """Return the module or the profile in a file, which is told by its content."""
    if isinstance(given, Module | Profile):
        return given
    if not isinstance(given, str | os.PathLike):
        raise TypeError(f"diff takes two modules, two profiles or their paths, not {given!r}")
    name = display_path(given)
    is_stream = given == STANDARD_STREAM or not (os.path.isfile(given) or os.path.isdir(given))
    content = read_bytes(given) if is_stream else None  # a pipe can be read only once
    try:
        if content is None:
            return _read_module(given, build, profile)
        return sole_module(modules_in_memory(content, name, build.machine), name)
    except InputError:
        from blockfreq.driver.profiles.load import profile_in_memory
        from blockfreq.profile.load import is_profile, merge_profiles

        if content is None and os.path.isfile(given):
            content = read_bytes(given)
        if content is None or not is_profile(content):
            raise
    profile = merge_profiles([profile_in_memory(content, name)])
    profile.require_counts("diff")
    return profile


def _read_module(path: StrPath, build: Build, profile: Profile | None) -> Module:
    return sole_module(Inputs([path], build, profile), display_path(path))
