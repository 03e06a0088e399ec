"""Counters that were placed by LLVM 17 or older.

Those versions scale frequencies so that the coldest block gets the integer 8. Edge weights are
then coarse, they tie often, and the spanning tree is another one under the same hash: LLVM 22
itself misreads about one function in six. The rest of the placement has not changed since 14.

Old IR may be instrumented by a new `opt`, and an old tool may convert a new profile, so this
applies only where both the IR and the profile are old.
"""

from __future__ import annotations

import re
from typing import Final

from librt.vecs import vec
from mypy_extensions import i64, u64

from blockfreq.frequency.frequencies import Frequencies
from blockfreq.ir.module import Module
from blockfreq.numeric.scaled import divide, is_less, multiply, to_integer

# Apple numbers its clang otherwise. rustc took up LLVM 18 in 1.78.
_OLD_COMPILER: Final = r"(?<!Apple )clang version (1[0-7]|\d)\.|rustc version 1\.([0-6]\d|7[0-7])\."
_COLDEST_LOG2: Final = 3


def is_from_old_compiler(module: Module) -> bool:
    nodes = module.read_named_metadata("llvm.ident")
    idents = [item for node in nodes for item in node if isinstance(item, str)]
    return bool(idents) and all(re.search(_OLD_COMPILER, ident) for ident in idents)


def old_integers(frequencies: Frequencies, live_blocks: vec[i64]) -> vec[u64]:
    """Return each block's integer frequency as those versions give it."""
    digits = frequencies.digits
    exponent = frequencies.exponent
    coldest: i64 = 0
    hottest: i64 = 0
    for block in live_blocks:
        if is_less(digits[block], exponent[block], digits[coldest], exponent[coldest]):
            coldest = block
        if is_less(digits[hottest], exponent[hottest], digits[block], exponent[block]):
            hottest = block
    spread, spread_exponent = divide(
        digits[hottest], exponent[hottest], digits[coldest], exponent[coldest]
    )
    if is_less(spread, spread_exponent, 3, 60):  # its logarithm rounds to 61 or less
        factor, shift = divide(1, _COLDEST_LOG2, digits[coldest], exponent[coldest])
    else:
        factor, shift = divide(1, 64, digits[hottest], exponent[hottest])
    integers = vec[u64]([0] * len(digits))
    for block in live_blocks:
        product, product_exponent = multiply(digits[block], exponent[block], factor, shift)
        integers[block] = max(u64(1), to_integer(product, product_exponent))
    return integers
