"""`diff`: what runs more or less often per entry than it did."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from blockfreq.api.arguments import checked_options
from blockfreq.audit.compare.changes import DEFAULT_TOLERANCE
from blockfreq.audit.finding import Findings
from blockfreq.audit.gate.accept import finish_audit
from blockfreq.driver.diff import diff_inputs
from blockfreq.ir.module import Module
from blockfreq.support.files import StrPath
from blockfreq.toolchain.sources import Build, as_words

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile


def diff(
    old: Module | Profile | StrPath,
    new: Module | Profile | StrPath,
    *,
    ir: Module | StrPath | None = None,
    profile: Profile | tuple[Profile, Profile] | None = None,
    inference: str = "profi",
    functions: str | Sequence[str] = (),
    tolerance: float = DEFAULT_TOLERANCE,
    flags: str | Sequence[str] = (),
    compiler: str | None = None,
    machine: bool = False,
) -> Findings:
    """Return what runs more or less often per entry in `new` than in `old`, costliest first.

    They are two modules or two profiles, or the paths of either. Modules are read with `profile`,
    or with a pair of one for each. Profiles are applied to `ir`, and without it only their raw
    counts are compared. `functions` are names or globs. A change of less than the share
    `tolerance` is no finding. Sources are compiled with `flags`, and `machine` is as for `load`.
    """
    profiles = profile if isinstance(profile, tuple) else (profile, profile)
    options = checked_options(functions, profiles[0], "exact", inference)
    build = Build(as_words(flags), compiler, machine=machine)
    return finish_audit(diff_inputs(old, new, ir, profiles, options, build, tolerance), "diff")
