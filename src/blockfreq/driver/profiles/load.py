"""From the paths after `--profile` to one profile, whatever their kind."""

from __future__ import annotations

import os
from collections.abc import Sequence

from blockfreq.profile.load import add_up, parse_profile, profile_files
from blockfreq.profile.measurement import Profile
from blockfreq.profile.perf.header import HEAD_SIZE, is_perf, is_perf_data
from blockfreq.support.files import StrPath, display_path, open_input, scratch_folder


def load_profiles(
    paths: Sequence[StrPath], programs: Sequence[str] = (), as_time: bool = False
) -> Profile:
    """Return the sum of the profiles in some files, and in directories of `.profraw` files.

    The other arguments are for perf's recordings: see `load_profile`.
    """
    files = (file for path in paths for file in profile_files(path))
    return add_up(_load(file, programs, as_time) for file in files)


def _load(path: StrPath, programs: Sequence[str], as_time: bool) -> Profile | tuple[bytes, str]:
    """Return a recording of perf's, or the content and the name of any other file."""
    with open_input(path) as file:
        head = file.read(HEAD_SIZE)
        if not (is_perf_data(head) and os.path.isfile(path)):
            content = head + file.read(), display_path(path)
            return profile_in_memory(*content, programs, as_time) if is_perf(head) else content

    from blockfreq.driver.profiles.perf import read_perf_data

    return read_perf_data(os.fspath(path), os.fspath(path), programs, as_time)


def profile_in_memory(
    content: bytes, name: str, programs: Sequence[str] = (), as_time: bool = False
) -> Profile:
    """Return the profile, given what a file would hold."""
    head = content[:HEAD_SIZE]
    if not is_perf(head):
        return parse_profile(content, name)

    from blockfreq.driver.profiles.perf import read_perf_data, read_perf_script

    if not is_perf_data(head):
        return read_perf_script(content, name, programs)
    with scratch_folder() as scratch:
        (scratch / "perf.data").write_bytes(content)
        return read_perf_data(str(scratch / "perf.data"), name, programs, as_time)
