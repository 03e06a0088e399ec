"""Splitting one mass over weighted targets, so that none of it is lost to rounding.

The last bits of each part depend on the order of the targets, so that order is LLVM's: sorted for
a short list, and for a long one whatever its hash table leaves.

It matches `Distribution::normalize`, `combineWeights` and `DitheringDistributer` in LLVM 22's
Analysis/BlockFrequencyInfoImpl.cpp.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, u64

from blockfreq.graph.adjacency import NONE
from blockfreq.numeric.digits import U32_MAX, bit_length, saturating_add
from blockfreq.numeric.probability import ratio, scale

_MAX_SORTED: Final = 128
HASH_FACTOR: Final = 37  # DenseMap's, for integers


def bucket_count(entries: i64) -> i64:
    """Return the size of a DenseMap that has room reserved for this many entries."""
    return _power_of_two_above(entries * 4 // 3 + 1)


def _power_of_two_above(value: i64) -> i64:
    return i64(1) << bit_length(u64(value))


@final
class Distribution:
    """A list of (target, amount) pairs, whose first `count` are in use. Its arrays are reused."""

    def __init__(self) -> None:
        self.target = vec[i64]([0] * 4)
        self.amount = vec[u64]([0] * 4)
        self.count: i64 = 0

    def add(self, target: i64, amount: u64) -> None:
        count = self.count
        if count == len(self.target):
            self.target = append(self.target, target)
            self.amount = append(self.amount, amount)
        else:
            self.target[count] = target
            self.amount[count] = amount
        self.count = count + 1

    def split(self, mass: u64) -> None:
        """Replace the weights by parts of `mass`. Each part is cut from what is left: dithering."""
        weight_left = self.normalize()
        for index in range(self.count):
            weight = i64(self.amount[index])
            part = mass if weight == weight_left else scale(mass, ratio(weight, weight_left))
            self.amount[index] = part
            mass -= part
            weight_left -= weight

    def normalize(self) -> i64:
        """Leave one positive weight per target, and return their sum, which fits in 32 bits."""
        if self.count == 1:
            self.amount[0] = 1
            return 1
        total: u64 = 0
        for index in range(self.count):
            if self.amount[index] == 0:
                self.amount[index] = 1
            total = saturating_add(total, self.amount[index])
        if self.count > _MAX_SORTED:
            self._merge_by_hashing()
        else:
            self._merge_by_sorting()
        # Once is enough, but for header weights so large that LLVM's own sum overflows.
        while total > U32_MAX:
            total = self._shrink(u64(bit_length(total) - 31))
        return i64(total)

    def _shrink(self, shift: u64) -> u64:
        total: u64 = 0
        for index in range(self.count):
            weight = self.amount[index]
            weight = (weight >> shift) + (weight >> (shift - 1) & 1)
            if weight == 0:
                weight = 1
            self.amount[index] = weight
            total += weight
        return total

    def _merge_by_sorting(self) -> None:
        targets = self.target
        amounts = self.amount
        kept: i64 = 0
        for index in range(self.count):
            target = targets[index]
            amount = amounts[index]
            place = kept
            while place and targets[place - 1] > target:
                place -= 1
            if place and targets[place - 1] == target:
                amounts[place - 1] = saturating_add(amounts[place - 1], amount)
                continue
            hole = kept
            while hole > place:
                targets[hole] = targets[hole - 1]
                amounts[hole] = amounts[hole - 1]
                hole -= 1
            targets[place] = target
            amounts[place] = amount
            kept += 1
        self.count = kept

    def _merge_by_hashing(self) -> None:
        """Add up the weights of equal targets, in the order of DenseMap's buckets.

        If no target repeats, the order stays as it is.
        """
        mask = bucket_count(_power_of_two_above(2 * self.count)) - 1
        buckets = vec[i64]([NONE] * (mask + 1))  # each holds an index into the list
        targets = self.target
        amounts = self.amount
        has_repeats = False
        for index in range(self.count):
            bucket = targets[index] * HASH_FACTOR & mask
            step: i64 = 0
            while buckets[bucket] != NONE and targets[buckets[bucket]] != targets[index]:
                step += 1
                bucket = (bucket + step) & mask
            first = buckets[bucket]
            if first == NONE:
                buckets[bucket] = index
            else:
                amounts[first] = saturating_add(amounts[first], amounts[index])
                has_repeats = True
        if has_repeats:
            self.target = vec[i64]([targets[index] for index in buckets if index != NONE])
            self.amount = vec[u64]([amounts[index] for index in buckets if index != NONE])
            self.count = len(self.target)
