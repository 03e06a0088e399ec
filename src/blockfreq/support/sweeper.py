"""Freeing modules in time.

A module and its functions refer to each other, so only the cycle collector frees them. It is woken
by counts of objects, and a module is few objects that hold many bytes.
"""

from __future__ import annotations

import gc


class Sweeper:
    """Runs the collector each time that `interval` bytes of IR have been noted."""

    def __init__(self, interval: int) -> None:
        self._interval = interval
        self._unswept = 0

    def note(self, size: int) -> None:
        self._unswept += size
        if self._unswept >= self._interval:
            self._unswept = 0
            gc.collect()
