"""`blame`: which pass drops or distorts the profile."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from blockfreq.api.arguments import as_paths, checked_options
from blockfreq.audit.compare.changes import DEFAULT_TOLERANCE
from blockfreq.audit.finding import Findings
from blockfreq.audit.gate.accept import finish_audit
from blockfreq.driver.blame.job import BlameOptions, blame_paths
from blockfreq.support.files import StrPath
from blockfreq.toolchain.sources import Build, as_words

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile


def blame(
    path: StrPath | Sequence[StrPath],
    passes: str | None = None,
    *,
    profile: Profile | None = None,
    inference: str = "profi",
    functions: str | Sequence[str] = (),
    tolerance: float = DEFAULT_TOLERANCE,
    opt: str | None = None,
    opt_flags: str | Sequence[str] = (),
    reproducers: StrPath | None = None,
    flags: str | Sequence[str] = (),
    compiler: str | None = None,
) -> Findings:
    """Return the passes that drop or distort branch weights, costliest first.

    With `passes`, such as "default<O2>", `opt` runs them on the IR or the source at `path`, to
    which `profile` is applied first. Without, `path` is a directory or a log of opt's dumps.
    `functions` are names or globs. A change of less than the share `tolerance` is no finding.
    `reproducers` is a directory to write a small test case into for each finding.
    """
    patterns = checked_options(functions, profile, "exact", inference).patterns
    folder = None if reproducers is None else os.fspath(reproducers)
    options = BlameOptions(
        passes, opt, as_words(opt_flags), profile, inference, patterns, tolerance, folder
    )
    findings = blame_paths(as_paths(path), options, Build(as_words(flags), compiler))
    return finish_audit(findings, "blame")
