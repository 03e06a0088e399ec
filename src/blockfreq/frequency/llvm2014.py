"""Block frequencies as LLVM computed them in April 2014, when mass propagation was new.

The stages are today's (llvm.py), at the same cost. These things differ:

- Raw edge weights are used, not probabilities over 2**31.
- A node splits its mass twice. Back edges and exits take their share of all its weights. Edges
  within the loop take theirs of the *forward* weights, as if it had no back edge. So a latch that
  also leads on within its loop hands out more mass than it has.
- No loop runs more than 4096 times.
- Irreducible flow is not modelled. Outside loops a backward edge is skipped, and its siblings share
  its weight. Inside a loop, it adds mass to a node that has already passed its own on.
- The coldest block gets the integer 8, and values print with ten digits.
- A quotient that rounds up does so twice.

It matches `distributeMass`, `computeLoopScale` and `finalizeMetrics` in
Analysis/BlockFrequencyInfoImpl.cpp as it was then.
"""

from __future__ import annotations

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64, u64

from blockfreq.frequency.distribution import Distribution
from blockfreq.frequency.frequencies import Flag, Frequencies, blank_frequencies
from blockfreq.frequency.integers import coldest_and_hottest, scaled_integers
from blockfreq.frequency.irreducible import flag_dependents
from blockfreq.frequency.nest import FUNCTION, Nest, Region
from blockfreq.graph.adjacency import NONE
from blockfreq.graph.cfg import Cfg
from blockfreq.graph.probabilities import Probabilities
from blockfreq.numeric.digits import U64_MAX, bit_length, saturating_add
from blockfreq.numeric.scaled import (
    from_mass,
    in_range,
    is_less,
    long_division,
    multiply,
    to_float,
)
from blockfreq.numeric.scientific import MAX_EXPONENT

_MAX_TRIPS_LOG2: Final = 12
_PRECISION: Final = 10


def solve_llvm2014(cfg: Cfg, probabilities: Probabilities) -> Frequencies:
    """Return the frequency of each block as LLVM computed it in April 2014."""
    nest = Nest(cfg, _integer_weights(cfg, probabilities))
    result = blank_frequencies(cfg.block_count)
    result.precision = _PRECISION
    for region in reversed(nest.regions):
        _solve(nest, region, result)
    if Flag.IRREDUCIBLE in result.flags:
        flag_dependents(cfg, result.flags)
    _unwrap(nest, result)
    _fill_integers(result, nest.block)
    return result


def _integer_weights(cfg: Cfg, probabilities: Probabilities) -> vec[i64]:
    """Return raw weights for the blocks where all are whole numbers, and numerators elsewhere."""
    raw = probabilities.weight
    weight = probabilities.prob[:]
    for block in range(cfg.block_count):
        edges = cfg.out_edges(block)
        if all(0.0 <= raw[edge] < 2.0**63 and raw[edge] == int(raw[edge]) for edge in edges):
            for edge in edges:
                weight[edge] = int(raw[edge])
    return weight


def _solve(nest: Nest, region: Region, result: Frequencies) -> None:
    is_loop = region.number != FUNCTION
    header = region.members[0] if is_loop else NONE
    nest.mass[region.members[0]] = U64_MAX
    backedge_mass: u64 = 0
    for node in region.members:
        distribution = nest.successors(node)
        kept: i64 = 0
        for index in range(distribution.count):
            target = distribution.target[index]
            if target < node and target != header and nest.region_of[target] == region.number:
                result.flags[nest.block[node]] = Flag.IRREDUCIBLE
                result.flags[nest.block[target]] = Flag.IRREDUCIBLE
                if not is_loop:
                    continue
            distribution.target[kept] = target
            distribution.amount[kept] = distribution.amount[index]
            kept += 1
        distribution.count = kept
        backedge_mass = saturating_add(
            backedge_mass, _distribute(nest, region, header, node, distribution)
        )
    digits, exponent = from_mass(U64_MAX - backedge_mass)
    region.digits, region.exponent = _divide(1, 0, digits, exponent)
    if is_less(1, _MAX_TRIPS_LOG2, region.digits, region.exponent):
        region.digits = 1
        region.exponent = _MAX_TRIPS_LOG2
        region.flags = Flag.CAPPED
    nest.package_loop(region)


