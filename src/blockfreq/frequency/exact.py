"""Block frequencies as they are: the expected visits per entry, of a walk that takes each edge
with its probability.

Raw weights are used where a branch has them, as their 31-bit roundings already cost six digits.
Unlike LLVM, this takes a weight of 0 at its word, and a loop that cannot be left is infinite. The
work and its cost are in flow.py and elimination.py.
"""

from __future__ import annotations

from librt.vecs import append, vec
from mypy_extensions import i64

from blockfreq.frequency.flow import solve_flow
from blockfreq.frequency.frequencies import Flag, Frequencies, blank_frequencies
from blockfreq.frequency.integers import fill_integers
from blockfreq.graph.cfg import Cfg
from blockfreq.graph.probabilities import NO_WEIGHT, Probabilities
from blockfreq.numeric.digits import U64_MAX
from blockfreq.numeric.scaled import from_float, in_range
from blockfreq.numeric.scientific import MAX_EXPONENT
from blockfreq.numeric.wide import STEP_BITS


def solve_exact(cfg: Cfg, probabilities: Probabilities) -> Frequencies:
    """Return the expected number of visits to each block per entry to the function.

    A finite frequency past 1.8e308 is infinite in `freq`, but has its digits and no flag.
    """
    weight = probabilities.weight[:]
    for edge in range(cfg.edge_count):
        if weight[edge] == NO_WEIGHT:
            weight[edge] = float(probabilities.prob[edge])
    injected = vec[float]([0.0] * cfg.block_count)
    injected[0] = 1.0
    flow = solve_flow(cfg.successors, weight, injected, conserving=True)

    result = blank_frequencies(cfg.block_count)
    result.is_exact = True
    finite = vec[i64](capacity=cfg.block_count)
    for block in range(cfg.block_count):
        value, steps = flow.wide.get(block)
        result.freq[block] = flow.amount(block)
        if flow.diverges[block]:
            result.digits[block] = U64_MAX
            result.integer[block] = U64_MAX
            result.exponent[block] = MAX_EXPONENT
            result.flags[block] = Flag.INFINITE
        elif value > 0.0:
            digits, exponent = from_float(value)
            digits, exponent = in_range(digits, exponent + steps * STEP_BITS)
            result.digits[block] = digits
            result.exponent[block] = exponent
            finite = append(finite, block)
    fill_integers(result, finite)
    for block in finite:
        result.flags[block] = 0  # a clamped integer misleads nothing, as counts do not use it
    return result
