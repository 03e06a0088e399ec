"""Value profiles as raw and indexed files both hold them.

u32 total size, u32 kinds
per kind: u32 kind, u32 sites, a byte per site for its number of values, padding to 8,
          then every site's (u64 value, u64 count) pairs

This is `ValueProfData` in LLVM 22's ProfileData/InstrProfData.inc.
"""

from __future__ import annotations

import struct
from typing import Final

from blockfreq.profile.cursor import Cursor
from blockfreq.profile.instrumented.records import VALUE_KINDS, Site, add_value

_MAX_VALUES_PER_SITE: Final = 255


def read_value_sites(cursor: Cursor) -> dict[int, list[Site]]:
    size = cursor.u32()
    if size < 8 or size % 8:
        raise cursor.error(f"the profile is damaged: value data cannot be {size} bytes long")
    data = cursor.section(size - 4)
    value_sites = {}
    for _ in range(data.u32()):
        kind = data.u32()
        if kind >= VALUE_KINDS:
            raise data.error(f"the profile is damaged or too new: it has values of kind {kind}")
        lengths = data.take(data.u32())
        data.skip(-len(lengths) % 8)
        if lengths:
            value_sites[kind] = [_read_site(data, length) if length else {} for length in lengths]
    return value_sites


def _read_site(cursor: Cursor, length: int) -> Site:
    site: Site = {}
    for _ in range(length):
        add_value(site, cursor.u64(), cursor.u64())
    return site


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
