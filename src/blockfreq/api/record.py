"""`record`: from sources to the profile of one run."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence

from blockfreq.profile.instrumented.profile import InstrumentedProfile
from blockfreq.support.files import StrPath
from blockfreq.toolchain.record import Workload, record_profile
from blockfreq.toolchain.sources import Build, as_words


def record(
    *sources: StrPath,
    output: StrPath | None = None,
    args: str | Sequence[StrPath] = (),
    input: bytes | str | None = None,
    flags: str | Sequence[str] = (),
    compiler: str | None = None,
    force: bool = False,
) -> InstrumentedProfile:
    """Build a program with counters, run it with `args`, and return its profile.

    `input` is its standard input, and by default it shares ours. With `output`, the profile is
    also saved in the form that clang and rustc read. A program that is killed raises an error.
    One that exits with a failure status gives a warning, and needs `force` to replace a file.
    """
    workload = Workload(as_words(args), input.encode() if isinstance(input, str) else input)
    profile, warning = record_profile(
        [os.fspath(source) for source in sources],
        Build(as_words(flags), compiler),
        workload,
        None if output is None else os.fspath(output),
        force,
    )
    if warning is not None:
        warnings.warn(warning, stacklevel=2)
    return profile
