"""Running clang's preprocessor on a unit, to learn which lines and macros it compiled."""

from __future__ import annotations

from collections.abc import Sequence

from blockfreq.toolchain.arguments import clang_options
from blockfreq.toolchain.flags import kept_by_clang, without_precompiled_headers
from blockfreq.toolchain.process import run_tool


def preprocess(command: Sequence[str], directory: str | None) -> str:
    """Return the output of `-E -dD` for a command that compiles one source. It writes no file."""
    compiler, *words = command
    options = without_precompiled_headers(kept_by_clang(clang_options(words)), directory or ".", {})
    kept = [word for option in options for word in option if option != ("-P",)]
    ours = ["-E", "-dD", "-w", "-Qunused-arguments", "-fprofile-generate"]
    result = run_tool([compiler, *kept, *ours], doing="to preprocess it", directory=directory)
    return result.stdout.decode(errors="surrogateescape")
