"""The executors behind `--jobs` and `--scheduler`. Each yields itself and its count of workers."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager

from blockfreq.support.errors import BlockfreqError, ToolError
from blockfreq.support.extras import needs_extra

_CONNECT_SECONDS = 10


@contextmanager
def local_processes(count: int) -> Iterator[tuple[Executor, int]]:
    """No worker outlives this block, nor this process, however it ends."""
    # A fork starts with our modules loaded. Other systems' libraries do not survive one.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(count, context, initializer=_prepare_worker)
    try:
        _start(pool)
        yield pool, count
    except BrokenExecutor:
        raise ToolError("a worker process was killed; if memory ran out, lower --jobs") from None
    finally:
        # Workers finish what they hold. One killed while it sends a result would hang the pool.
        with _interrupts_deferred():
            pool.shutdown(cancel_futures=True)


def _start(pool: Executor) -> None:
    """Ctrl-C reaches workers too, so it waits until they have been told to ignore it."""
    with _interrupts_deferred():
        try:
            pool.submit(int)
        except OSError as error:
            for worker in multiprocessing.active_children():
                worker.kill()
            raise ToolError(f"cannot start workers: {error.strerror}; lower --jobs") from error


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent is not None:
        parent.join()
        os._exit(1)


@contextmanager
def dask_cluster(address: str) -> Iterator[tuple[Executor, int]]:
    """Dask runs the tasks of a lost worker again elsewhere."""
    with needs_extra("dask", "--scheduler"):
        import dask
        import distributed

    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ToolError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    # Our tasks carry their IR, on purpose.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        try:
            yield client.get_executor(pure=False), sum(client.nthreads().values())
        except (BlockfreqError, BrokenPipeError, MemoryError):
            raise
        except Exception as error:  # whatever went wrong on another machine
            raise ToolError(
                f"the Dask cluster at {address} failed: {error!r}. Its scheduler and workers need "
                "this version of blockfreq, and memory for the largest module"
            ) from error
