"""Value profiles as raw and indexed files both hold them.

u32 total size, u32 kinds
per kind: u32 kind, u32 sites, a byte per site for its number of values, padding to 8,
          then every site's (u64 value, u64 count) pairs

This is `ValueProfData` in LLVM 22's ProfileData/InstrProfData.inc.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Final

from mypy_extensions import i64

from blockfreq.profile.cursor import MAX_U64, Cursor
from blockfreq.profile.instrumented.records import VALUE_KINDS, Site

_MAX_VALUES_PER_SITE: Final = 255


def read_value_sites(cursor: Cursor) -> dict[int, list[Site]]:
    value_sites: dict[int, list[Site]] = {}
    add_value_sites(cursor, value_sites, {})
    return value_sites


def add_value_sites(
    cursor: Cursor, sums: dict[int, list[Site]], hash_at: dict[int, Callable[[int], int | None]]
) -> None:
    """Add one function's values to `sums`. The kinds in `hash_at` are addresses, which it names."""
    size = cursor.u32()
    if size < 8 or size % 8:
        raise cursor.error(f"the profile is damaged: value data cannot be {size} bytes long")
    data = cursor.section(size - 4)
    for _ in range(data.u32()):
        kind = data.u32()
        if kind >= VALUE_KINDS:
            raise data.error(f"the profile is damaged or too new: it has values of kind {kind}")
        lengths = data.take(data.u32())
        data.skip(-len(lengths) % 8)
        sites = sums.get(kind)
        if sites is None or len(sites) != len(lengths):  # then nothing says which site is which
            sites = [{} for _ in range(len(lengths))]
            if sites:
                sums.setdefault(kind, sites)
        name = hash_at.get(kind)
        for index in range(i64(len(lengths))):
            site = sites[index]
            for _ in range(lengths[index]):
                value = data.u64() if name is None else name(data.u64()) or 0
                total = site.get(value, 0) + data.u64()
                site[value] = total if total < MAX_U64 else MAX_U64


def hottest_first(site: Site) -> list[tuple[int, int]]:
    return sorted(site.items(), key=lambda pair: (-pair[1], pair[0]))


def pack_value_sites(value_sites: dict[int, list[Site]]) -> bytes:
    data = bytearray()
    for kind, sites in sorted(value_sites.items()):
        kept = [hottest_first(site)[:_MAX_VALUES_PER_SITE] for site in sites]
        data += struct.pack("<II", kind, len(sites))
        data += bytes(map(len, kept)) + bytes(-len(sites) % 8)
        data += b"".join(struct.pack("<QQ", *pair) for pairs in kept for pair in pairs)
    return struct.pack("<II", 8 + len(data), len(value_sites)) + data
