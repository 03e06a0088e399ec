"""What `hints --patch` and `--try` return. All of it is plain data, which pickles."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from blockfreq.audit.hints.records import Counts
from blockfreq.audit.patch.diff import Splice, spliced, unified_diff
from blockfreq.ir.debug import Location


class Action(StrEnum):
    ADD = "add"
    REVERSE = "reverse"
    CORRECT = "correct"  # a stated probability
    REMOVE = "remove"


class Edit(NamedTuple):
    """The change to one hint or condition. It adds and removes no line."""

    action: Action
    location: Location
    condition: str
    counts: Counts  # a hit is a true test, or a run that went the way of the hint as it was
    splices: tuple[Splice, ...]

    def __repr__(self) -> str:
        return f"<Edit {self.location}: {self.action}>"


class Skipped(NamedTuple):
    """A hint or a condition that deserves an edit, and gets none."""

    location: Location | None
    reason: str


class Unsafe(Exception):
    """Raised with the reason for which a place cannot be edited."""


class Patch(NamedTuple):
    """The mends and then the new hints, each the best first, and the files that they apply to."""

    edits: list[Edit]
    skipped: list[Skipped]
    left_over: int  # further hints that a higher `top` would consider
    directory: str  # in which `patch -p1` applies the diff
    originals: Mapping[str, bytes]  # by real path
    sources: Mapping[str, Sequence[str]]  # by such a path, those of the units that read it
    workloads: Sequence[str]
    warnings: list[str]

    @property
    def diff(self) -> bytes:
        """The edits as a unified diff, which is empty if there are none."""
        return unified_diff(self.originals, self.contents(self.edits), self.directory)

    def contents(self, edits: Iterable[Edit]) -> dict[str, bytes]:
        """Return, by real path, the files as some of the edits leave them."""
        return spliced(self.originals, (splice for edit in edits for splice in edit.splices))

    def __repr__(self) -> str:
        return "\n  ".join([f"<Patch: {len(self.edits)} edits>", *map(repr, self.edits)])


class Change(NamedTuple):
    """One figure without the patch and with it."""

    before: float
    after: float
    noise: float  # the share of `before` by which the two may differ by chance

    @property
    def share(self) -> float:
        """By how much it rose, as a share of `before`."""
        return self.after / self.before - 1 if self.before else 0.0


class WorkloadTrial(NamedTuple):
    name: str
    taken_jumps: Change
    instructions: Change
    seconds: Change  # of CPU time: the mean of `timed_runs`
    timed_runs: int
    changed_outputs: list[str]  # "standard output", and files, that differ with the patch
    varying_outputs: list[str]  # those that differ from run to run


class Trial(NamedTuple):
    """What a patch was measured to do."""

    patch: Patch  # with only the edits that pay
    workloads: list[WorkloadTrial]
    saved_jumps: dict[Edit, int]  # for each edit, kept or not: how many more are taken without it
    saved_instructions: dict[Edit, int]  # the same, for those that are run
    dropped: list[Edit]
