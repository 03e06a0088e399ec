"""Running one task over all of a command's inputs: where it runs, and what the user hears."""

from __future__ import annotations

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from itertools import chain
from typing import TypeVar

from blockfreq.analysis.options import Diagnostics, Options
from blockfreq.analysis.views import Analysis
from blockfreq.cli import options
from blockfreq.cli.output import say
from blockfreq.cli.progress import Progress
from blockfreq.driver.batch import FileResult, Item, run_here, run_on, size_of, values_of
from blockfreq.support.errors import BlockfreqError, InputError
from blockfreq.support.formatting import plural

T = TypeVar("T")

# About 50 ms of work, which is what it takes to start processes.
_BYTES_PER_WORKER = 1 << 20
_PENDING_PER_WORKER = 3


def add_options(parser: ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "-j",
        "--jobs",
        type=_job_count,
        default=1,
        metavar="N",
        help="share the files among N processes, or 'auto' for one per core (default: 1)",
    )
    where.add_argument(
        "--scheduler", metavar="ADDRESS", help="share the files among a Dask cluster's workers"
    )


def _job_count(text: str) -> int:
    if text == "auto":
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a positive number or 'auto', not {text!r}")
    return int(text)


class Batch:
    """One run over a command's inputs. A bad file is reported at once, and the others go on."""

    def __init__(self, arguments: Namespace, settings: Options, shows_progress: bool) -> None:
        self.failures = 0
        self._arguments = arguments
        self._settings = settings
        self._inputs = options.find_inputs(arguments)
        self._progress = Progress(self._inputs.file_count, shows_progress)
        self._diagnostics = Diagnostics()

    def values(self, task: Callable[[Analysis], T]) -> Generator[T, None, None]:
        """Yield `task`'s value for each function. Close this, so that its workers stop."""
        parts = self._inputs.parts()
        first = _look_ahead(parts, self._arguments.jobs)
        if len(first) == 1 and self._arguments.scheduler is None:
            yield from self._lone_file(first.pop(), task)
        else:
            with ExitStack() as stack:
                results = self._start(first, parts, task, stack)
                stack.enter_context(closing(self._progress))
                yield from self._many_files(results)
        options.report_skipped(self._inputs)
        options.report_diagnostics(self._diagnostics, self._settings)
        if self.failures:
            say(f"error: the results leave out {plural(self.failures, 'bad file')}")

    def _lone_file(self, part: Item, task: Callable[[Analysis], T]) -> Iterator[T]:
        """Nothing else would finish after a fault, so the values need not be held back."""
        if isinstance(part, InputError):
            raise part
        with closing(self._progress):
            for value in values_of(part, task, self._settings, self._diagnostics):
                self._progress.update(0, self._diagnostics.functions)
                yield value

    def _many_files(self, results: Iterator[FileResult[T]]) -> Iterator[T]:
        successes = 0
        for result in results:
            if result.error is None:
                successes += 1
            else:
                self.failures += 1
                say(f"error: {result.error}")
            self._diagnostics.add(result.diagnostics)
            self._progress.update(self._inputs.files_read, self._diagnostics.functions)
            yield from result.values
        if not successes:
            raise BlockfreqError("no input could be read")

    def _start(
        self,
        first: list[Item],
        rest: Iterator[Item],
        task: Callable[[Analysis], T],
        stack: ExitStack,
    ) -> Iterator[FileResult[T]]:
        jobs = min(self._arguments.jobs, len(first), sum(map(size_of, first)) // _BYTES_PER_WORKER)
        address = self._arguments.scheduler
        parts = chain(_emptying(first), rest)
        if address is None and jobs < 2:
            return run_here(parts, task, self._settings)

        from blockfreq.driver.executors import dask_cluster, local_processes

        place = local_processes(jobs) if address is None else dask_cluster(address)
        executor, workers = stack.enter_context(place)
        if not workers:
            say(f"waiting for workers to join the cluster at {address}")
        pending = _PENDING_PER_WORKER * max(workers, 2)
        return stack.enter_context(closing(run_on(executor, pending, parts, task, self._settings)))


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


def _emptying(items: list[Item]) -> Iterator[Item]:
    """Yield the items, letting go of each."""
    items.reverse()
    while items:
        yield items.pop()
