"""Hashes that are built from parts without making a tuple. They compare only within one process.

Each is from 0 to below 2**61, so that NONE can stand for no hash and nothing here overflows.
"""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

_MASK: Final[i64] = 0x1FFF_FFFF_FFFF_FFFF
_LOW_HALF: Final[i64] = 0x7FFF_FFFF
# The first digits of the golden ratio and of the square root of 2, made odd.
_HIGH_FACTOR: Final[i64] = 0x4F1B_BCDD
_LOW_FACTOR: Final[i64] = 0x2D41_3CCD


def combine(seed: i64, part: i64) -> i64:
    """Return the hash of a pair of hashes or small numbers. Their order matters."""
    # Each of the three terms is below 2**61.
    total = (seed >> 31) * _HIGH_FACTOR + ((seed & _LOW_HALF) + 1) * _LOW_FACTOR + part
    return (total ^ (total >> 29)) & _MASK


def hash_of(value: object) -> i64:
    return i64(hash(value)) & _MASK


def hash_of_number(number: int) -> i64:
    """Return the hash of an integer of any size. Python's own gives -1 and -2 the same one."""
    return combine(i64(number % int(_MASK)), 0)
