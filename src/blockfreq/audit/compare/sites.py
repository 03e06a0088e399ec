"""A site: one thing that a function does, such as a call or a branch, and how often."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Final, final

from mypy_extensions import i64

from blockfreq.ir.body import Metadata
from blockfreq.ir.debug import Location

CALL: Final = "call"
STORE: Final = "store"
DIVISION: Final = "division"  # it can trap, so passes keep it under its guard as they do a store
RETURN: Final = "return"
BRANCH: Final = "branch"  # or a switch or a select
LOAD: Final = "load"  # only in a loop with no other effect, whose trips nothing else would show


@final
class Branch:
    """How a branch, a switch or a select splits its runs."""

    def __init__(
        self, shares: dict[Hashable, float], weights: tuple[float, ...], total: float
    ) -> None:
        self.shares = shares  # by outcome: True, False, a case's value or "default"
        self.weights = weights  # as the IR has them, or LLVM's guess
        self.total = total  # of `weights`
        self.is_guess = False
        self.is_exit = False  # it can leave a loop
        self.is_select = False
        self.is_unknown = False  # a pass has marked it `!"unknown"`, as it cannot know the weights
        self.marked_by = ""  # that pass, as the marker names it: "loop-vectorize"

    def splits_like(self, other: Branch) -> bool:
        """Tell whether each outcome has the same share, on as good a basis."""
        return self.is_guess == other.is_guess and self.shares == other.shares


@final
class Site:
    """An instruction with an effect or a branch, or one path for a value to reach a `ret`."""

    def __init__(
        self,
        kind: str,
        instruction: i64,
        block: i64,
        runs: float,
        location: Location | None,
        fingerprint: i64,
    ) -> None:
        self.kind = kind
        self.instruction = instruction
        self.block = block
        self.runs = runs  # per entry; a vector store counts once for each lane
        self.location = location
        self.fingerprint = fingerprint  # of the arguments, address, returned value or condition
        self.name = ""  # of the callee, or of the object stored to; empty if it is unknown
        self.constants: tuple[str | None, ...] = ()  # by argument, or the value stored or returned
        self.lanes = 1
        self.is_movable = False  # a pass may rightly hoist, sink or merge it
        self.bounds = (1.0, 1.0)  # the least and the most that one run can stand for
        self.is_interleaved = False  # it may do several stores' work, whatever its location says
        self.controlling_branches: tuple[int, ...] = ()  # between `block` and the effect
        self.branch: Branch | None = None
        self.is_in_callee = False  # it is in a callee, and `block` is that of the call
        self.prof: Metadata | None = None  # of a call

    @property
    def key(self) -> Hashable:
        """What tells it from the function's other sites, whatever the weights are."""
        return self.kind, self.instruction, self.block, self.controlling_branches, self.fingerprint

    def with_runs(self, runs: float) -> Site:
        """Return a copy that runs this often."""
        copy = Site(self.kind, self.instruction, self.block, runs, self.location, self.fingerprint)
        copy.name = self.name
        copy.constants = self.constants
        copy.lanes = self.lanes
        copy.is_movable = self.is_movable
        copy.bounds = self.bounds
        copy.is_interleaved = self.is_interleaved
        copy.controlling_branches = self.controlling_branches
        copy.branch = self.branch
        copy.is_in_callee = self.is_in_callee
        copy.prof = self.prof
        return copy

    def called_from(self, call: Site) -> Site:
        """Return a callee's site as its caller sees it."""
        copy = self.with_runs(self.runs * call.runs if call.runs else 0.0)
        copy.block = call.block
        copy.instruction = call.instruction
        copy.controlling_branches = ()
        copy.is_in_callee = True
        return copy


def branch_of(site: Site) -> Branch:
    """Return how a site splits its runs. It must be of the kind `BRANCH`."""
    assert site.branch is not None
    return site.branch


def total_runs(sites: list[Site]) -> float:
    runs = 0.0
    for site in sites:
        runs += site.runs
    return runs


def outcome_runs(sites: list[Site]) -> dict[Hashable, float]:
    """Return how often the copies of a branch have each outcome, per entry."""
    runs: dict[Hashable, float] = {}
    for site in sites:
        for outcome, share in branch_of(site).shares.items():
            runs[outcome] = runs.get(outcome, 0.0) + (site.runs * share if share else 0.0)
    return runs


def calls_by_callee(sites: list[Site]) -> dict[str, list[Site]]:
    """Return the direct calls among some sites. Both callees and calls keep their order."""
    calls: dict[str, list[Site]] = {}
    for site in sites:
        if site.kind == CALL and site.name:
            calls.setdefault(site.name, []).append(site)
    return calls
