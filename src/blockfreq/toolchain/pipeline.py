"""The pipeline for opt that does what a compiler's flags ask for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

_LEVEL = re.compile(r"-O(\w*)|(?:-C)?opt-level=(\w)")
_LEVEL_NAMES = {"": "1", "g": "1", "fast": "3", "4": "3"}
# By the clang flag that turns a transformation off; the same flag without `no-` turns it on again.
_SWITCHES = {
    "-fno-unroll-loops": ("-disable-loop-unrolling",),
    "-fno-vectorize": ("-force-vector-width=1", "-force-vector-interleave=1"),
    "-fno-slp-vectorize": ("-slp-threshold=1000000",),
}
# These give `default<On>` the passes of -fprofile-use, for IR that has its counts already. Without
# them, TailCallElim leaves entry counts as they were. The file is never opened.
PROFILE_USE_FLAGS = (
    "-pgo-kind=pgo-instr-use-pipeline",
    "-profile-file=loaded",
    "-disable-preinline",
    "-opt-disable=pgo-instr-use",
)


class Pipeline(NamedTuple):
    passes: str
    flags: tuple[str, ...] = ()  # for opt
    goes_on_at_link: bool = False  # the build optimises again when it links


def pipeline_of(command: Sequence[str]) -> Pipeline:
    """Return the pipeline of a clang or rustc command. The last of two rival flags wins."""
    level = "0"
    for found in filter(None, map(_LEVEL.fullmatch, command)):
        level = found[1] or found[2] or ("3" if "rustc" in command[0] else "")
    flags = [value for word, value in pairwise(command) if word == "-mllvm"]
    for off, options in _SWITCHES.items():
        given = [word for word in command if word in (off, off.replace("no-", "", 1))]
        flags += options if given[-1:] == [off] else ()
    lto = [word for word in command if word.startswith(("-flto", "-fno-lto"))]
    passes = f"default<O{_LEVEL_NAMES.get(level, level)}>"
    return Pipeline(passes, tuple(flags), bool(lto) and lto[-1] != "-fno-lto")
