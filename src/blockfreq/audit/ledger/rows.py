"""The ledger as users get it: a row for each pass, with its causes and its worst blocks."""

from __future__ import annotations

from typing import Final, NamedTuple

from blockfreq.ir.debug import Location

START: Final = "start"
OTHER: Final = "other"  # in place of a pass's name, where no one pass is known

BUG: Final = "bug"  # the pass had what it needed to get the counts right
GUESS: Final = "guess"  # it made a branch of which the profile says nothing
CONTEXT: Final = "context"  # a callee's weights are averages, and do not hold for this caller
INHERITED: Final = "inherited"  # it moved or resized code whose counts were wrong already


class WrongBlock(NamedTuple):
    """A block whose count a pass left wrong."""

    function: str
    block: str  # its label just after the pass
    location: Location | None
    believed: float  # the entry count times the exact frequency
    measured: int  # how often it truly ran
    cause: str  # "bug", "guess", "context" or "inherited"


class PassError(NamedTuple):
    """A row of the ledger."""

    pass_name: str  # LLVM's class name, or "start" or "other"
    error: float  # how much it raised the error over all its runs; it may be negative
    causes: dict[str, float]  # `error`, split by the causes of `WrongBlock`
    blocks: list[WrongBlock]  # the worst first
    origins: dict[str, float]  # the "inherited" part of `error`, split by the passes that made it


class Ledger(NamedTuple):
    """How wrong a profile is after a pipeline, and which passes made it so."""

    error: float
    passes: list[PassError]  # the largest first; with "start" and "other", they add up to `error`
    noise: float  # the same figure between two runs of one build; 0 if the workload repeats itself
    builds: int  # how many snapshots were built and run
    explained: float  # what the runs of passes add in which the rules alone find a fault
