"""Remembering how numbers are spelled, since a program's frequencies and probabilities repeat.

`lru_cache` is slow on them: most differ only in their high bits, so their hashes collide.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Final, Generic, TypeVar, final

from mypy_extensions import i64

T = TypeVar("T")

_SLOTS: Final = 65_521  # a prime
_SCALE: Final = 1e12  # makes a large integer of a logarithm


@final
class _Entry(Generic[T]):
    def __init__(self, value: float, text: T) -> None:
        self.value = value
        self.text = text


@final
class Memo(Generic[T]):
    """A function of one float, with a cache in which a new value takes an old one's slot."""

    def __init__(self, spell: Callable[[float], T]) -> None:
        self._spell = spell
        self._entries: list[_Entry[T] | None] = [None] * _SLOTS

    def of(self, value: float) -> T:
        if math.isinf(value) or math.isnan(value):
            return self._spell(value)
        # Unlike `hash` and `frexp`, the logarithm compiles to code that makes no object.
        slot = i64(math.log(value) * _SCALE) % _SLOTS if value > 0.0 else i64(0)
        entry = self._entries[slot]
        if entry is None or entry.value != value:
            entry = self._entries[slot] = _Entry(value, self._spell(value))
        return entry.text
