"""A captured build as the input of a job."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from blockfreq.driver.captured.index import CapturedUnit
from blockfreq.driver.captured.locations import relocated
from blockfreq.driver.captured.selection import Selection
from blockfreq.driver.diagnostics import Diagnostic, Kind
from blockfreq.driver.inputs import Inputs
from blockfreq.driver.listener import Listener
from blockfreq.driver.workers import Workers
from blockfreq.ir.containers import Part
from blockfreq.ir.origin import Origin
from blockfreq.profile.stage import COUNTERS
from blockfreq.support.errors import InputError
from blockfreq.support.files import note_input
from blockfreq.toolchain.sources import CXX, RUST, Unit, language_of
from blockfreq.toolchain.wrapper.session import start_time

if TYPE_CHECKING:
    from blockfreq.profile.measurement import Profile


class CapturedInputs(Inputs):
    """The modules of a selection's units. Their profile is its counts, unless another is given."""

    def __init__(
        self,
        selection: Selection,
        profile: Profile | None = None,
        workers: Workers | None = None,
        listener: Listener | None = None,
    ) -> None:
        store = selection.store
        if not selection.units:
            raise InputError(store.name, "holds no unit yet; run `blockfreq build -- make` or so")
        if profile is None and selection.counts:
            from blockfreq.driver.captured.profile import CapturedProfile

            profile = CapturedProfile(selection)
        super().__init__((), None, profile, workers, listener)
        self.selection = selection
        self.file_count = len(selection.units)
        self.diagnostics += [Diagnostic(Kind.WARNING, each) for each in selection.warnings()]
        self.diagnostics += [Diagnostic(Kind.NOTE, each) for each in selection.notes()]

    def parts_of(self, unit: CapturedUnit) -> list[Part]:
        """Return a unit's stored IR, with locations that open from the working directory."""
        store, here = self.selection.store, os.getcwd()
        parts = []
        for blobs in unit.modules:
            texts: dict[str, Any] = {
                name: relocated(store.read(blob), unit, store.root, here)
                for name, blob in blobs.items()
            }
            ir = texts.pop("ir")
            origin = Origin(store.absolute(unit.source), None)._replace(**texts)
            parts.append(self._as_captured(Part(unit.source, ir, origin), unit))
        return parts

    def _all_parts(self) -> Iterator[Part | InputError]:
        units, store = self.selection.units, self.selection.store
        for path in {store.absolute(path) for unit in units for path in unit.checksums}:
            note_input(path)  # so that no report is written over a source
        if self._build.stage == COUNTERS:
            for unit in units:
                yield from self._with_ir(self.parts_of(unit))
            return

        from blockfreq.toolchain.capture import capture_ir

        compiled = capture_ir([self._as_source(unit) for unit in units], self._build)
        for unit, parts in zip(units, compiled, strict=True):
            yield from self._with_ir(
                self._as_captured(self._relocated(part, unit), unit)
                if isinstance(part, Part)
                else part
                for part in parts
            )

    def _as_captured(self, part: Part, unit: CapturedUnit) -> Part:
        assert part.origin is not None
        origin = part.origin._replace(
            unit=unit.key,
            programs=self.selection.programs_of(unit),
            command=tuple(unit.command.words),
            directory=self.selection.store.absolute(unit.command.directory),
            built_at=start_time(unit.id),
        )
        return Part(self.selection.name_of(unit), part.ir, origin)

    def _relocated(self, part: Part, unit: CapturedUnit) -> Part:
        root = self.selection.store.root
        return part._replace(ir=relocated(part.ir, unit._replace(home=root), root, os.getcwd()))

    def _as_source(self, unit: CapturedUnit) -> Unit:
        """Return how to compile a unit again, for a profile that fits another stage."""
        store = self.selection.store
        compiler, *words = unit.command.words
        directory, source = store.absolute(unit.command.directory), store.absolute(unit.source)
        spellings = [w for w in words if os.path.normpath(os.path.join(directory, w)) == source]
        flags = tuple(word for word in words if word not in spellings)
        language = RUST if unit.is_rust else language_of(source) or CXX
        return Unit(spellings[0] if spellings else source, language, flags, directory, compiler)
