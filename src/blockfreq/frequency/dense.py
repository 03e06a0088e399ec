"""The dense core of a tangled graph, eliminated with NumPy and still without subtraction.

LAPACK and SuperLU would subtract to find each pivot. Here the matrix is halved again and again, so
nearly all the work is in matrix products, and a pivot is the sum of its row when its turn comes.
"""

from __future__ import annotations

from typing import Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

Matrix: TypeAlias = NDArray[np.float64]

# Within this range of results, no term that overflowed or underflowed can have mattered.
_SAFE: Final = 1e80


def solve_dense(
    edges: list[tuple[int, int, float]], leak: list[float], injected: list[float]
) -> list[float] | None:
    """Return each node's flow, or None if floats cannot hold it. Edges are (from, to, gain)."""
    gain = np.zeros((len(leak), len(leak)))
    sources, targets, gains = zip(*edges, strict=True)
    gain[sources, targets] = gains
    with np.errstate(all="ignore"):
        _invert(gain, np.array(leak))
        flow = np.array(injected) @ gain
    if not (gain.max() < _SAFE and flow.min() > 1 / _SAFE and flow.max() < _SAFE):
        return None
    return [float(amount) for amount in flow]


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
    detour = back @ first  # visits to the first half, per visit to a node of the second
    second += detour @ forth
    _invert(second, leak[half:] + detour @ leak[:half])
    arrival = first @ forth  # where a unit that enters the first half reaches the second
    back[:] = second @ detour
    forth[:] = arrival @ second
    first += arrival @ back
