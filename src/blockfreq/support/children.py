"""Child processes that never outlive their use, and neither does anything that they started.

Children stay in our process group, as make's do, so they can read the terminal, and Ctrl-Z or a
signal to the whole group reaches them. The price is that we must search for their descendants.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from blockfreq.support.errors import ToolError
from blockfreq.support.files import StrPath
from blockfreq.support.signals import uninterrupted

if TYPE_CHECKING:
    from subprocess import Popen

_running: set[Popen[bytes]] = set()  # of all threads
_is_exiting = False


@contextmanager
def running(command: Sequence[StrPath], **options: Any) -> Iterator[Popen[bytes]]:
    """Start a program with `Popen`'s options, or raise `ToolError`, and yield its process.

    The end of the block waits for it. If the block is left by an exception, as after a signal or
    when a generator is closed, the program and its descendants are stopped.
    """
    process = None
    try:
        with uninterrupted():
            process = _start(command, options)
            _running.add(process)
        if _is_exiting:
            raise ToolError(f"{command[0]} was stopped")
        yield process
        _close_pipes(process)
        process.wait()
    except BaseException:
        if process is not None:
            _stop([process])
            _close_pipes(process)
            process.wait()
        raise
    finally:
        _running.discard(process)


def stop_all_children() -> None:
    """Stop the children of every thread, and any later ones. Only for a process about to exit."""
    global _is_exiting
    _is_exiting = True
    if _running:
        _stop(list(_running))


def _start(command: Sequence[StrPath], options: dict[str, Any]) -> Popen[bytes]:
    from subprocess import Popen

    program = os.fspath(command[0])
    try:
        return Popen(command, **options)
    except OSError as error:
        culprit = "" if error.filename in (None, command[0], program) else f"{error.filename}: "
        raise ToolError(f"cannot run {program}: {culprit}{error.strerror}") from error
    except ValueError as error:  # a NUL in an argument, which a JSON file can bring
        raise ToolError(f"cannot run {program}: {error}") from error


def _stop(processes: list[Popen[bytes]]) -> None:
    with uninterrupted():
        try:
            from blockfreq.support.process_tree import stop_trees

            pids = [process.pid for process in processes if process.returncode is None]
            stop_trees(pids, with_orphans=_is_exiting)
        finally:
            for process in processes:
                process.kill()


def _close_pipes(process: Popen[bytes]) -> None:
    for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
        with suppress(BrokenPipeError):
            pipe.close()