def _distribute(
    nest: Nest, region: Region, header: i64, node: i64, distribution: Distribution
) -> u64:
    """Pass a node's mass on, and return the part that goes back to the header."""
    weight_left = u64(distribution.normalize())
    forward_weight_left = weight_left
    for index in range(distribution.count):
        if distribution.target[index] == header:
            forward_weight_left -= distribution.amount[index]
    mass_left = forward_mass_left = nest.mass[node]
    backedge_mass: u64 = 0
    for index in range(distribution.count):
        target = distribution.target[index]
        weight = distribution.amount[index]
        part = _portion(mass_left, weight, weight_left)
        mass_left -= part
        weight_left -= weight
        if target == header:
            backedge_mass = part
            continue
        forward_part = _portion(forward_mass_left, weight, forward_weight_left)
        forward_mass_left -= forward_part
        forward_weight_left -= weight
        if nest.region_of[target] == region.number:
            nest.mass[target] = saturating_add(nest.mass[target], forward_part)
        else:
            region.add_exit(target, part)
    return backedge_mass


def _portion(mass: u64, weight: u64, total: u64) -> u64:
    """Return about mass * weight / total: divide first, then share out what that lost."""
    if mass == 0 or weight == total:
        return mass
    headroom = u64(64 - bit_length(mass))
    unit = (mass << headroom) // total
    taken = unit * weight >> headroom
    lost = mass - taken - (unit * (total - weight) >> headroom)
    return taken + lost * weight // total


def _divide(left: u64, left_exponent: i64, right: u64, right_exponent: i64) -> tuple[u64, i64]:
    if right == 0:
        return U64_MAX, MAX_EXPONENT
    digits, exponent, remainder, divisor = long_division(left, right)
    exponent += left_exponent - right_exponent
    if remainder < divisor - remainder:
        return in_range(digits, exponent)
    if digits >= U64_MAX - 1:
        return in_range(1, exponent + 64)
    return in_range(digits + 2, exponent)


def _unwrap(nest: Nest, result: Frequencies) -> None:
    """Fill `result` with each block's mass times the scales of the loops around it.

    A header's value is settled first, and the other members are multiplied by that.
    """
    outer_digits = vec[u64]([1] * len(nest.regions))  # by region: its parent's header's value
    outer_exponent = vec[i64]([0] * len(nest.regions))
    nest.mass[0] = U64_MAX
    for region in reversed(nest.packaged):
        digits, exponent = from_mass(nest.unwrap_loop(region))
        digits, exponent = multiply(digits, exponent, region.digits, region.exponent)
        scale, scale_exponent = multiply(
            outer_digits[region.number], outer_exponent[region.number], digits, exponent
        )
        for node in region.members:
            block = nest.block[node]
            result.flags[block] |= region.flags
            inner = nest.package[node]
            if inner != NONE:
                outer_digits[inner] = scale
                outer_exponent[inner] = scale_exponent
                nest.regions[inner].flags |= region.flags
                continue
            digits, exponent = from_mass(nest.mass[node])
            digits, exponent = multiply(digits, exponent, scale, scale_exponent)
            result.digits[block] = digits
            result.exponent[block] = exponent
            result.freq[block] = to_float(digits, exponent)


def _fill_integers(result: Frequencies, blocks: vec[i64]) -> None:
    """Give the coldest block 8, or 1 if the hottest is about 2**60 times as hot or more."""
    digits = result.digits
    exponent = result.exponent
    coldest, hottest = coldest_and_hottest(result, blocks)
    factor, factor_exponent = _divide(1, 0, digits[coldest], exponent[coldest])
    spread, spread_exponent = _divide(
        digits[hottest], exponent[hottest], digits[coldest], exponent[coldest]
    )
    if is_less(spread, spread_exponent, 3, 58):  # where the logarithm rounds up to 60
        factor, factor_exponent = in_range(factor, factor_exponent + 3)
    result.integer = scaled_integers(result, blocks, factor, factor_exponent)
