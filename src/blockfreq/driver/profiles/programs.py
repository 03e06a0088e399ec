"""Finding the programs and libraries that a recording sampled, and checking that they are the same.

A system library is not read. Its samples keep the names that perf gave them.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Final

from blockfreq.profile.binary import Binary
from blockfreq.profile.perf.times import Times
from blockfreq.support.errors import InputError
from blockfreq.toolchain.binaries import read_binary

_SYSTEM: Final = ("/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib/", "/lib64/", "/bin/", "/sbin/")
_MIN_SHARE: Final = 0.05  # of the samples, for a fault in a library to stop the command
_RECORD_AGAIN: Final = "Record it again, or name the binary that ran with --program"


class SampledBinaries:
    """The user's binaries in one recording, by the path that perf gave each."""

    def __init__(
        self, path: str, weights: Counter[str], build_ids: Mapping[str, str], named: Sequence[str]
    ) -> None:
        """`weights` are the samples of each binary. `named` files stand in for those that moved."""
        self.path = path
        self.warnings: list[str] = []
        self.read: dict[str, Binary] = {}
        self._weights = weights
        self._build_ids = build_ids
        files = [name for name, _ in weights.most_common() if _is_file(name)]
        given = dict(self._identify(read_binary(program), files) for program in named)
        self.own = [name for name in files if name in given or not name.startswith(_SYSTEM)]
        self.own = self.own or files[:1]
        self._required = {*given, *self.own[:1]}
        for name in self.own:
            if name in given:
                self.read[name] = given[name]
            elif os.path.isfile(name):
                self._read_in_place(name)

    def reject(self, name: str, cause: str) -> None:
        """Give up one binary's lines. Raise `InputError` unless it has few of the samples."""
        self.read.pop(name, None)
        if name in self._required or self._weights[name] >= _MIN_SHARE * self._weights.total():
            raise InputError(self.path, cause)
        self.warnings.append(f"{self.path}: {cause}")

    def reject_changed(self, name: str, proof: str) -> None:
        file = self.read[name].path
        self.reject(name, f"was recorded from another build of {file}: {proof}. {_RECORD_AGAIN}")

    def reject_missing(self, name: str) -> None:
        self.reject(name, f"its samples are of {name}, which is not there. {_RECORD_AGAIN}")

    def _read_in_place(self, name: str) -> None:
        binary = self.read[name] = read_binary(name)
        recorded = self._build_ids.get(name)
        if recorded and not is_same_build(recorded, binary.build_id):
            self.reject_changed(name, describe_ids(recorded, binary))
        elif not recorded and _is_newer(name, self.path):
            self.warnings.append(
                f"{name} is newer than {self.path}, which has no build id of it. If it was built "
                "again, its samples are on the wrong lines"
            )

    def _identify(self, binary: Binary, files: list[str]) -> tuple[str, Binary]:
        """Return the name that the recording has for a file, and the file."""
        ids = self._build_ids
        found = [name for name in files if is_same_build(ids.get(name, ""), binary.build_id)]
        unverified = [name for name in files if not ids.get(name)]
        base = os.path.basename(os.path.realpath(binary.path))
        found += [name for name in unverified if os.path.basename(name) == base]
        found += [name for name in unverified if not os.path.exists(name)]
        if not found:
            raise InputError(self.path, describe_other_program(binary, files, ids))
        return found[0], binary


def require_sampled(program: str, times: Times, path: str) -> None:
    """Raise `InputError` unless the recording at `path` has samples of this very program."""
    binary = read_binary(program)
    for recorded in times.build_ids.values():
        if not recorded or is_same_build(recorded, binary.build_id):
            return
    files = [*dict.fromkeys(symbol.binary for symbol in times.symbols if _is_file(symbol.binary))]
    raise InputError(path, describe_other_program(binary, files, times.build_ids))


def is_same_build(recorded: str, actual: str) -> bool:
    """Compare two build ids. Older releases of perf pad a short one with zeros."""
    return bool(recorded and actual) and recorded.rstrip("0") == actual.rstrip("0")


def describe_ids(recorded: str, binary: Binary) -> str:
    return f"the build id was {recorded}, and is {binary.build_id or 'missing'} here"


def describe_other_program(binary: Binary, files: Sequence[str], ids: Mapping[str, str]) -> str:
    """Return why a recording of these files, heaviest first, is not of this binary."""
    base = os.path.basename(binary.path)
    ours = [name for name in files if not name.startswith(_SYSTEM)] or [*files, "the kernel"]
    sampled = next((name for name in files if os.path.basename(name) == base), ours[0])
    proof = f": {describe_ids(ids[sampled], binary)}" if ids.get(sampled) else ""
    return (
        f"was recorded from {sampled}, and {binary.path} is another binary{proof}. "
        "Record this one, or give the one that ran"
    )


def _is_file(name: str) -> bool:
    """Tell whether perf's name for a mapping is the path of a file.

    perf also has names for the kernel, for anonymous memory and for a JIT's symbols.
    """
    return name.startswith("/") and not name.startswith(("//", "/memfd:", "/tmp/perf-"))


def _is_newer(binary: str, recording: str) -> bool:
    return os.path.isfile(recording) and os.path.getmtime(binary) > os.path.getmtime(recording)
