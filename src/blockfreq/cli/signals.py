"""Ctrl-C, SIGTERM and SIGHUP all stop our children, and then unwind the stack to clean up."""

from __future__ import annotations

import math
import signal
import time

from blockfreq.support.children import stop_all_children
from blockfreq.support.signals import STOP_SIGNALS

# A repeat within this time would only cut the cleaning short. `timeout` sends its signal twice.
_CLEANUP_SECONDS = 2


class Stopped(KeyboardInterrupt):
    """A signal asks the command to end. `status` is what shells report for it."""

    def __init__(self, number: int) -> None:
        self.status = 128 + number


def handle_stop_signals() -> None:
    """Make each raise `Stopped`, unless our parent has it ignored, as `nohup` does."""
    latest = -math.inf

    def stop(number: int, _: object) -> None:
        nonlocal latest
        if time.monotonic() - latest > _CLEANUP_SECONDS:
            latest = time.monotonic()
            try:
                stop_all_children()  # other threads see no exception, and would wait for theirs
            finally:
                raise Stopped(number)

    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)


def ignore_stop_signals() -> None:
    """Let a command that has finished exit with its own status."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
