"""Building one version of a program, and counting and timing its workloads."""

from __future__ import annotations

import hashlib
import os
import resource
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from blockfreq.driver.trial.replay import Replay, WorkloadCommand
from blockfreq.support.errors import ToolError
from blockfreq.toolchain.callgrind import run_callgrind, strip_debug_info
from blockfreq.toolchain.process import describe_exit, run_workload

NOT_REPEATED = (
    "It must be possible to run it again, in a copy of the tree and with this shell's variables. "
    "If it read standard input, add `< FILE` to this command"
)

# By path, the kept copy of each program and library. A copy is named by its content.
Version = Mapping[str, str]


class Cost(NamedTuple):
    taken_jumps: int
    instructions: int
    own_instructions: int = 0  # those outside of libraries that the build does not make


class Timing(NamedTuple):
    seconds: float
    outputs: dict[str, str]  # by name, a hash of the content


class Bench:
    """Builds, counts and times the versions of one program.

    All versions run from the same paths, since a path's length alone changes the counts.
    """

    def __init__(self, replay: Replay, input: bytes, scratch: Path) -> None:
        self.workloads = list(replay.workloads)
        self._replay, self._input, self._scratch = replay, input, scratch
        self._installed: Version = {}
        self._statuses: dict[tuple[str, int], int] = {}

    def build(self, contents: Mapping[str, bytes]) -> Version:
        version = {}
        for path in self._replay.build(contents):
            strip_debug_info(path)  # which leaves equal code equal, and old Valgrinds working
            version[path] = str(shutil.copy(path, self._scratch / _hash_file(path)))
        self._installed = version
        return version

    def count(self, version: Version) -> dict[str, Cost]:
        """Count each process that runs the version's code, with all its libraries."""
        self._install(version)
        costs = {}
        for workload in self.workloads:
            jumps = instructions = own = 0
            for number, invocation in enumerate(self._replay.workloads[workload]):
                with TemporaryFile() as log:
                    run = run_callgrind(
                        invocation.words,
                        input=self._input,
                        output=log.fileno(),
                        directory=invocation.directory,
                        environment=_variables(invocation),
                        follow_exec=True,
                        only_with=version.keys(),
                    )
                self._check_status(workload, number, run.status)
                jumps, instructions = jumps + run.taken_jumps, instructions + run.instructions
                own += sum(run.objects[path].instructions for path in run.objects.keys() & version)
            if not own:
                raise ToolError(
                    f"the workload {workload!r} ran no program of the replayed build. It must "
                    "start them from the project's tree: not from where they are installed, nor "
                    "through `meson test`, which knows only the original"
                )
            costs[workload] = Cost(jumps, instructions, own)
        return costs

    def time(self, version: Version, workload: str) -> Timing:
        """Run a workload natively. Its outputs are what it prints, and the files that it writes."""
        self._install(version)
        files, seconds = self._replay.files(), 0.0
        with TemporaryFile() as output, open(os.devnull, "wb") as ignored:
            for number, invocation in enumerate(self._replay.workloads[workload]):
                start = _children_seconds()
                status = run_workload(
                    invocation.words,
                    input=self._input,
                    directory=invocation.directory,
                    environment=_variables(invocation),
                    stdout=output,
                    stderr=ignored,
                )
                seconds += _children_seconds() - start
                self._check_status(workload, number, status)
            output.seek(0)
            printed = hashlib.file_digest(output, "sha256").hexdigest()
        return Timing(seconds, {"standard output": printed, **dict(self._written(files))})

    def _written(self, before: Mapping[str, object]) -> Iterator[tuple[str, str]]:
        for path, state in self._replay.files().items():
            if state != before.get(path) and path not in self._installed:
                yield self._replay.shown(path), _hash_file(path)

    def _install(self, version: Version) -> None:
        for path, copy in version.items():
            if copy != self._installed.get(path):
                shutil.copy(copy, path)
        self._installed = version

    def _check_status(self, workload: str, number: int, status: int) -> None:
        invocation = self._replay.workloads[workload][number]
        is_first = (workload, number) not in self._statuses
        first = self._statuses.setdefault((workload, number), status)
        expected = invocation.status if is_first and invocation.status is not None else first
        if status < 0 or status != expected:
            command = shlex.join([os.path.basename(invocation.words[0]), *invocation.words[1:]])
            raise ToolError(
                f"`{command}` {describe_exit(status)} when it was replayed, and with {expected} "
                f"before. {NOT_REPEATED}"
            )


def _variables(invocation: WorkloadCommand) -> dict[str, str]:
    return {} if invocation.directory is None else {"PWD": invocation.directory}


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _hash_file(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
