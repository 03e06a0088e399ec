"""What a trial needs of a program: to build it from given sources, and to run its workloads."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from blockfreq.audit.patch.records import Patch
from blockfreq.driver.captured.index import DEFAULT_WORKLOAD
from blockfreq.toolchain.commands import compile_command, run_compiler
from blockfreq.toolchain.overlay import overlaid
from blockfreq.toolchain.plain import build_plain_program
from blockfreq.toolchain.program import program_name
from blockfreq.toolchain.sources import Build, Unit


class WorkloadCommand(NamedTuple):
    words: list[str]
    directory: str | None = None
    status: int | None = None  # with which it is known to end


class Replay(ABC):
    """A program that can be built again with other content in its files, and its workloads."""

    workloads: dict[str, list[WorkloadCommand]]

    @abstractmethod
    def build(self, contents: Mapping[str, bytes]) -> list[str]:
        """Build with this content in these files, and return the programs and libraries made."""

    def files(self) -> dict[str, tuple[int, int]]:
        """Return the time and size of each file where the workloads' outputs are watched."""
        return {}

    def shown(self, path: str) -> str:
        """Return the user's name for one of the `files`."""
        return path


class SourceReplay(Replay):
    """Some sources and the arguments of their program, as for `--run`."""

    def __init__(
        self,
        units: Sequence[Unit],
        build: Build,
        arguments: Sequence[str],
        patch: Patch,
        scratch: Path,
    ) -> None:
        self._units, self._build, self._patch, self._scratch = units, build, patch, scratch
        self._compiled: dict[Unit, dict[str, bytes]] = {}  # the edited files that its object has
        program = scratch / "bin" / program_name(units)
        self.workloads = {DEFAULT_WORKLOAD: [WorkloadCommand([str(program), *arguments])]}

    def build(self, contents: Mapping[str, bytes]) -> list[str]:
        def compile_to(unit: Unit, output: Path) -> None:
            source, readers = os.path.realpath(unit.full_path), self._patch.sources
            own = {path: contents[path] for path in contents if source in readers[path]}
            if own != self._compiled.get(unit):
                with overlaid(own) as flags:
                    command = [*compile_command(unit, self._build), *flags, "-o", str(output)]
                    run_compiler(unit, command, f"to compile {unit.full_path}")
                self._compiled[unit] = own

        return [str(build_plain_program(self._units, self._build, self._scratch, compile_to))]
