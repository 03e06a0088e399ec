"""What the user hears of a job: its progress once it has proved long, and its messages."""

from __future__ import annotations

import sys
import time
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from blockfreq.cli.output import say
from blockfreq.driver.diagnostics import Diagnostic, Kind
from blockfreq.driver.listener import Listener
from blockfreq.support.errors import BlockfreqError
from blockfreq.support.formatting import plural

if TYPE_CHECKING:
    import rich.progress

_DELAY = 0.5  # seconds; a short run neither flickers nor pays to import rich
_INTERVAL = 0.1
_MAX_WARNINGS = 10  # of one kind


class Console(Listener):
    def __init__(self, keeps_going: bool = False, shows_progress: bool = True) -> None:
        """With `keeps_going`, a bad file is reported at once, and the others go on."""
        self.shows_progress = shows_progress and sys.stderr.isatty()
        self._keeps_going = keeps_going
        self._bad_files = 0
        self._due = time.monotonic() + _DELAY
        self._bar: rich.progress.Progress | None = None

    def progress(self, files_read: int, file_count: int, functions: int) -> None:
        if not self.shows_progress or time.monotonic() < self._due:
            return
        bar = self._bar or self._start()
        done = 0 if file_count == 1 else files_read
        bar.update(
            bar.task_ids[0], total=file_count, completed=done, functions=functions, refresh=True
        )
        self._due = time.monotonic() + _INTERVAL

    def stop_progress(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

    def bad_file(self, error: BlockfreqError) -> None:
        if not self._keeps_going:
            raise error
        self._bad_files += 1
        say(f"error: {error}")

    def tell(self, diagnostics: list[Diagnostic]) -> None:
        for kind, group in groupby(diagnostics, lambda diagnostic: diagnostic.kind):
            messages = [diagnostic.message for diagnostic in group]
            if kind is Kind.NOTE:
                for message in messages:
                    say(message)
            else:
                warn(messages)

    def require_good_files(self) -> None:
        """Raise if the results, which are written by now, leave out a file."""
        if self._bad_files:
            raise BlockfreqError(f"the results leave out {plural(self._bad_files, 'bad file')}")

    def _start(self) -> rich.progress.Progress:
        import rich.console
        from rich.progress import BarColumn, Progress, TimeRemainingColumn

        self._bar = Progress(
            BarColumn(),
            "{task.completed:,}/{task.total:,} files, {task.fields[functions]:,} functions",
            TimeRemainingColumn(),
            console=rich.console.Console(stderr=True, soft_wrap=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        )
        self._bar.add_task("", total=1, functions=0)
        self._bar.start()
        return self._bar


def warn(messages: Sequence[str]) -> None:
    """Print the first few of some warnings, and how many more there are."""
    for message in messages[:_MAX_WARNINGS]:
        say(f"warning: {message}")
    if len(messages) > _MAX_WARNINGS:
        say(f"warning: and {len(messages) - _MAX_WARNINGS:,} more like these")
