"""`clean`: the way back to a tree without counters, and forgetting runs."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence

from blockfreq.driver.captured import outputs
from blockfreq.driver.captured.cargo import cargo_names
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
        files = set(outputs.instrumented_files(store))
        for path in (path for unit in store.index.units if unit.is_rust for path in unit.outputs):
            files.update(cargo_names(store.absolute(path)))
        for path in files:
            os.unlink(path)
        shutil.rmtree(store.path)
    return f"removed {plural(len(files), 'file')} with counters, and {name}. Now build as usual"
