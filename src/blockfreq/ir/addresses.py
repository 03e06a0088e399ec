"""What is known of a constant address, which decides whether LLVM can fold a compare of two.

It matches `areGlobalsPotentiallyEqual` and `evaluateICmpRelation` in LLVM 22's IR/ConstantFold.cpp.
"""

from __future__ import annotations

from typing import Final, NamedTuple

from mypy_extensions import i64

# Doubts about where a global lies.
MAY_BE_NULL: Final = 1
MAY_COINCIDE: Final = 2  # with another global

_REPLACEABLE: Final = ("weak", "linkonce", "common")


class Address(NamedTuple):
    base: str  # the name of a global, or "" for a plain number
    offset: int | None  # in bytes; None if it depends on the size of a type
    in_bounds: bool


def doubts_about(linkage: str, is_alias: bool, may_share: bool) -> i64:
    """Return the `MAY_` bits that keep LLVM from folding compares of a global's address.

    `may_share` is for a global that is `unnamed_addr`, or that takes no room.
    """
    if is_alias or linkage == "extern_weak":
        return MAY_BE_NULL | MAY_COINCIDE
    return i64(MAY_COINCIDE) if may_share or linkage in _REPLACEABLE else i64(0)
