"""Which units and programs still stand for the project's code, and which counts still fit them."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from blockfreq.driver.captured import outputs
from blockfreq.driver.captured.index import CapturedUnit, Counts, Index, Program
from blockfreq.driver.captured.store import Store


class Versions:
    """The newest code that any session has compiled."""

    def __init__(self, units: list[CapturedUnit]) -> None:
        self.latest = {(unit.outputs[0], unit.source): unit for unit in units}
        self._readers = {path: unit for unit in units for path in unit.checksums}

    def is_older(self, unit: CapturedUnit, session: int) -> bool:
        """Tell whether some session after `session` has compiled newer code than a unit's."""
        latest = self.latest[unit.outputs[0], unit.source]
        return (latest.session > session and latest.key != unit.key) or any(
            self._readers[path].session > session
            and self._readers[path].checksums[path] != checksum
            for path, checksum in unit.checksums.items()
        )


def without_superseded(index: Index) -> Index:
    """Return the index less what later builds have replaced.

    That includes a program that was not linked again when its code changed, such as a test that
    only `make test` builds. Its old units would stand beside the new.
    """
    versions = Versions(index.units)
    by_id = {unit.id: unit for unit in index.units}
    programs = [
        program
        for program in {program.output: program for program in index.programs}.values()
        if not any(versions.is_older(by_id[unit], program.session) for unit in program.units)
    ]
    kept = {unit for program in programs for unit in program.units}
    kept |= {u.id for u in versions.latest.values() if not versions.is_older(u, u.session)}
    return replace(index, programs=programs, units=[u for u in index.units if u.id in kept])


def surviving(store: Store, session: int) -> Index:
    """Return a store's index less what is superseded, and less what is gone from the tree."""
    current = without_superseded(store.index)

    def exists(path: str) -> bool:
        return os.path.exists(store.absolute(path))

    units = {}
    for unit in current.units:
        if unit.session >= session and not exists(unit.source):
            unit = unit._replace(keeps_source=False)
        if not unit.keeps_source or exists(unit.source):
            units[unit.id] = unit

    def is_alive(program: Program) -> bool:
        if not all(unit in units for unit in program.units):
            return False
        # One that was renamed or cleaned away still has its sources, and a probe has not.
        return exists(program.output) or (
            exists(os.path.dirname(program.output))
            and all(units[unit].keeps_source for unit in program.units)
        )

    programs = list(filter(is_alive, current.programs))
    linked = {unit for program in programs for unit in program.units}
    kept = [unit for unit in units.values() if unit.id in linked or exists(unit.outputs[0])]
    return replace(current, programs=programs, units=kept)


def prune(store: Store, session: int) -> None:
    """Keep only what survives in a locked store. A build that wants the rest must make it again."""
    index, kept = store.index, surviving(store, session)
    outputs.distrust(index, (_outputs(index) - _outputs(kept)) & index.outputs.keys())
    index.programs, index.units = kept.programs, kept.units


def changed_files(store: Store, units: Iterable[CapturedUnit]) -> set[str]:
    """Return the real paths of the files that have other content than these units compiled."""
    built = {(store.absolute(path), crc) for unit in units for path, crc in unit.checksums.items()}
    return {
        os.path.realpath(path)
        for path, crc in built
        if os.path.isfile(path) and zlib.crc32(Path(path).read_bytes()) != crc
    }


def product_keys(current: Index) -> set[str]:
    """Return the keys of the units that the build is for, and not those of its code generators.

    A project may be one static library, or its one program may have run during the build.
    """

    def linked(ran_in_build: bool) -> set[str]:
        programs = (each for each in current.programs if each.ran_in_build == ran_in_build)
        return {unit for program in programs for unit in program.units}

    keys = {unit.id: unit.key for unit in current.units}
    ids = linked(ran_in_build=False) or keys.keys() - linked(ran_in_build=True) or keys.keys()
    return {keys[unit] for unit in ids}


class Freshness:
    """Tells the counts of today's code from those of older code."""

    def __init__(self, current: Index) -> None:
        keys = {unit.id: unit.key for unit in current.units}
        self._keys = set(keys.values())
        self._programs = {p.output: {keys[unit] for unit in p.units} for p in current.programs}

    def is_fresh(self, counts: Counts) -> bool:
        if counts.program in self._programs:
            return self._programs[counts.program] == set(counts.units)
        return self._keys.issuperset(counts.units)


def _outputs(index: Index) -> set[str]:
    objects = {path for unit in index.units for path in unit.outputs}
    return objects | {program.output for program in index.programs}
