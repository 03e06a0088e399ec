"""Block frequencies by mass propagation, bit for bit as LLVM 22 computes them.

1. Solve each natural loop, innermost first. Its header gets the full mass, and each node passes
   its own on, in reverse post-order. The mass that does not come back gives the loop's scale, its
   trips per entry. From then on the loop is one node (nest.py). The function comes last.
2. An edge that goes backward to anything but a header shows a cycle with several entries. Each
   such cycle is solved as a loop with several headers, and the region around it starts over.
3. From the outside in, multiply each node's mass by the scales and masses of the loops around it.

It takes O(blocks + edges), and one step more for each loop that an edge leaves: exit masses are
rounded afresh at every level, so no shortcut gives the same bits.

Its flaws, each of which sets a `Flag`: an irreducible cycle gets one pass from guessed header
masses, and can be off by orders of magnitude; a loop that no mass leaves runs 4096 times; and the
integers span 54 bits, below which they are all 1. A probability of 0 also counts as 2**-31.

It matches `BlockFrequencyInfoImpl::calculate` in LLVM's Analysis/BlockFrequencyInfoImpl.h, with
`computeMassInLoop`, `computeIrreducibleMass`, `computeLoopScale` and `unwrapLoops` there and in the
.cpp file.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import extend, vec
from mypy_extensions import i64, u8, u64

from blockfreq.frequency.distribution import HASH_FACTOR, Distribution, bucket_count
from blockfreq.frequency.frequencies import Flag, Frequencies, blank_frequencies
from blockfreq.frequency.integers import fill_integers
from blockfreq.frequency.irreducible import find_cycles, flag_dependents
from blockfreq.frequency.nest import FUNCTION, Nest, Region
from blockfreq.graph.adjacency import NONE
from blockfreq.graph.cfg import Cfg
from blockfreq.graph.probabilities import Probabilities
from blockfreq.numeric.digits import U64_MAX, saturating_add
from blockfreq.numeric.scaled import divide, from_mass, multiply, to_float
from blockfreq.support.signals import check_signals

_INFINITE_LOOP_SCALE_LOG2: Final = 12


def solve_llvm(
    cfg: Cfg, probabilities: Probabilities, header_weights: dict[int, int] | None = None
) -> Frequencies:
    """Return the frequency of each block as LLVM 22 computes it.

    `header_weights` maps a block to the unsigned weight in its `!irr_loop`.
    """
    nest = Nest(cfg, probabilities.prob)
    solver = _Solver(nest, header_weights)
    natural: i64 = len(nest.regions)
    number = natural
    while number:
        if number & 0xFF == 0:
            check_signals()
        number -= 1
        solver.solve(nest.regions[number])
    result = _unwrap(nest)
    if len(nest.regions) > natural:
        flag_dependents(cfg, result.flags)
        result.cycle_headers = solver.cycle_headers
    fill_integers(result, nest.block)
    return result


@final
class _Solver:
    def __init__(self, nest: Nest, header_weights: dict[int, int] | None) -> None:
        self.nest = nest
        self.header_weights = header_weights
        self.cycle_headers: list[int] = []  # blocks
        self.is_header = vec[u8]([0] * len(nest.mass))  # by node, of the loop being solved
        self.backedge_mass = vec[u64]([0] * len(nest.mass))  # by such a header

    def solve(self, region: Region) -> None:
        """Solve a natural loop or the function, once the natural loops inside it are packaged."""
        nest = self.nest
        header = region.members[0]
        self.is_header[header] = u8(region.number != FUNCTION)
        nest.mass[header] = U64_MAX
        while not self._propagate(region):
            check_signals()
            for node in region.members:
                nest.mass[node] = 0
            for headers, others in find_cycles(nest, region):
                self._solve_cycle(region, headers, others)
            region.members = vec[i64](
                [node for node in region.members if nest.region_of[node] == region.number]
            )
            region.drop_exits()
            self.backedge_mass[header] = 0
            nest.mass[header] = U64_MAX
        self._compute_loop_scale(region, 1)

    def _propagate(self, region: Region) -> bool:
        """Pass each member's mass on. Return False at the first irreducible edge."""
        nest = self.nest
        mass = nest.mass
        for node in region.members:
            distribution = nest.successors(node)
            distribution.split(mass[node])
            for index in range(distribution.count):
                target = distribution.target[index]
                part = distribution.amount[index]
                if nest.region_of[target] != region.number:
                    region.add_exit(target, part)
                elif self.is_header[target]:
                    self.backedge_mass[target] = saturating_add(self.backedge_mass[target], part)
                elif target > node or self.is_header[node]:
                    mass[target] = saturating_add(mass[target], part)
                else:
                    return False
        return True

    def _compute_loop_scale(self, region: Region, header_count: i64) -> None:
        """Set a region's scale from the mass that leaves it, and package the region."""
        exit_mass: u64 = U64_MAX
        for place in range(header_count):
            header = region.members[place]
            exit_mass -= min(exit_mass, self.backedge_mass[header])
            self.backedge_mass[header] = 0
            self.is_header[header] = 0
        if exit_mass == 0:
            region.exponent = _INFINITE_LOOP_SCALE_LOG2
            region.flags |= Flag.CAPPED
        else:
            digits, exponent = from_mass(exit_mass)
            region.digits, region.exponent = divide(1, 0, digits, exponent)
        self.nest.package_loop(region)

    def _solve_cycle(self, outer: Region, headers: vec[i64], others: vec[i64]) -> None:
        nest = self.nest
        region = Region(len(nest.regions), outer.number)
        region.flags = Flag.IRREDUCIBLE
        region.members = extend(headers[:], others)
        nest.regions.append(region)
        for node in region.members:
            nest.region_of[node] = region.number
        for node in headers:
            self.is_header[node] = 1
            self.cycle_headers.append(nest.block[node])
        given = [self._header_weight(node) for node in headers]
        self._set_masses(_starting_weights(headers, given))
        self._propagate(region)
        if all(weight is None for weight in given):
            # The other members keep what the first guess gave them.
            backedge_mass = Distribution()
            for node in headers:
                if self.backedge_mass[node]:
                    backedge_mass.add(node, self.backedge_mass[node])
            self._set_masses(backedge_mass)
        for node in region.members:
            nest.node_of[nest.block[node]] = headers[0]
        self._compute_loop_scale(region, len(headers))

    def _header_weight(self, node: i64) -> int | None:
        weights = self.header_weights
        return None if weights is None else weights.get(self.nest.block[node])

    def _set_masses(self, headers: Distribution) -> None:
        headers.split(U64_MAX)
        for index in range(headers.count):
            self.nest.mass[headers.target[index]] = headers.amount[index]


