"""Waiting for several child processes at once, each in a thread."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Thread
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def map_in_threads(job: Callable[[T], R], items: Sequence[T], count: int) -> list[R]:
    """Return each `job(item)`, from up to `count` threads, or raise the first item's error.

    This thread is one of them, so the work gets done even where no other can start. None of the
    others is left afterwards, and so the caller is free to fork.
    """
    waiting = deque(enumerate(items))
    results: dict[int, R] = {}
    errors: dict[int, Exception] = {}

    def work() -> None:
        with suppress(IndexError):  # nothing is waiting
            while not errors:
                number, item = waiting.popleft()
                try:
                    results[number] = job(item)
                except Exception as error:
                    errors[number] = error

    helpers: list[Thread] = []
    try:
        with suppress(RuntimeError):
            for _ in range(min(count, len(items)) - 1):
                helper = Thread(target=work)
                helper.start()
                helpers.append(helper)
        work()
    finally:
        waiting.clear()
        for helper in helpers:
            helper.join()
    if errors:
        raise errors[min(errors)]
    return [results[number] for number in range(len(items))]
