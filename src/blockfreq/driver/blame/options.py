"""What a user can ask of `blame`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, NamedTuple

from blockfreq.audit.compare.changes import DEFAULT_TOLERANCE

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile

DEFAULT_TIMEOUT: Final = 120.0
DEFAULT_TIME_LIMIT: Final = 240.0


class BlameOptions(NamedTuple):
    """What to judge, and how."""

    passes: str | None = None  # None for the build's own, or if the inputs are dumps
    opt: str | None = None
    opt_flags: tuple[str, ...] = ()
    profile: Profile | None = None
    inference: str = "profi"
    patterns: tuple[str, ...] = ()
    tolerance: float = DEFAULT_TOLERANCE
    reproducers: str | None = None  # a directory
    timeout: float = DEFAULT_TIMEOUT  # for one run of the workloads or of a lit test, in seconds
    time_limit: float = DEFAULT_TIME_LIMIT  # after which measuring settles for what it has
    machine: bool = False  # go on through llc
    llc_flags: tuple[str, ...] = ()
