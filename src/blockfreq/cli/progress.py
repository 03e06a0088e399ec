"""A progress bar, once a run has proved to be long."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import rich.progress

_DELAY = 0.5  # seconds; a short run neither flickers nor pays to import rich
_INTERVAL = 0.1


class Progress:
    def __init__(self, file_count: int, is_wanted: bool) -> None:
        self._file_count = file_count
        self._is_shown = is_wanted and sys.stderr.isatty()
        self._due = time.monotonic() + _DELAY
        self._bar: rich.progress.Progress | None = None

    def update(self, files: int, functions: int) -> None:
        if not self._is_shown or time.monotonic() < self._due:
            return
        bar = self._bar or self._start()
        bar.update(bar.task_ids[0], completed=files, functions=functions, refresh=True)
        self._due = time.monotonic() + _INTERVAL

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()

    def _start(self) -> rich.progress.Progress:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TimeRemainingColumn

        self._bar = Progress(
            BarColumn(),
            "{task.completed:,}/{task.total:,} files, {task.fields[functions]:,} functions",
            TimeRemainingColumn(),
            console=Console(stderr=True, soft_wrap=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        )
        self._bar.add_task("", total=self._file_count, functions=0)
        self._bar.start()
        return self._bar
