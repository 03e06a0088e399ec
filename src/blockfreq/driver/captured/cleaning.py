"""`clean`: the way back to a tree without counters, and forgetting runs."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from blockfreq.driver.captured import outputs
from blockfreq.driver.captured.selection import require_workloads
from blockfreq.driver.captured.session import Session
from blockfreq.driver.captured.store import Store
from blockfreq.support.errors import InputError
from blockfreq.support.formatting import plural


def forget_workloads(store: Store, names: Sequence[str]) -> str:
    """Remove the runs of some workloads. Return a summary."""
    with Session(store, is_workload=False), store.locked() as index:
        require_workloads(store, names)
        count = sum(run.name in names for run in index.runs)
        index.runs = [run for run in index.runs if run.name not in names]
        store.save()
    return f"removed {plural(count, 'run')}"


def clean_tree(store: Store) -> str:
    """Remove the files that have counters, and then the store. Return a summary."""
    with Session(store, is_workload=False):
        pass  # which takes in what a killed build has left
    name = store.name
    with store.locked():
        if any(store.path.glob("sessions/*")):
            raise InputError(name, "is in use by a build or a workload; wait for its end")
        files = {*outputs.instrumented_files(store), *_cargo_files(store)}
        for path in files:
            os.unlink(path)
        shutil.rmtree(store.path)
    return f"removed {plural(len(files), 'file')} with counters, and {name}. Now build as usual"


def _cargo_files(store: Store) -> Iterator[str]:
    """Yield every name of the files that rustc has made under Cargo.

    Cargo gives a finished file a second name, beside it or one folder up.
    """
    for unit in store.index.units:
        for output in map(Path, map(store.absolute, unit.outputs if unit.is_rust else [])):
            if output.parent.name in ("deps", "examples") and output.is_file():
                for other in [*output.parent.iterdir(), *output.parent.parent.iterdir()]:
                    with suppress(OSError):
                        if other.samefile(output):
                            yield str(other)
