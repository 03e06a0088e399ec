"""The part of a store that a command is about: which counts, and so which units."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from blockfreq.driver.captured.cargo import program_name
from blockfreq.driver.captured.index import CapturedUnit
from blockfreq.driver.captured.outcome import listed, stale_warnings, uncaptured_warnings
from blockfreq.driver.captured.pruning import Freshness, product_keys, without_superseded
from blockfreq.driver.captured.store import Store
from blockfreq.support.errors import InputError, NotFoundError


class Selection:
    """The runs of some workloads, or of all, and the units of the programs that they ran.

    Without any counts, the units are those of every program that is not a code generator.
    """

    def __init__(self, store: Store, workloads: Sequence[str] | None = ()) -> None:
        """With None for `workloads`, no run is taken, since the counts come from elsewhere."""
        self.store = store
        current = without_superseded(store.index)
        require_workloads(store, workloads or ())
        self._takes_runs = workloads is not None
        runs = current.runs if self._takes_runs else []
        self.runs = [run for run in runs if not workloads or run.name in workloads]
        self.index = replace(current, runs=self.runs)
        is_fresh = Freshness(current).is_fresh
        self.counts = [counts for run in self.runs for counts in run.counts if is_fresh(counts)]

        keys = {key for counts in self.counts for key in counts.units} or product_keys(current)
        units = {unit.key: unit for unit in current.units if unit.key in keys}
        self.units = sorted(units.values(), key=lambda unit: (unit.source, unit.outputs))
        self._compilations = Counter(unit.source for unit in self.units)
        self._programs: dict[str, list[str]] = {}  # by unit's key
        key_of = {unit.id: unit.key for unit in current.units}
        for program in current.programs:
            for unit in program.units:
                self._programs.setdefault(key_of[unit], []).append(program.output)

    def name_of(self, unit: CapturedUnit) -> str:
        """Return its source, and after it its object if the source is compiled twice."""
        source = self.store.shown(unit.source)
        is_alone = self._compilations[unit.source] == 1
        return source if is_alone else f"{source}({self.store.shown(unit.outputs[0])})"

    def programs_of(self, unit: CapturedUnit) -> tuple[str, ...]:
        return tuple(self._programs.get(unit.key, ()))

    def require_counts(self) -> None:
        if not self.counts:
            stale = next(stale_warnings(self.store, self.index), None)
            remedy = "run a workload first, as in `blockfreq run -- make test`"
            raise InputError(self.store.name, f"has no counts; {stale or remedy}")

    def warnings(self) -> list[str]:
        stale = stale_warnings(self.store, self.index)
        uncaptured = uncaptured_warnings(self.store, self.index, is_brief=True)
        return [*self._edit_warnings(), *stale, *uncaptured]

    def _edit_warnings(self) -> Iterator[str]:
        built = {pair for unit in self.units for pair in unit.checksums.items()}
        edited = {path for path, then in built if self.store.checksum(path) not in (then, None)}
        if edited:
            names = listed(sorted(map(self.store.shown, edited)))
            yield (
                f"changed since the build: {names}. The results are of the older code, until you "
                "run `blockfreq build` and `blockfreq run` again"
            )

    def notes(self) -> Iterator[str]:
        """Say what the results leave out."""
        if self._takes_runs and not self.runs:
            yield "no workload has run yet, so there are no counts; see `blockfreq run`"
        ran = {counts.program for run in self.runs for counts in run.counts}  # or it is stale
        idle = [
            program_name(self.store, program.output)
            for program in self.index.programs
            if program.units and not program.ran_in_build and program.output not in ran
        ]
        if idle and self.counts:
            has_all = len(self.runs) == len(self.store.index.runs)
            which = "no workload" if has_all else "no chosen workload"
            yield f"left out, since {which} ran them: {listed(sorted(idle))}"
        units = self.index.units
        linked = {unit.source for unit in units if unit.key in self._programs}
        unlinked = {unit.source for unit in units} - linked - self._compilations.keys()
        if unlinked:
            names = listed(sorted(map(self.store.shown, unlinked)))
            yield f"left out, since they are in no program that counts: {names}"


def require_workloads(store: Store, names: Sequence[str]) -> None:
    """Raise `NotFoundError` unless the store has a run of each name."""
    known = list(dict.fromkeys(run.name for run in store.index.runs))
    for name in names:
        if name not in known:
            choice = f"it has {', '.join(known)}" if known else "`blockfreq run` adds one"
            raise NotFoundError(f"{store.name} has no workload named {name!r}; {choice}")
