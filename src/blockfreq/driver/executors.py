"""The executors behind `--jobs` and `--scheduler`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from blockfreq.driver.pool import WorkerPool
from blockfreq.support.errors import BlockfreqError, ToolError
from blockfreq.support.extras import needs_extra

_CONNECT_SECONDS = 10


@contextmanager
def local_processes(count: int, prepare: Callable[[], object]) -> Iterator[Executor]:
    """Yield a pool whose workers have each called `prepare`.

    No worker outlives this block, nor this process, however it ends.
    """
    with WorkerPool() as pool:
        for _ in range(count):
            pool.add_worker(prepare)
        yield pool


@contextmanager
def dask_cluster(address: str) -> Iterator[tuple[Executor, int]]:
    """Yield a cluster and its count of threads. Dask runs a lost worker's tasks elsewhere."""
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
        except (BlockfreqError, MemoryError):
            raise
        except Exception as error:  # whatever went wrong on another machine
            raise ToolError(
                f"the Dask cluster at {address} failed: {error!r}. Its scheduler and workers need "
                "this version of blockfreq, and memory for the largest module"
            ) from error
