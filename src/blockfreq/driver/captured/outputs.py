"""Keeping instrumented files from passing for plain ones, and the other way round.

A build system goes by the times of files, and knows nothing of our flags. So between sessions each
file that the wrapper made is dated 34 years back, and a plain build makes it again. A session gives
it its true time, and dates back whatever a plain build has put in its place.

`Index.outputs` holds each such file's true time in nanoseconds, or `_OUTDATED`.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from contextlib import suppress

from blockfreq.driver.captured.index import Index
from blockfreq.driver.captured.store import Store
from blockfreq.toolchain.wrapper.markers import marked_units_of

_SECOND = 10**9
_SHIFT = 2**30 * _SECOND
_OUTDATED = 0  # it stays dated back until the wrapper makes it again
_UNSEEN = 1


def track(store: Store, paths: Iterable[str]) -> None:
    """Note files that the wrapper has just made."""
    for path in paths:
        store.index.outputs[path] = _modified(store.absolute(path)) or _UNSEEN


def distrust(index: Index, paths: Iterable[str]) -> None:
    """Have the next build make these files again."""
    index.outputs.update(dict.fromkeys(paths, _OUTDATED))


def restore_times(store: Store) -> None:
    """Prepare the tree for a build with counters."""
    index = store.index
    known = {unit.id for unit in index.units}
    for name, true_time in index.outputs.items():
        path = store.absolute(name)
        found = _modified(path)
        if found is None:
            continue
        if true_time == _OUTDATED:
            _date_back(path, found)
        elif _is_same(found, true_time - _SHIFT):
            _set_time(path, true_time)
        elif not _is_same(found, true_time) and known.isdisjoint(marked_units_of(path)):
            index.outputs[name] = _OUTDATED
            _date_back(path, found)


def date_back(store: Store) -> None:
    """Prepare the tree for a plain build."""
    outputs = store.index.outputs
    for name, true_time in list(outputs.items()):
        path = store.absolute(name)
        found = _modified(path)
        if found is None:
            del outputs[name]
        elif _date_back(path, found) and true_time != _OUTDATED:
            outputs[name] = found


def instrumented_files(store: Store) -> list[str]:
    """Return the files that are still as the wrapper made them."""
    files = []
    for name, true_time in store.index.outputs.items():
        path = store.absolute(name)
        found = _modified(path)
        if found is not None and (_is_same(found, true_time - _SHIFT) or marked_units_of(path)):
            files.append(path)
    return files


def _date_back(path: str, found: int) -> bool:
    """Return False if that has been done already."""
    if found < time.time_ns() - _SHIFT // 2:
        return False
    _set_time(path, found - _SHIFT)
    return True


def _is_same(first: int, second: int) -> bool:
    """Tell whether two times of a file agree.

    An archive or another file system may have dropped the fraction of a second.
    """
    return first == second or first == second - second % _SECOND


def _modified(path: str) -> int | None:
    return os.stat(path).st_mtime_ns if os.path.isfile(path) else None


def _set_time(path: str, nanoseconds: int) -> None:
    with suppress(PermissionError):  # another user's file; the program itself still speaks up
        os.utime(path, ns=(nanoseconds, nanoseconds))
