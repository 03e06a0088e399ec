"""Where a job runs: in this process, in processes of its own, on a cluster or on an executor."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from blockfreq.analysis.options import Options
from blockfreq.driver.batch import FileResult, Item, run_here, run_on, size_of
from blockfreq.driver.diagnostics import Diagnostic, Kind
from blockfreq.driver.listener import Listener
from blockfreq.driver.task import Task

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")

# About 50 ms of work, which is what it takes to start processes.
_BYTES_PER_WORKER = 1 << 20
_PENDING_PER_WORKER = 3


class Workers(NamedTuple):
    jobs: int = 1  # processes to start, if the input is worth them
    scheduler: str | None = None  # the address of a Dask cluster
    executor: Executor | None = None  # the caller's own
    max_pending: int | None = None  # groups of files that it is given at a time

    @property
    def are_given(self) -> bool:
        """Whether they exist already, so that even one file is sent to them."""
        return self.scheduler is not None or self.executor is not None

    def forks_for(self, part: Item) -> int:
        """Return how many processes should share the functions of the only file of a job."""
        can_fork = sys.platform == "linux"  # other systems' libraries do not survive a fork
        return max(1, min(self.jobs, size_of(part) // _BYTES_PER_WORKER)) if can_fork else 1


def run_parts(
    parts: Iterator[Item], task: Task[T], options: Options, workers: Workers, listener: Listener
) -> Generator[FileResult[T], None, None]:
    """Yield each part's result, in order. Close this, so that the workers stop."""
    if workers.are_given:
        yield from _run_on_given(parts, task, options, workers, listener)
        return
    first = _look_ahead(parts, workers.jobs) if workers.jobs > 1 else []
    jobs = min(workers.jobs, len(first), sum(map(size_of, first)) // _BYTES_PER_WORKER)
    parts = resume(first, parts)
    if jobs < 2:
        yield from run_here(parts, task, options)
        return

    from blockfreq.driver.executors import local_processes
    from blockfreq.driver.sent_options import InstalledOptions

    with local_processes(jobs, partial(InstalledOptions.install, options)) as pool:
        yield from run_on(pool, _PENDING_PER_WORKER * jobs, parts, task, InstalledOptions())


def _run_on_given(
    parts: Iterator[Item], task: Task[T], options: Options, workers: Workers, listener: Listener
) -> Iterator[FileResult[T]]:
    from blockfreq.driver.executors import dask_cluster
    from blockfreq.driver.sent_options import PickledOptions

    pickled = PickledOptions(options)
    if workers.executor is not None:
        pending = workers.max_pending or 2 * (os.cpu_count() or 1)
        yield from run_on(workers.executor, pending, parts, task, pickled)
    elif workers.scheduler is not None:
        with dask_cluster(workers.scheduler) as (cluster, count):
            if not count:
                waiting = f"waiting for workers to join the cluster at {workers.scheduler}"
                listener.tell([Diagnostic(Kind.NOTE, waiting)])
            yield from run_on(cluster, _PENDING_PER_WORKER * max(count, 2), parts, task, pickled)


def _look_ahead(parts: Iterator[Item], jobs: int) -> list[Item]:
    """Take enough parts to tell whether there are several, and how many workers they are worth."""
    size = 0
    first: list[Item] = []
    for part in parts:
        first.append(part)
        size += size_of(part)
        if size >= jobs * _BYTES_PER_WORKER and len(first) >= max(2, jobs):
            break
    return first


def resume(taken: list[Item], rest: Iterator[Item]) -> Iterator[Item]:
    """Yield the parts that were taken ahead, letting go of each, and then the rest."""
    while taken:
        yield taken.pop(0)
    yield from rest
