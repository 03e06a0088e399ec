"""Loading profiles of every kind, told apart by their content."""

from __future__ import annotations

import codecs
import os
from collections.abc import Iterable, Sequence

from blockfreq.profile.callgrind.reader import is_callgrind, read_callgrind
from blockfreq.profile.instrumented import indexed, raw, text
from blockfreq.profile.instrumented.profile import InstrumentedProfile, read_instrumented_profile
from blockfreq.profile.measurement import Profile
from blockfreq.profile.perf.header import HEAD_SIZE, is_perf
from blockfreq.support.errors import InputError
from blockfreq.support.files import STANDARD_STREAM, StrPath, display_path, read_bytes

_NO_DATA = (
    "A program writes its profile as it exits, so a crash, a kill or `_exit` leaves none. "
    "Run it again to its end"
)


def read_profiles(paths: Sequence[StrPath]) -> Profile:
    """Return the sum of the profiles in some files, and in directories of `.profraw` files."""
    files = (file for path in paths for file in profile_files(path))
    return add_up((read_bytes(file), display_path(file)) for file in files)


def add_up(parts: Iterable[Profile | tuple[bytes, str]]) -> Profile:
    """Return the sum of profiles of one kind. A part may be the content and the name of a file.

    Raw files are added as they come, so that memory does not grow with their number.
    """
    profiles: list[Profile] = []
    raw_sum, raw_place = raw.RawSum(), 0
    for part in parts:
        if isinstance(part, tuple) and part[0][:8] in raw.MAGICS:
            raw_place = raw_place if raw_sum.file_count else len(profiles)
            raw_sum.add(*part)
        else:
            profiles.append(parse_profile(*part) if isinstance(part, tuple) else part)
    count = len(profiles) + raw_sum.file_count
    if raw_sum.file_count:
        counted = InstrumentedProfile(raw_sum.first_path, raw_sum.variant, raw_sum.finish())
        profiles.insert(raw_place, counted)
    total = merge_profiles(profiles)
    if count > 1 and raw_sum.file_count:
        total.path = f"{profiles[0].path} and {count - 1} more"
    return total


def merge_profiles(profiles: Sequence[Profile]) -> Profile:
    """Return the sum of some profiles, which must be of one kind."""
    first, *others = profiles
    for other in others:
        if other.description != first.description:
            raise InputError(
                other.path,
                f"holds {other.description}, which cannot be added to the {first.description} of "
                f"{first.path}. Give profiles of one kind",
            )
    total = first.plus(others) if others else first
    if total.is_empty():
        raise InputError(first.path, "the profile is empty: it holds no functions")
    return total


def is_profile(data: bytes) -> bool:
    """Tell whether a file is meant to be a profile, even one that cannot be read."""
    from blockfreq.profile.sample.reader import is_sample_profile

    if is_callgrind(data):
        return True
    is_binary = data.startswith(indexed.MAGIC) or data[:8] in raw.MAGICS
    return (
        is_binary
        or is_perf(data[:HEAD_SIZE])
        or text.is_text_profile(data)
        or is_sample_profile(data)
    )


def profile_files(path: StrPath) -> list[StrPath]:
    """Return the `.profraw` files in a directory, or else the path itself."""
    if path == STANDARD_STREAM or not os.path.isdir(path):
        return [path]
    from glob import glob

    names = sorted(glob("*.profraw", root_dir=path))
    if not names:
        raise InputError(os.fspath(path), "is a directory without .profraw files; name a profile")
    return [os.path.join(path, name) for name in names]


def parse_profile(data: bytes, name: str) -> Profile:
    """Return the profile in a file that needs no tool to be read."""
    if not data:
        raise InputError(name, f"the profile is empty. {_NO_DATA}")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(name, "is saved as UTF-16, but text profiles are UTF-8; save it as that")
    if is_callgrind(data):
        from blockfreq.profile.callgrind.profile import CallgrindProfile

        return CallgrindProfile(read_callgrind(data, name), name)
    profile = read_instrumented_profile(data, name)
    if profile is not None:
        return profile

    from blockfreq.profile.sample.reader import is_sample_profile, read_sample_profile

    if is_sample_profile(data):
        return read_sample_profile(data, name)
    raise InputError(
        name,
        "this is not a profile, or it is cut off. Expected LLVM's .profraw, .profdata or "
        ".proftext, a sample profile, a perf.data, or the output of `perf script` or callgrind",
    )
