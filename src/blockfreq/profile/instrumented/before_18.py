"""Counters that were placed by LLVM 17 or older.

Those versions scale frequencies so that the coldest block gets the integer 8. Edge weights are
then coarse, they tie often, and the spanning tree is another one under the same hash: LLVM 22
itself misreads about one function in six. The rest of the placement has not changed since 14.

Old IR may be instrumented by a new `opt`, and an old tool may convert a new profile, so this
applies only where both the IR and the profile are old.

The cause is `convertFloatingToInteger` in Analysis/BlockFrequencyInfoImpl.cpp.
"""

from __future__ import annotations

import re
from typing import Final

from blockfreq.ir.module import Module

# Apple numbers its clang otherwise. rustc took up LLVM 18 in 1.78.
_OLD_COMPILER: Final = r"(?<!Apple )clang version (1[0-7]|\d)\.|rustc version 1\.([0-6]\d|7[0-7])\."


def is_from_old_compiler(module: Module) -> bool:
    nodes = module.read_named_metadata("llvm.ident")
    idents = [item for node in nodes for item in node if isinstance(item, str)]
    return bool(idents) and all(re.search(_OLD_COMPILER, ident) for ident in idents)
