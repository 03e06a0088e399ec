"""Gathering what a workload's processes counted. runtime.c describes their files."""

from __future__ import annotations

import fcntl
import time
from collections.abc import Iterator
from pathlib import Path

from blockfreq.profile.instrumented.profile import InstrumentedProfile
from blockfreq.profile.instrumented.raw import MAGICS, read_raw
from blockfreq.support.errors import InputError

_STRAGGLER_SECONDS = 2  # for a server that the workload's script has just told to stop
_POLL_SECONDS = 0.02


def programs_that_ran(session: Path) -> list[str]:
    """Return their ids."""
    return sorted(path.stem for path in session.glob("counts/*.ran"))


def await_stragglers(session: Path) -> list[str]:
    """Wait a little for processes that outlive the workload. Return the programs that still run."""
    deadline = time.monotonic() + _STRAGGLER_SECONDS
    running = programs_that_ran(session)
    while running := [each for each in running if is_locked(session / "counts" / f"{each}.ran")]:
        if time.monotonic() > deadline:
            break
        time.sleep(_POLL_SECONDS)
    return running


def is_locked(path: Path) -> bool:
    """Tell whether some process holds a lock on a file. A killed process holds none."""
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def read_counts(session: Path, program: str) -> InstrumentedProfile | None:
    """Return the sum of one program's files, or None if it left no counters."""
    total = None
    for profile in _profiles(session / "counts", program):
        total = profile if total is None else InstrumentedProfile.merged([total, profile])
    return total


def _profiles(folder: Path, program: str) -> Iterator[InstrumentedProfile]:
    for path in sorted(folder.glob(f"{program}.*-*")):
        has_values = ".values-" in path.name
        data = path.read_bytes()
        try:
            if data[:8] in MAGICS:
                yield InstrumentedProfile(str(path), *read_raw(data, str(path), has_values))
        except InputError:
            if not has_values:  # a process that is killed as it exits loses only its values
                raise
