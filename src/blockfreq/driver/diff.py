"""From two modules or two profiles, however they are given, to what has changed."""

from __future__ import annotations

import os
from collections.abc import Sequence

from blockfreq.analysis.selection import as_patterns
from blockfreq.audit.compare.changes import DEFAULT_TOLERANCE
from blockfreq.audit.compare.diff import diff_versions
from blockfreq.audit.compare.versions import Version, check_tolerance
from blockfreq.audit.finding import Findings
from blockfreq.driver.inputs import load
from blockfreq.ir.module import Module
from blockfreq.profile.measurement import Profile
from blockfreq.support.errors import InputError, InvalidValueError
from blockfreq.support.files import StrPath, read_bytes
from blockfreq.toolchain.sources import Build


def diff(
    old: Module | Profile | StrPath,
    new: Module | Profile | StrPath,
    *,
    ir: Module | None = None,
    profile: Profile | tuple[Profile, Profile] | None = None,
    inference: str = "profi",
    functions: str | Sequence[str] = (),
    tolerance: float = DEFAULT_TOLERANCE,
) -> Findings:
    """Return what runs more or less often per entry in `new` than in `old`, costliest first.

    They are two modules or two profiles, or the paths of either. Modules are read with `profile`,
    or with a pair of one for each. Profiles are applied to `ir`, and without it only their raw
    counts are compared. `functions` are names or globs. A change of less than the share
    `tolerance` is no finding.
    """
    check_tolerance(tolerance)
    patterns = as_patterns(functions)
    was, now = read_either(old, Build()), read_either(new, Build())
    if isinstance(was, Module) and isinstance(now, Module):
        if ir is not None:
            raise InvalidValueError("--ir is for comparing two profiles, and these are modules")
        profiles = profile if isinstance(profile, tuple) else (profile, profile)
        versions = Version(was, profiles[0], inference), Version(now, profiles[1], inference)
    elif isinstance(was, Module) or isinstance(now, Module):
        raise InvalidValueError(
            f"one of {was.path} and {now.path} is a profile and the other is IR; give two of a kind"
        )
    elif profile is not None:
        raise InvalidValueError("--profile is for comparing two modules, and these are profiles")
    elif ir is None:
        from blockfreq.audit.compare.diff_counts import diff_counts

        return diff_counts(was, now, patterns, tolerance)
    else:
        versions = Version(ir, was, inference), Version(ir, now, inference)
    for version in versions:
        version.require_matching_profile()
    return diff_versions(*versions, patterns, tolerance)


def read_either(given: object, build: Build) -> Module | Profile:
    """Return the module or the profile in a file, which is told by its content."""
    if isinstance(given, Module | Profile):
        return given
    if not isinstance(given, str | os.PathLike):
        raise TypeError(f"diff takes two modules, two profiles or their paths, not {given!r}")
    try:
        return read_module(given, build)
    except InputError:
        from blockfreq.profile.load import is_profile, load_profile

        if not (os.path.isfile(given) and is_profile(read_bytes(given))):
            raise
    return load_profile(given)


def read_module(path: StrPath, build: Build) -> Module:
    return load(path, flags=build.flags, compiler=build.compiler, for_samples=build.for_samples)
