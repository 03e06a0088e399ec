"""The options that every command shares."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile

SOLVERS = ("llvm", "exact", "llvm2014")
INFERENCES = ("profi", "classic", "llvm2015")


class Options(NamedTuple):
    """Which functions to analyse, and how."""

    patterns: tuple[str, ...] = ()  # names or globs; none means all functions
    profile: Profile | None = None
    solver: str = SOLVERS[0]
    inference: str = INFERENCES[0]
