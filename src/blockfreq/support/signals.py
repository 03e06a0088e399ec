"""The signals that ask us to stop: letting them act in compiled code, and making them wait."""

from __future__ import annotations

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

STOP_SIGNALS = tuple(
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
)


def check_signals() -> None:
    """Let a pending signal act. Compiled loops that may run for long call this now and then.

    Only the interpreter runs signal handlers, and it does so on entering any function. So this
    one needs no body, but its module must never be compiled.
    """


@contextmanager
def catching(numbers: Sequence[int]) -> Iterator[list[int]]:
    """Yield a list that collects these signals, in place of their Python handlers."""
    caught: list[int] = []
    handlers = {}
    try:
        with suppress(ValueError):  # this is not the main thread, so no handler interrupts it
            for number in numbers:
                if callable(signal.getsignal(number)):
                    handlers[number] = signal.signal(number, lambda n, _: caught.append(n))
        yield caught
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Make a signal wait until this block ends. Children would inherit a signal mask."""
    caught: list[int] = []
    try:
        with catching(STOP_SIGNALS) as caught:
            yield
    finally:
        if caught:
            signal.raise_signal(caught[0])
