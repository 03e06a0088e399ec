"""The points in a compiler's pipeline at which the IR fits a profile."""

from __future__ import annotations

import os
from typing import NamedTuple


class Stage(NamedTuple):
    """How to make a compiler reach one such point."""

    passes: tuple[str, ...]  # the IR before whichever the compiler has; with none, its output
    flags: tuple[str, ...]  # for clang, with `{profile}` in place of the path below
    rust_flags: tuple[str, ...] | None = None  # None if rustc has no such stage
    profile: str | None = None  # a file that the compiler must be given on the way
    counts_hints: bool = False  # each hint gets counters where it is written, before any pass
    rust_remedy: str = ""  # what to do where rustc has no such stage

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
    rust_remedy=(
        "stable rustc has no stage that reads samples; give this file's IR in its place, "
        "from `rustc -g --emit=llvm-ir`"
    ),
)
# Where clang has given counters to statements, and no pass has run.
FRONT_END = Stage(
    (),
    ("-fprofile-instr-generate", "-Xclang", "-disable-llvm-passes"),
    rust_remedy=(
        "Counters from -Cinstrument-coverage belong to rustc's MIR, and cannot be put on LLVM's "
        "branches. Build with -Cprofile-generate, or use `blockfreq build -- cargo build --release`"
    ),
)
# After the last pass, where the IR is nearest to the machine code that was timed.
OPTIMIZED = Stage((), (), ())