def _starting_weights(headers: vec[i64], given: list[int | None]) -> Distribution:
    """Return the weights by which the headers of an irreducible cycle share its mass.

    A header without a weight takes the smallest that is given, or 1. A weight of 0 gets nothing.
    """
    distribution = Distribution()
    for place, weight in enumerate(given):
        if weight:
            distribution.add(headers[place], weight)
    min_weight = min([weight for weight in given if weight is not None], default=1)
    if min_weight:
        # LLVM keeps these places in a hash set. They never collide, as the factor is odd.
        buckets = int(bucket_count(len(headers)))
        missing = [place for place, weight in enumerate(given) if weight is None]
        for _, place in sorted([(place * HASH_FACTOR % buckets, place) for place in missing]):
            distribution.add(headers[place], min_weight)
    return distribution


def _unwrap(nest: Nest) -> Frequencies:
    """Return each block's mass times the scales and masses of the loops around it.

    The order of the products is LLVM's, because each one rounds.
    """
    result = blank_frequencies(nest.cfg.block_count)
    nest.mass[0] = U64_MAX  # the function's own
    for region in reversed(nest.packaged):
        digits, exponent = from_mass(nest.unwrap_loop(region))
        scale, scale_exponent = multiply(region.digits, region.exponent, digits, exponent)
        for node in region.members:
            if nest.package[node] == NONE:
                digits, exponent = from_mass(nest.mass[node])
                digits, exponent = multiply(scale, scale_exponent, digits, exponent)
                block = nest.block[node]
                result.digits[block] = digits
                result.exponent[block] = exponent
                result.freq[block] = to_float(digits, exponent)
                result.flags[block] = region.flags
            else:
                inner = nest.regions[nest.package[node]]
                inner.digits, inner.exponent = multiply(
                    scale, scale_exponent, inner.digits, inner.exponent
                )
                inner.flags |= region.flags
    return result
