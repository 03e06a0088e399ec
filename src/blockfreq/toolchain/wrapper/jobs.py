"""Reading the jobs that the wrapper leaves in a session's folder."""

from __future__ import annotations

import marshal
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from blockfreq.toolchain.wrapper.session import DONE, FAILED, PENDING


class JobRecord(NamedTuple):
    """One call of a compiler. Paths are as the command spells them, so relative to `directory`."""

    folder: Path  # which holds its dumps
    state: str
    directory: str
    command: list[str]  # without our flags
    outputs: list[str]
    source: str | None = None  # if it compiled a unit
    is_optimized: bool = True
    is_rust: bool = False
    is_cargo: bool = False
    is_link: bool = False  # whether the first output is a program or a shared library
    is_generator: bool = False  # whether that is a build script or a proc macro
    inputs: Sequence[str] = ()  # the objects, libraries and crates that it names
    units: Sequence[str] = ()  # the ids that were found in a linked file

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def is_unfinished(self) -> bool:
        return self.state == PENDING

    def path(self, spelled: str) -> str:
        return os.path.normpath(os.path.join(self.directory, spelled))


def read_jobs(session: Path) -> Iterator[JobRecord]:
    """Yield a session's jobs in the order of their start, so a link follows its units."""
    for folder in sorted(session.glob("jobs/*")):
        state = next((name for name in (DONE, FAILED, PENDING) if (folder / name).exists()), None)
        if state is not None:
            yield JobRecord(folder, state, **marshal.loads((folder / state).read_bytes()))
