"""Replaying a captured build and its runs without counters, in a copy of the tree."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp

from blockfreq.audit.patch.records import Patch
from blockfreq.driver.captured.index import Command
from blockfreq.driver.captured.selection import Selection
from blockfreq.driver.trial.replay import Replay, WorkloadCommand
from blockfreq.driver.trial.replica import Replica
from blockfreq.support.errors import ToolError
from blockfreq.toolchain.binaries import is_program
from blockfreq.toolchain.process import describe_exit, run_workload
from blockfreq.toolchain.wrapper.environment import Settings, wrapped_command, wrapped_environment
from blockfreq.toolchain.wrapper.markers import marked_units_of

_MAX_LOG_LINES = 20
_REMEDY = "The commands must work in a copy of the tree, and with this shell's variables"


class CapturedReplay(Replay):
    """The commands of a captured build and of its runs, in a copy of the tree."""

    def __init__(self, selection: Selection, patch: Patch, scratch: Path) -> None:
        self._store = store = selection.store
        self._index, self._patch, self._scratch = selection.index, patch, scratch
        made = [store.absolute(path) for path in store.index.outputs]
        read = {store.absolute(path) for unit in self._index.units for path in unit.checksums}
        files = filter(os.path.isfile, [*made, *read, *patch.originals])
        aliases = dict(_aliases(selection))
        self._tree = Replica(scratch / "tree", store.root, files, aliases, str(store.path))
        self._remove(made)
        self._copied = self._tree.files()
        self._contents = dict(patch.originals)  # as they are in the copy
        ran = {counts.program for counts in selection.counts if counts.program}
        self._programs = [store.absolute(path) for path in sorted(ran)]
        self.workloads = {}
        for run in selection.runs:
            if any(counts in selection.counts for counts in run.counts):
                invocation = self._located(run.command)._replace(status=run.status)
                self.workloads.setdefault(run.name, []).append(invocation)
        self._steps = [self._located(command) for command in self._index.builds]
        self._steps += [each for runs in self.workloads.values() for each in runs]  # `make test`

    def build(self, contents: Mapping[str, bytes]) -> list[str]:
        """Run the steps in order until the programs are there, and later only those that helped.

        So configuring is done once, and a last step such as `make install` is left out.
        """
        self._write({**self._patch.originals, **contents})
        self._remove(self._programs)
        useful: list[WorkloadCommand] = []
        failure = ""
        for step in self._steps:
            if useful and not self._missing():
                break
            before = self._outputs()
            failure = self._run(step) or failure
            if self._outputs() != before:
                useful.append(step)
        if missing := self._missing():
            name = os.path.relpath(missing[0])
            raise ToolError(f"the replayed build did not make {name}. {_REMEDY}{failure}")
        self._steps = useful
        files = self.files()
        made = [path for path in files if files[path] != self._copied.get(path)]
        programs = list(filter(is_program, made))
        for path in filter(marked_units_of, programs):
            raise ToolError(f"the replayed build left counters in {self.shown(path)}. {_REMEDY}")
        return programs

    def files(self) -> dict[str, tuple[int, int]]:
        return self._tree.files()

    def shown(self, path: str) -> str:
        return os.path.relpath(self._tree.original(path))

    def _located(self, command: Command) -> WorkloadCommand:
        words = [os.fsdecode(self._tree.respell(os.fsencode(word))) for word in command.words]
        return WorkloadCommand(words, self._tree.locate(self._store.absolute(command.directory)))

    def _write(self, contents: Mapping[str, bytes]) -> None:
        """The objects of a changed file are removed, since a makefile may not know its headers."""
        for path, content in contents.items():
            if content != self._contents[path]:
                self._contents[path] = content
                copy = Path(self._tree.locate(path))
                copy.unlink()  # it may be read-only
                copy.write_bytes(self._tree.respell(content))
                for unit in self._index.units:
                    source = os.path.realpath(self._store.absolute(unit.source))
                    if source in self._patch.sources[path]:
                        self._remove(map(self._store.absolute, unit.outputs))

    def _remove(self, paths: Iterable[str]) -> None:
        """Remove the copies of files. One that is reached through a link is the user's own."""
        for copy in map(self._tree.locate, paths):
            if os.path.isfile(copy) and os.path.realpath(copy) == copy:
                os.unlink(copy)

    def _outputs(self) -> list[str]:
        paths = map(self._store.absolute, self._store.index.outputs)
        return [path for path in paths if os.path.exists(self._tree.locate(path))]

    def _missing(self) -> list[str]:
        return [path for path in self._programs if not os.path.exists(self._tree.locate(path))]

    def _run(self, step: WorkloadCommand) -> str:
        """Run a step with clang in place of GCC again. Return the end of its log if it fails."""
        root, index = self._tree.locate(self._store.root), self._index
        settings = Settings(root, "", index.compiler, index.dropped_flags, has_counters=False)
        session = Path(mkdtemp(dir=self._scratch))
        with wrapped_environment(session, settings) as variables, TemporaryFile() as log:
            status = run_workload(
                wrapped_command(step.words),
                input=b"",
                directory=step.directory,
                environment={**variables, "PWD": step.directory or root},
                stdout=log,
                stderr=log,
            )
            log.seek(0)
            lines = log.read().decode(errors="replace").splitlines()[-_MAX_LOG_LINES:]
        heading = f". `{shlex.join(step.words)}` {describe_exit(status)}:"
        return "\n".join([heading, *lines]) if status else ""


def _aliases(selection: Selection) -> Iterator[tuple[str, str]]:
    """Yield each other name by which the build may know the project's folder, with the real one."""
    store = selection.store
    spelled = {os.environ.get("PWD", "")}
    for unit in selection.units:
        spelled.update(word for word in unit.command.words if os.path.isabs(word))
    for folder in {str(each) for path in spelled for each in (Path(path), *Path(path).parents)}:
        if os.path.isabs(folder) and os.path.realpath(folder) == store.root:
            yield folder, store.root
    yield from ((unit.home, store.root) for unit in selection.units)  # the tree may have moved
