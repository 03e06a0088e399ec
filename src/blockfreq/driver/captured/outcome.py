"""What `build` and `run` report, and the warnings that a store gives cause for."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from blockfreq.driver.captured.cargo import program_name
from blockfreq.driver.captured.index import DEFAULT_WORKLOAD, CapturedUnit, Index
from blockfreq.driver.captured.pruning import Freshness
from blockfreq.driver.captured.store import Store
from blockfreq.support.formatting import format_names, plural

_MAX_NAMES = 5


class Outcome(NamedTuple):
    """How a captured build or workload ended."""

    status: int  # the command's own, as a shell gives it: 128 + N after signal N
    summary: str
    warnings: list[str]


def listed(names: Sequence[str]) -> str:
    """Return the first few names for a message, and how many others there are."""
    return format_names(names, _MAX_NAMES)


def uncaptured_warnings(store: Store, current: Index, is_brief: bool = False) -> Iterator[str]:
    """Name every object that was linked without counters, or only the first few."""
    programs = (each for each in current.programs if not each.ran_in_build)
    names = sorted({store.shown(name) for each in programs for name in each.uncaptured})
    if names:
        objects = listed(names) if is_brief else ", ".join(names)
        yield (
            f"not captured, since built without blockfreq: {objects}. Remove "
            f"{'it' if len(names) == 1 else 'them'}, or clean the tree (as by `make clean`), and "
            "run `blockfreq build` again"
        )


def unoptimized_warnings(store: Store, units: Sequence[CapturedUnit]) -> Iterator[str]:
    """Name the sources that were compiled without optimisation, and so without their hints."""
    for is_rust, level, remedy in (
        (False, "-O0, where clang emits no hints", _OPTIMIZING_C),
        (True, "opt-level 0, where rustc emits no hints", "Add --release"),
    ):
        sources = [u.source for u in units if u.is_rust == is_rust and not u.is_optimized]
        if sources:
            names = listed(sorted({store.shown(source) for source in sources}))
            yield f"compiled at {level}, and not as your release is: {names}. {remedy}"


_OPTIMIZING_C = "Use CFLAGS=-O2, -DCMAKE_BUILD_TYPE=Release or Meson's --buildtype=release"


def stale_warnings(store: Store, current: Index) -> Iterator[str]:
    """Name each workload that has runs of older code."""
    freshness = Freshness(current)
    for name in dict.fromkeys(run.name for run in current.runs):
        runs = [run for run in current.runs if run.name == name]
        stale = [(r, each) for r in runs for each in r.counts if not freshness.is_fresh(each)]
        if stale:
            programs = sorted({program_name(store, c.program) for _, c in stale if c.program})
            naming = "" if name == DEFAULT_WORKLOAD else f" --name {shlex.quote(name)}"
            command = stale[-1][0].command
            again = f"blockfreq run{naming} -- {shlex.join(command.words)}"
            if (folder := store.shown(command.directory)) != ".":
                again = f"(cd {shlex.quote(folder)} && {again})"
            yield (
                f"the workload {name!r} is stale: it ran older code"
                f"{' of ' + listed(programs) if programs else ''}, and those counts are left out. "
                f"Run it again: {again}"
            )


def describe_contents(current: Index) -> str:
    programs = [
        program for program in current.programs if program.units and not program.ran_in_build
    ]
    return f"{plural(len(current.units), 'unit')} and {plural(len(programs), 'linked file')}"
