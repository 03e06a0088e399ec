"""Taking the wrapper's jobs into the index: units with their IR, and programs with their units."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from blockfreq.driver.captured import outputs
from blockfreq.driver.captured.index import CapturedUnit, Command, Program
from blockfreq.driver.captured.linked import LinkedFiles, is_own_crate
from blockfreq.driver.captured.locations import (
    escaped_path,
    project_files,
    project_folder,
    unmapped,
)
from blockfreq.driver.captured.store import Store, digest
from blockfreq.ir.containers import Part
from blockfreq.support.errors import ToolError
from blockfreq.toolchain.dumps import read_dump_folder, split_dumps
from blockfreq.toolchain.wrapper.jobs import JobRecord
from blockfreq.toolchain.wrapper.session import DONE, ID_LENGTH

_STANDARD_INPUT = "<stdin>"  # as clang names it
# With counters for hints, the module is a file in the job's folder, and is named after that.
_JOB_FOLDER = re.compile(rb"\A(; ModuleID = ').*/jobs/[0-9a-f]{%d}/" % ID_LENGTH)


class Intake:
    """Adds to the index of a store that is locked. A job that is taken twice counts once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._index = store.index
        self._units = {unit.id: unit for unit in self._index.units}
        self._crates = {_stem(unit.outputs[0]): unit for unit in self._index.units if unit.is_rust}
        self._links = {program.id for program in self._index.programs}
        self._linked_files = LinkedFiles()

    def take(self, job: JobRecord, session: int) -> None:
        made = self._outputs(job)
        if job.state != DONE:
            outputs.distrust(self._index, made if job.is_unfinished else [])
            return
        if not job.is_cargo:  # which has its own way of knowing that a plain build must start anew
            outputs.track(self._store, made)
        unit = self._units.get(job.id) or self._add_unit(job, made, session)
        if job.is_link and job.id not in self._links:
            link = self._link_crate(job, unit) if job.is_rust else self._link_objects(job)
            program = Program(job.id, made[0], self._command(job), *link, session, job.is_generator)
            self._index.programs.append(program)

    def _add_unit(self, job: JobRecord, made: list[str], session: int) -> CapturedUnit | None:
        if job.source is None:
            return None
        source = job.path(_STANDARD_INPUT if job.source == "-" else job.source)
        try:
            dumps = read_dump_folder(str(job.folder))
            parts = split_dumps(unmapped(dumps, job.command, job.directory), source)
        except ToolError:  # its flags turn LLVM's passes off, so it has no counters either
            return None
        texts = [_texts(part, job.id) for part in parts]
        root = self._store.root
        code = [digest(module["ir"].replace(escaped_path(root), b"")) for module in texts]
        unit = self._units[job.id] = CapturedUnit(
            id=job.id,
            key=digest(os.fsencode(" ".join([made[0], job.source, *code]))),
            source=self._store.relative(source),
            outputs=made,
            command=self._command(job),
            modules=[{name: self._store.write(each[name]) for name in each} for each in texts],
            checksums=self._checksums(job, source, parts),
            home=root,
            session=session,
            is_optimized=job.is_optimized,
            is_rust=job.is_rust,
            crates=self._paths(job, job.inputs) if job.is_rust else [],
        )
        self._index.units.append(unit)
        if job.is_rust:
            self._crates[_stem(made[0])] = unit
        return unit

    def _checksums(self, job: JobRecord, source: str, parts: list[Part]) -> dict[str, int]:
        project = project_folder(self._store.root, source)
        files = {source}.union(*(project_files(part.ir, job.directory, project) for part in parts))
        found = {path: self._store.checksum(path) for path in map(self._store.relative, files)}
        return {path: checksum for path, checksum in sorted(found.items()) if checksum is not None}

    def _link_objects(self, job: JobRecord) -> tuple[list[str], list[str]]:
        """Return the ids of a program's units, and the names of the objects that are none."""
        uncaptured = []
        for path in map(job.path, job.inputs):
            name = self._store.relative(path)
            for found in self._linked_files.objects_in(path, [self._store.root, job.directory]):
                is_known = any(unit in self._units for unit in found.units)
                if not is_known and found.is_compiled:
                    uncaptured.append(name + found.suffix)
                if found.units and path.endswith(".o"):  # the build may have renamed it
                    if is_known:
                        outputs.track(self._store, [name])
                    else:
                        outputs.distrust(self._index, [name])
        return [unit for unit in job.units if unit in self._units], list(dict.fromkeys(uncaptured))

    def _link_crate(self, job: JobRecord, own: CapturedUnit | None) -> tuple[list[str], list[str]]:
        units, uncaptured = [own.id] if own else [], []
        waiting, seen = self._paths(job, job.inputs), set()
        while waiting:
            path = waiting.pop()
            if _stem(path) in seen:
                continue
            seen.add(_stem(path))
            if unit := self._crates.get(_stem(path)):
                units.append(unit.id)
                waiting += unit.crates
            elif is_own_crate(self._store.absolute(path)):
                uncaptured.append(f"{_stem(path)}.rlib")
        return units, uncaptured

    def _outputs(self, job: JobRecord) -> list[str]:
        made = self._paths(job, job.outputs)
        folder, name = os.path.split(made[0])
        # make knows libtool's objects by a file that stands beside them, or above `.libs`.
        folder = os.path.dirname(folder) if os.path.basename(folder) == ".libs" else folder
        is_object = job.source is not None and name.endswith(".o")
        return [*made, os.path.join(folder, f"{_stem(name)}.lo")] if is_object else made

    def _paths(self, job: JobRecord, spelled: Iterable[str]) -> list[str]:
        return [self._store.relative(job.path(path)) for path in spelled]

    def _command(self, job: JobRecord) -> Command:
        return Command(job.command, self._store.relative(job.directory))


def _texts(part: Part, unit_id: str) -> dict[str, bytes]:
    """Return a module's dumps by name. Without the id, equal code gives equal text."""
    fields = {"ir": part.ir, **(part.origin._asdict() if part.origin else {})}
    return {
        name: _JOB_FOLDER.sub(rb"\1", text, count=1).replace(unit_id.encode(), b"")
        for name, text in fields.items()
        if isinstance(text, bytes)
    }


def _stem(path: str) -> str:
    return os.path.splitext(path)[0]
