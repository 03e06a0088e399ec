"""Sharing one module's functions among processes, for `--jobs`.

A module does not pickle, and to index it again in each worker would cost much of the gain. So the
workers are forks, made once it is indexed. They need no instructions either: each takes every n-th
item, this process among them, and sends its results down a pipe, which holds it back if it runs
far ahead.
"""

from __future__ import annotations

import os
import pickle
import signal
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from typing import Any, BinaryIO, NoReturn, TypeVar

from blockfreq.support.errors import ToolError
from blockfreq.support.files import add_inputs, take_inputs
from blockfreq.support.signals import STOP_SIGNALS, uninterrupted

T = TypeVar("T")
R = TypeVar("R")

_PARENT_CHECK_SECONDS = 0.25
_PIPE_BYTES = 1 << 20  # the most that Linux allows by default


def map_in_forks(work: Callable[[T], R], items: Sequence[T], jobs: int) -> Generator[R, None, None]:
    """Yield what `map` would. Results and errors must pickle. Close this, so that the forks end."""
    with ExitStack() as stack:
        pipes = [_fork(stack, work, items[turn::jobs]) for turn in range(1, jobs)]
        for number, item in enumerate(items):
            yield _receive(pipes[number % jobs - 1]) if number % jobs else work(item)


def become_worker(parent: int) -> None:
    """Leave the terminal's signals to the parent, and end if the parent does."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL if number == signal.SIGTERM else signal.SIG_IGN)
    if sys.platform != "win32":  # there, the pipe ends with the parent
        signal.signal(signal.SIGALRM, lambda *_: os.getppid() == parent or os._exit(1))
        signal.setitimer(signal.ITIMER_REAL, _PARENT_CHECK_SECONDS, _PARENT_CHECK_SECONDS)


def cannot_start(error: OSError) -> ToolError:
    return ToolError(f"cannot start workers: {error.strerror}; lower --jobs")


def worker_lost() -> ToolError:
    return ToolError("a worker process was killed; if memory ran out, lower --jobs")


def _fork(stack: ExitStack, work: Callable[[T], R], items: Sequence[T]) -> BinaryIO:
    """Start a worker that lasts as long as `stack`, and return the pipe of its results."""
    import fcntl

    parent = os.getpid()
    try:
        with uninterrupted():
            reading, writing = os.pipe()
            pipe = stack.enter_context(open(reading, "rb"))  # noqa: SIM115
            with open(writing, "wb") as theirs:
                with suppress(OSError):
                    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
                pid = os.fork()
                if pid == 0:
                    _serve(theirs, parent, work, items)
            stack.callback(_end, pid)
    except OSError as error:
        raise cannot_start(error) from error
    return pipe


def _serve(pipe: BinaryIO, parent: int, work: Callable[[T], R], items: Sequence[T]) -> NoReturn:
    try:
        become_worker(parent)
        for item in items:
            try:
                message = pickle.dumps((work(item), None, take_inputs()))
            except Exception as error:
                message = pickle.dumps((None, error, take_inputs()))
            pipe.write(message)
            pipe.flush()
    finally:
        os._exit(0)  # the stack above, and all that it would clean up, is the parent's


def _receive(pipe: BinaryIO) -> Any:
    try:
        value, error, inputs = pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):
        raise worker_lost() from None
    add_inputs(inputs)
    if error is not None:
        raise error
    return value


def _end(pid: int) -> None:
    with uninterrupted(), suppress(ChildProcessError, ProcessLookupError):  # if SIGCHLD is ignored
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
