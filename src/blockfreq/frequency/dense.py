"""The dense core of a large cycle: the same elimination, on a square array of plain floats.

It takes size**3 / 3 multiplications. A large core goes to NumPy, if that is installed.
"""

from __future__ import annotations

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.support.signals import check_signals

# A smaller core is solved sooner than NumPy is imported.
_MIN_FOR_NUMPY: Final = 700
# Within this range of flows and pivots, no term that overflowed or underflowed can have mattered.
_MAX_MAGNITUDE: Final = 1e80


def solve_dense(gain: vec[float], leak: vec[float], injected: vec[float]) -> vec[float] | None:
    """Return each node's flow, or None if floats cannot hold it. The arguments are overwritten.

    `gain[source * size + target]` is conserved with `leak`, and its diagonal is ignored.
    """
    if not _eliminate_by_numpy(gain, leak, injected):
        _eliminate(gain, leak, injected)
    is_safe = all(1 / _MAX_MAGNITUDE < flow < _MAX_MAGNITUDE for flow in injected)
    return injected if is_safe else None


def _eliminate_by_numpy(gain: vec[float], leak: vec[float], flow: vec[float]) -> bool:
    if len(leak) < _MIN_FOR_NUMPY:
        return False
    try:
        from blockfreq.frequency.dense_numpy import flows
    except ImportError:
        return False
    for node, amount in enumerate(flows(memoryview(gain), list(leak), list(flow), _MAX_MAGNITUDE)):
        flow[node] = amount
    return True


def _eliminate(gain: vec[float], leak: vec[float], flow: vec[float]) -> None:
    """Turn what is injected into the whole flow, or leave a zero in it on failure."""
    size: i64 = len(leak)
    escape = vec[float]([0.0] * size)
    for step in range(size):
        check_signals()
        pivot = size - 1 - step  # the nodes below it are left
        pivot_row = pivot * size
        total = leak[pivot]
        for target in range(pivot):
            total += gain[pivot_row + target]
        if total < 1 / _MAX_MAGNITUDE:
            flow[pivot] = 0.0
            return
        escape[pivot] = total
        for source in range(pivot):
            row = source * size
            visits = gain[row + pivot] / total
            if visits != 0.0:
                leak[source] += visits * leak[pivot]
                for target in range(pivot):
                    gain[row + target] += visits * gain[pivot_row + target]
            flow[source] += flow[pivot] / total * gain[pivot_row + source]
    for pivot in range(size):
        total = flow[pivot]
        for source in range(pivot):
            total += flow[source] * gain[source * size + pivot]
        flow[pivot] = total / escape[pivot]
