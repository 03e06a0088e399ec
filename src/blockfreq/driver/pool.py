"""The pool of processes behind `--jobs`.

`ProcessPoolExecutor` hangs if a worker dies halfway through a result, since all share one pipe, and
also if one of its threads cannot start. Here each worker has a pipe of its own, which ends when the
worker does, and there are no threads: results are collected while the caller waits for one.
"""

from __future__ import annotations

import multiprocessing
import os
import sys
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from blockfreq.driver.forks import become_worker, cannot_start, worker_lost
from blockfreq.support.files import add_inputs, take_inputs
from blockfreq.support.signals import uninterrupted

T = TypeVar("T")


class WorkerPool(Executor):
    """For one thread, which must wait by `Future.result`. A lost worker raises `ToolError`."""

    def __init__(self) -> None:
        self._processes: list[BaseProcess] = []
        self._idle: list[Connection] = []
        self._busy: dict[Connection, Future[Any]] = {}
        self._queue: deque[tuple[Future[Any], Callable[[], object]]] = deque()

    def add_worker(self, prepare: Callable[[], object]) -> None:
        # A fork starts with our modules loaded. Other systems' libraries do not survive one.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        try:
            ours, theirs = context.Pipe()
            with theirs, uninterrupted():
                process = context.Process(target=_serve, args=(theirs, os.getpid(), prepare))
                process.start()
                self._processes.append(process)
        except OSError as error:
            raise cannot_start(error) from error
        self._idle.append(ours)

    def submit(self, function: Callable[..., T], /, *arguments: Any, **named: Any) -> Future[T]:
        future: Future[T] = _PoolFuture(self)
        self._queue.append((future, partial(function, *arguments, **named)))
        self.exchange(timeout=0)
        return future

    def exchange(self, timeout: float | None) -> None:
        """Collect the results that come within `timeout`, and give the idle workers new tasks."""
        try:
            ready = wait(self._busy, timeout) if self._busy else []
            for pipe in [pipe for pipe in self._busy if pipe in ready]:
                value, error, inputs = pipe.recv()
                add_inputs(inputs)
                future = self._busy.pop(pipe)
                if error is None:
                    future.set_result(value)
                else:
                    future.set_exception(error)
                self._idle.append(pipe)
            while self._idle and self._queue:
                future, task = self._queue.popleft()
                if future.set_running_or_notify_cancel():
                    self._idle[-1].send(task)
                    self._busy[self._idle.pop()] = future
        except (EOFError, OSError):
            raise worker_lost() from None

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """End the workers at once. They hold nothing that needs cleaning up."""
        with uninterrupted():
            for process in self._processes:
                process.kill()
            for process in self._processes:
                process.join()
            for pipe in (*self._idle, *self._busy):
                pipe.close()


class _PoolFuture(Future[T]):
    def __init__(self, pool: WorkerPool) -> None:
        super().__init__()
        self._pool = pool

    def result(self, timeout: float | None = None) -> T:
        while not self.done():
            self._pool.exchange(timeout=None)
        return super().result()


def _serve(pipe: Connection, parent: int, prepare: Callable[[], object]) -> None:
    become_worker(parent)
    prepare()
    with suppress(Exception):  # the parent finds us gone, and says so
        while True:
            try:
                pipe.send((pipe.recv()(), None, take_inputs()))
            except Exception as error:
                pipe.send((None, error, take_inputs()))
