"""The points in a compiler's pipeline at which the IR fits a profile."""

from __future__ import annotations

import os
from typing import NamedTuple


class Stage(NamedTuple):
    """How to make a compiler reach one such point."""

    passes: tuple[str, ...]  # the IR is wanted before whichever of them the compiler has
    flags: tuple[str, ...]  # for clang, with `{profile}` in place of the path below
    rust_flags: tuple[str, ...] | None = None  # None if rustc has no such stage
    profile: str | None = None  # a file that the compiler must be given on the way
    counts_hints: bool = False  # each hint gets counters where it is written, before any pass

    def clang_flags(self) -> list[str]:
        return [flag.format(profile=self.profile) for flag in self.flags]


# Where counters are placed: after early clean-up and a first round of inlining.
COUNTERS = Stage(
    ("pgo-instr-gen", "ctx-instr-gen"), ("-fprofile-generate",), ("-Cprofile-generate",)
)
HINT_COUNTERS = COUNTERS._replace(counts_hints=True)
# Where samples are read. clang runs that pass only if it has a profile, so it gets an empty one.
SAMPLES = Stage(
    ("sample-profile",),
    ("-fprofile-sample-use={profile}",),
    profile=os.path.join(os.path.dirname(os.path.abspath(__file__)), "no_samples.prof"),
)
