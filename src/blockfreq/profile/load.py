"""Loading profiles of either kind, told apart by their content."""

from __future__ import annotations

import codecs
import os
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import TYPE_CHECKING

from blockfreq.profile.instrumented import indexed, raw, text
from blockfreq.profile.instrumented.profile import InstrumentedProfile, read_instrumented_profile
from blockfreq.profile.measurement import Profile
from blockfreq.support.errors import InputError
from blockfreq.support.files import STANDARD_STREAM, StrPath, display_path, read_bytes

if TYPE_CHECKING:
    from blockfreq.profile.sample.profile import SampleProfile

_NO_DATA = (
    "A program writes its profile as it exits, so a crash, a kill or `_exit` leaves none. "
    "Run it again to its end"
)


def read_profiles(paths: Sequence[StrPath]) -> Profile:
    """Return the sum of the profiles in some files, and in directories of `.profraw` files."""
    files = (file for path in paths for file in _files(path))
    return parse_profiles((read_bytes(file), display_path(file)) for file in files)


def parse_profiles(files: Iterable[tuple[bytes, str]]) -> Profile:
    """Return the sum of the profiles in some files, given the content and the name of each."""
    profiles = [_parse(data, name) for data, name in files]
    counted = [profile for profile in profiles if isinstance(profile, InstrumentedProfile)]
    sampled = [profile for profile in profiles if not isinstance(profile, InstrumentedProfile)]
    if counted and sampled:
        raise InputError(
            sampled[0].path,
            f"holds samples, which cannot be added to the exact counts of {counted[0].path}",
        )
    if sampled:
        return reduce(lambda total, profile: total.merge(profile), sampled)
    if all(profile.is_empty() for profile in counted):
        raise InputError(counted[0].path, "the profile is empty: it holds no functions")
    return counted[0] if len(counted) == 1 else InstrumentedProfile.merged(counted)


def is_profile(data: bytes) -> bool:
    """Tell whether a file is meant to be a profile, even one that cannot be read."""
    from blockfreq.profile.sample.reader import is_sample_profile

    is_binary = data.startswith(indexed.MAGIC) or data[:8] in raw.MAGICS
    return is_binary or text.is_text_profile(data) or is_sample_profile(data)


def _files(path: StrPath) -> list[StrPath]:
    if path == STANDARD_STREAM or not os.path.isdir(path):
        return [path]
    from glob import glob

    names = sorted(glob("*.profraw", root_dir=path))
    if not names:
        raise InputError(os.fspath(path), "is a directory without .profraw files; name a profile")
    return [os.path.join(path, name) for name in names]


def _parse(data: bytes, name: str) -> InstrumentedProfile | SampleProfile:
    if not data:
        raise InputError(name, f"the profile is empty. {_NO_DATA}")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(name, "is saved as UTF-16, but text profiles are UTF-8; save it as that")
    profile = read_instrumented_profile(data, name)
    if profile is not None:
        return profile

    from blockfreq.profile.sample.reader import is_sample_profile, read_sample_profile

    if is_sample_profile(data):
        return read_sample_profile(data, name)
    raise InputError(
        name,
        "this is not a profile, or it is cut off. Expected LLVM's .profraw, .profdata or "
        ".proftext, or a sample profile",
    )
