"""Floats that never overflow or underflow: a float, and a count of factors of 2**512.

Thirty-five nested loops of a billion trips are past the range of a float, and so is the chance of
leaving them, yet the block after them runs once. Values are positive, zero or infinite.
"""

from __future__ import annotations

import math
from typing import Final, TypeAlias, final

from librt.vecs import append, vec
from mypy_extensions import i64

Wide: TypeAlias = tuple[float, i64]

STEP_BITS: Final = 512
_STEP: Final = 1.3407807929942597e154  # 2**512
_HIGH: Final = 1.157920892373162e77  # 2**256
_LOW: Final = 8.636168555094445e-78  # 2**-256


def widen(value: float, steps: i64) -> Wide:
    """Return value * 2**(512 * steps), with its float between 2**-256 and 2**256."""
    if _LOW <= value <= _HIGH:
        return value, steps
    if value == 0.0 or value == math.inf:
        return value, 0
    while value > _HIGH:
        value /= _STEP
        steps += 1
    while value < _LOW:
        value *= _STEP
        steps -= 1
    return value, steps


def narrow(number: Wide) -> float:
    """Return the nearest float, which is infinite or zero beyond their range."""
    value, steps = number
    for _ in range(min(steps, 3)):
        value *= _STEP
    for _ in range(min(-steps, 3)):
        value /= _STEP
    return value


def times(left: Wide, right: Wide) -> Wide:
    if left[0] == 0.0 or right[0] == 0.0:
        return 0.0, 0  # even if the other is infinite
    return widen(left[0] * right[0], left[1] + right[1])


def over(left: Wide, right: Wide) -> Wide:
    """Return `left / right`. `right` must be finite and positive."""
    return widen(left[0] / right[0], left[1] - right[1])


def plus(left: Wide, right: Wide) -> Wide:
    if left[1] == right[1]:
        return widen(left[0] + right[0], left[1])
    if left[0] == 0.0 or right[0] == math.inf:
        return right
    if right[0] == 0.0 or left[0] == math.inf:
        return left
    steps = max(left[1], right[1])
    return widen(narrow((left[0], left[1] - steps)) + narrow((right[0], right[1] - steps)), steps)


@final
class WideVector:
    """An array of wide floats, all zero at first."""

    def __init__(self, count: i64) -> None:
        self.value = vec[float]([0.0] * count)
        self.steps = vec[i64]([0] * count)

    def get(self, index: i64) -> Wide:
        return self.value[index], self.steps[index]

    def set(self, index: i64, number: Wide) -> None:
        self.value[index] = number[0]
        self.steps[index] = number[1]

    def add(self, index: i64, number: Wide) -> None:
        self.set(index, plus(self.get(index), number))

    def append(self, number: Wide) -> None:
        self.value = append(self.value, number[0])
        self.steps = append(self.steps, number[1])
