"""Stopping processes together with all that they have started."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil
from psutil import Process

_GRACE_SECONDS = 0.4  # in which make deletes half-built targets, and clang its temporary files


def stop_trees(pids: Iterable[int], with_orphans: bool) -> None:
    """Send SIGTERM to these processes and their descendants, and soon SIGKILL to what is left."""
    tree = set(_orphans() if with_orphans else ())
    for pid in pids:
        with suppress(psutil.Error):
            tree.add(Process(pid))
    for end in (Process.terminate, Process.kill):
        _freeze(tree)
        _apply(end, tree)
        _apply(Process.resume, tree)
        deadline = time.monotonic() + _GRACE_SECONDS
        while (tree := set(filter(_is_alive, tree))) and time.monotonic() < deadline:
            time.sleep(0.005)


def _freeze(tree: set[Process]) -> None:
    """Add all descendants to `tree`, and suspend each so that it cannot fork behind our back."""
    new = set(tree)
    while new:
        _apply(Process.suspend, new)
        parents = {process.pid for process in tree}
        new = {process for process, parent in _parents().items() if parent in parents} - tree
        tree |= new


def _orphans() -> list[Process]:
    """Return the processes that have lost their parent, in the process group that we lead.

    Ctrl-C kills a shell script before we can look, but not what the script put in the background.
    """
    parents = _parents()
    group = [process for process in parents if _group_of(process) == os.getpid()]
    known = {os.getppid(), *(process.pid for process in group)}
    return [process for process in group if parents[process] not in known]


def _parents() -> dict[Process, int]:
    parents = {}
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = Process(pid)
            parents[process] = process.ppid()
    return parents


def _group_of(process: Process) -> int | None:
    with suppress(OSError, AttributeError):  # it is gone, or this system has no groups
        return os.getpgid(process.pid)
    return None


def _is_alive(process: Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _apply(action: Callable[[Process], None], processes: Iterable[Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            action(process)
