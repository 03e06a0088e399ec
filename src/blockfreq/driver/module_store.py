"""Keeping a job's modules for later, in memory that does not grow with the build.

Their files may be rebuilt meanwhile, or have been compiled just for the job. So their IR goes into
a temporary file without a name, which the system removes however we end.
"""

from __future__ import annotations

import gc
import os
import pickle
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import IO

from blockfreq.ir.containers import Part
from blockfreq.ir.load import read_part
from blockfreq.ir.module import Module
from blockfreq.support.errors import InputError


class ModuleStore:
    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._kept: dict[str, list[Module | int]] = {}  # by path: modules, and offsets of parts
        self._latest: tuple[str, list[Module]] | None = None

    def keep(self, modules: Iterable[Module]) -> Iterator[Module]:
        """Yield modules that the caller has read already, and keep each in memory."""
        for module in modules:
            self._kept.setdefault(module.path, []).append(module)
            yield module

    def keep_parts(self, parts: Iterable[Part | InputError]) -> Iterator[Part | InputError]:
        """Yield the parts, and keep each."""
        for part in parts:
            if isinstance(part, Part):
                self._file = self._file or TemporaryFile()  # noqa: SIM115
                self._kept.setdefault(part.name, []).append(self._file.seek(0, os.SEEK_END))
                pickle.dump(part, self._file)
            yield part

    def read(self, path: str) -> list[Module]:
        """Return the modules that have this path, in the order in which they came."""
        if self._latest is None or self._latest[0] != path:
            self._latest = None
            gc.collect(1)  # a module is a cycle of few objects, which hold many bytes
            modules = [module for kept in self._kept[path] for module in self._load(kept)]
            self._latest = path, modules
        return self._latest[1]

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

    def _load(self, kept: Module | int) -> list[Module]:
        if isinstance(kept, Module):
            return [kept]
        assert self._file is not None
        self._file.seek(kept)
        return read_part(pickle.load(self._file))
