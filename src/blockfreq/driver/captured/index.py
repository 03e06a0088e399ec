"""What a store knows of a build and its runs. The names here are those of the stored JSON.

A path is relative to the project's folder, so that the tree can move. A blob is the name of a file
in the store's `data`. A field that is added later needs a default, so that older stores still open.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

DEFAULT_WORKLOAD = "default"


class Command(NamedTuple):
    words: list[str]
    directory: str


class CapturedUnit(NamedTuple):
    """One compilation of a source file or a crate."""

    id: str  # of this compilation; its object carries it
    key: str  # of its output and its IR, and so the same when the same code is compiled again
    source: str
    outputs: list[str]  # its object first, or its program if that was made in one step
    command: Command  # compiles it alone, with the real compiler and none of our flags
    modules: list[dict[str, str]]  # blobs: "ir", and the other texts of `Origin` by their names
    checksums: dict[str, int]  # of the project's files that its code comes from
    home: str  # the absolute path that the project's folder had
    session: int  # when the `build` or `run` that made it began
    is_optimized: bool
    is_rust: bool
    crates: list[str]  # the libraries that it uses, if it is a crate
    keeps_source: bool = True  # False if the build itself removed the source after use


class Program(NamedTuple):
    """An executable or a shared library."""

    id: str  # of this link; its counts come under this name
    output: str
    command: Command  # links it, with none of our flags
    units: list[str]  # the ids of those that are really in it
    uncaptured: list[str]  # the project's other objects that it was linked with
    session: int
    ran_in_build: bool = False  # as a code generator does


class Counts(NamedTuple):
    """What all the processes of one program counted in one run."""

    program: str  # its path; empty if the workload built it and removed it again
    units: list[str]  # their keys
    profile: str  # a blob in LLVM's indexed format


class Run(NamedTuple):
    """One run of a workload, with the counts of each program that it started."""

    name: str  # of its workload
    command: Command
    status: int
    counts: list[Counts]


@dataclass
class Index:
    """Lists are in order of time."""

    root: str  # the project's folder, as seen from the store
    token: str  # is drawn anew when nothing that was built earlier may be reused
    compiler: str | None = None
    dropped_flags: list[str] = field(default_factory=list)
    counts_hints: bool = False  # the last `build` had `--hints`
    builds: list[Command] = field(default_factory=list)  # the user's commands that succeeded
    units: list[CapturedUnit] = field(default_factory=list)
    programs: list[Program] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    outputs: dict[str, int] = field(default_factory=dict)  # see outputs.py

    def blobs(self) -> set[str]:
        texts = {blob for unit in self.units for module in unit.modules for blob in module.values()}
        return texts | {counts.profile for run in self.runs for counts in run.counts}


_LISTS: dict[str, Any] = {
    "builds": Command,
    "units": CapturedUnit,
    "programs": Program,
    "runs": Run,
}


def encode_index(index: Index) -> bytes:
    lists = {name: [_encode(record) for record in getattr(index, name)] for name in _LISTS}
    return json.dumps({**vars(index), **lists}, separators=(",", ":")).encode()


def decode_index(content: bytes) -> Index:
    """Raise `ValueError`, `TypeError` or `KeyError` if this is no index."""
    fields = json.loads(content)
    for name, kind in _LISTS.items():
        fields[name] = [_decode(kind, record) for record in fields[name]]
    return Index(**fields)


def _encode(record: Any) -> dict[str, Any]:
    fields: dict[str, Any] = record._asdict()
    if "command" in fields:
        fields["command"] = _encode(record.command)
    if "counts" in fields:
        fields["counts"] = [_encode(counts) for counts in record.counts]
    return fields


def _decode(kind: Any, fields: dict[str, Any]) -> Any:
    if "command" in fields:
        fields["command"] = Command(**fields["command"])
    if "counts" in fields:
        fields["counts"] = [Counts(**counts) for counts in fields["counts"]]
    return kind(**fields)
