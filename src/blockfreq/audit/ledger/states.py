"""A function's states on its way through a pipeline, and how wrong its counts are in each."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from blockfreq.audit.ledger.rows import OTHER


class CountError(NamedTuple):
    """Both figures are in executed instructions. Their ratio is the error."""

    wrong: float = 0.0  # the sum of instructions * |believed count - true count|
    work: float = 0.0  # the sum of instructions * true count

    @property
    def ratio(self) -> float:
        return self.wrong / self.work if self.work > 0 else 0.0

    def plus(self, other: CountError, sign: int = 1) -> CountError:
        return CountError(self.wrong + sign * other.wrong, self.work + sign * other.work)


def total_error(errors: Iterable[CountError]) -> CountError:
    return CountError(*map(math.fsum, zip(*errors, strict=True)))


class FunctionVersion(NamedTuple):
    """One version of a function. The default stands for a function that does not exist."""

    definition: bytes = b""
    labels: tuple[str, ...] = ()  # by block
    sizes: tuple[int, ...] = ()  # by block: its instructions
    freq: tuple[float, ...] = ()  # by block
    successors: tuple[tuple[int, ...], ...] = ()  # by block, in order of their ids
    calls: tuple[tuple[str, int], ...] = ()  # to the module's own functions: callee and block

    @property
    def graph(self) -> Hashable:
        return self.labels, self.successors


@dataclass(eq=False)
class State:
    """A function as it is after a run of a pass that changed it, or changed who calls it."""

    run: int  # 0 for the start
    pass_name: str
    code: FunctionVersion
    entry_count: int
    # For each time that it has inlined or removed calls, the functions that then ran less.
    absorbed: tuple[frozenset[str], ...] = ()
    keeps_counts: bool = False  # its blocks run as often as they did in the state before
    counts: list[int] | None = None  # by block: how often it truly ran

    @property
    def believed(self) -> list[float]:
        return [self.entry_count * freq for freq in self.code.freq]

    @property
    def believed_work(self) -> float:
        return self.entry_count * math.fsum(map(float.__mul__, self.code.freq, self.code.sizes))

    @property
    def is_measured(self) -> bool:
        return self.counts is not None or not self.code.sizes

    @property
    def error(self) -> CountError:
        """The state must be measured."""
        blocks = zip(self.code.sizes, self.believed, self.counts or (), strict=True)
        return total_error(CountError(n * abs(count - true), n * true) for n, count, true in blocks)


@dataclass(eq=False)
class Timeline:
    """The states of one function, in order."""

    name: str
    unit: int  # which of the program's modules it is in
    states: list[State] = field(default_factory=list)

    def at(self, run: int) -> State:
        """Return the state that holds just after a run."""
        return next(state for state in reversed(self.states) if state.run <= run)

    def record(self, state: State, counts: list[int]) -> None:
        """Give a state its true counts, and so too the neighbours that must have the same."""
        state.counts = counts
        place = self.states.index(state)
        for later in self.states[place + 1 :]:
            if not later.keeps_counts or later.is_measured:
                break
            later.counts = counts
        for later, earlier in pairwise(reversed(self.states[: place + 1])):
            if not later.keeps_counts or earlier.is_measured:
                break
            earlier.counts = counts

    def intervals(self) -> Iterator[Interval]:
        """Yield the steps from each measured state to the next."""
        measured = [place for place, state in enumerate(self.states) if state.is_measured]
        return (Interval(self, self.states[first : last + 1]) for first, last in pairwise(measured))


class Interval(NamedTuple):
    """Successive states of a function, of which only the first and the last are measured."""

    timeline: Timeline
    states: list[State]

    @property
    def change(self) -> CountError:
        return self.states[-1].error.plus(self.states[0].error, -1)

    @property
    def pass_name(self) -> str:
        """The pass that made every step, or `OTHER`."""
        names = {state.pass_name for state in self.states[1:]}
        return names.pop() if len(names) == 1 else OTHER
