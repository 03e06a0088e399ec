"""The counts of a captured build's runs, which are kept apart for each linked program."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from blockfreq.driver.captured.selection import Selection
from blockfreq.ir.load import read_modules
from blockfreq.ir.module import Module
from blockfreq.profile.instrumented.indexed import IndexedRecords
from blockfreq.profile.instrumented.profile import InstrumentedProfile
from blockfreq.profile.instrumented.recorded import RecordedPlacements
from blockfreq.profile.instrumented.records import Record, Records, RecordTable
from blockfreq.profile.measurement import Binding, Profile
from blockfreq.support.errors import InputError

INLINE_LINKAGES = ("linkonce_odr", "weak_odr", "available_externally")


class CapturedProfile(InstrumentedProfile):
    """As a whole it is the sum of all programs, as LLVM would merge them.

    A captured module gets only the counts of the programs that it is in, since the `main` of two
    programs, or one file that is compiled twice, can agree in both name and hash.
    """

    stale_remedy = "run `blockfreq build` and `blockfreq run` again"

    def __init__(self, selection: Selection) -> None:
        """The selection must have counts."""
        store = selection.store
        programs = [IndexedRecords(store.read(c.profile), store.name) for c in selection.counts]
        super().__init__(store.name, programs[0].variant, _Sum(programs, store.name))
        self._selection = selection
        self._by_unit: dict[str, list[IndexedRecords]] = {}
        for records, counts in zip(programs, selection.counts, strict=True):
            for key in counts.units:
                self._by_unit.setdefault(key, []).append(records)

    @cached_property
    def workloads(self) -> dict[str, Profile]:
        store, names = self._selection.store, [run.name for run in self._selection.runs]
        if len(set(names)) == 1:
            return {names[0]: self}
        selections = {name: Selection(store, [name]) for name in dict.fromkeys(names)}
        return {name: CapturedProfile(each) for name, each in selections.items() if each.counts}

    @cached_property
    def _placements(self) -> RecordedPlacements:
        """Only other IR than the build's own needs them, and a file that is saved."""
        store = self._selection.store
        blobs = (each["ir"] for unit in self._selection.units for each in unit.modules)
        return self._placements_in(read_modules(store.read(ir), store.name)[0] for ir in blobs)

    def pack(self) -> bytes:
        if self._selection.index.counts_hints:
            raise InputError(
                self.path,
                "was built with --hints, and its counts fit no other build. For a profile to "
                "save, run `blockfreq build` without it, and the workload again",
            )
        return super().pack()

    def _bind(self, module: Module, inference: str) -> Binding:
        if module.origin is None or not module.origin.unit:
            return super()._bind(module, inference)
        programs = self._by_unit.get(module.origin.unit, [])
        records = _ModuleRecords(module, _Sum(programs, self.path), self._records)
        return InstrumentedProfile(self.path, self._variant, records)._bind(module, inference)


class _Sum(Records):
    """Adds a function's records up when it is asked for."""

    def __init__(self, parts: Sequence[Records], path: str) -> None:
        self._parts = parts
        self._path = path

    def find(self, name: str) -> list[Record]:
        table = RecordTable()
        for part in self._parts:
            for record in part.find(name):
                table.add(record, self._path)
        return table.find(name)

    def names(self) -> Iterator[str]:
        return iter(dict.fromkeys(name for part in self._parts for name in part.names()))

    def name_of(self, hashed: int) -> str | None:
        return next(filter(None, (part.name_of(hashed) for part in self._parts)), None)


class _ModuleRecords(Records):
    """One module's records. An inline function is one function, whichever programs have copies."""

    def __init__(self, module: Module, own: Records, whole: Records) -> None:
        self._module = module
        self._own = own
        self._whole = whole

    def find(self, name: str) -> list[Record]:
        function = self._module.symbols.get(name)
        is_inline = function is not None and function.linkage in INLINE_LINKAGES
        return (self._whole if is_inline else self._own).find(name)

    def names(self) -> Iterator[str]:
        """Names serve only to seek another spelling of the file, and there can be none."""
        return iter(())

    def name_of(self, hashed: int) -> str | None:
        return self._whole.name_of(hashed)
