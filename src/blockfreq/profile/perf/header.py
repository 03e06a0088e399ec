"""Recognising perf's files, and checking that a `perf.data` is whole.

perf itself reads a cut-off file as far as it goes, and often without a word. The layout is that of
`perf_file_header` in Linux's tools/perf/util/header.h.
"""

from __future__ import annotations

import os
import re
from typing import Final

from blockfreq.profile.cursor import Cursor
from blockfreq.support.errors import InputError
from blockfreq.support.files import open_input

HEAD_SIZE: Final = 1 << 16  # bytes by which a file is recognised

_BYTE_ORDERS: Final = {b"PERFILE2": "<", b"2ELIFREP": ">"}
_PIPE_HEADER_SIZE: Final = 16  # `perf record -o -` writes no sizes
_FILE_HEADER_SIZE: Final = 104
_SCRIPT: Final = re.compile(
    rb"^# captured on\b|\bPERF_RECORD_[A-Z]|\d\.\d{6,9}: +(\d+ +)?[A-Za-z][\w:/-]*:\s"
    rb"|[\w\]] \([/\[]\S*\)\r?$| 0x[0-9a-f]+/0x[0-9a-f]+/",
    re.MULTILINE,
)


def is_perf_data(head: bytes) -> bool:
    return head[:8] in _BYTE_ORDERS


def is_perf(head: bytes) -> bool:
    """Tell whether a file starts as a `perf.data`, or as `perf script` with whatever fields."""
    return is_perf_data(head) or (b"\0" not in head and _SCRIPT.search(head) is not None)


def require_whole(path: str) -> None:
    """Raise `InputError` if a `perf.data` is shorter than its header says, or was never closed."""
    with open_input(path) as file:
        head = file.read(_FILE_HEADER_SIZE)
        header = Cursor(head, path, _BYTE_ORDERS[head[:8]])
        if header.u64s(2)[1] == _PIPE_HEADER_SIZE:
            return
        _, _, _, data_start, data_size, _, _, *feature_bits = header.u64s(11)
        if not data_size:
            raise InputError(
                path,
                "is cut off: perf was killed before it could finish the file. Record again, and "
                "stop perf with Ctrl-C or let the program end",
            )
        # A table of each feature's start and size follows the samples. Build ids are one feature.
        features = sum(bits.bit_count() for bits in feature_bits)
        end, size = data_start + data_size + 16 * features, os.path.getsize(path)
        if end <= size:
            file.seek(data_start + data_size)
            table = Cursor(file.read(16 * features), path, header.order)
            end = max((sum(table.u64s(2)) for _ in range(features)), default=end)
    if end > size:
        raise InputError(
            path, f"is cut off: it has {size:,} of at least {end:,} bytes. Record or copy it again"
        )
