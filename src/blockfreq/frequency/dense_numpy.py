"""A large dense core, eliminated with NumPy and still without subtraction.

LAPACK and SuperLU would subtract to find each pivot. Here the matrix is halved again and again, so
nearly all the work is in matrix products, and a pivot is the sum of its row when its turn comes.
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Matrix: TypeAlias = NDArray[np.float64]

_MAX_MULTIPLICATIONS = 1 << 32  # in one call of BLAS, which no signal interrupts


def flows(
    square: memoryview, leak: list[float], injected: list[float], max_visits: float
) -> list[float]:
    """Return each node's flow, or zeros if one node leads to over `max_visits` of another."""
    gain = np.frombuffer(square).reshape(len(leak), len(leak)).copy()
    with np.errstate(all="ignore"):
        _invert(gain, np.array(leak))
        if not gain.max() < max_visits:
            return [0.0] * len(leak)
        return [float(amount) for amount in np.array(injected) @ gain]


def _invert(gain: Matrix, leak: Matrix) -> None:
    """Overwrite `gain[i, j]` with the visits to j for each unit that enters at i.

    The diagonal is ignored: what neither leaks nor goes elsewhere stays. Recursion is log2(n) deep.
    """
    if len(leak) == 1:
        gain[0, 0] = 1 / leak[0]
        return
    half = len(leak) // 2
    first, forth = gain[:half, :half], gain[:half, half:]
    back, second = gain[half:, :half], gain[half:, half:]
    _invert(first, leak[:half] + forth.sum(axis=1))
    detour = _product(back, first)  # visits to the first half, per visit to a node of the second
    second += _product(detour, forth)
    _invert(second, leak[half:] + detour @ leak[:half])
    arrival = _product(first, forth)  # where a unit that enters the first half reaches the second
    back[:] = _product(second, detour)
    forth[:] = _product(arrival, second)
    first += _product(arrival, back)


def _product(left: Matrix, right: Matrix) -> Matrix:
    rows = _MAX_MULTIPLICATIONS // right.size
    if len(left) <= rows:
        return left @ right
    return np.vstack([left[row : row + rows] @ right for row in range(0, len(left), rows)])
