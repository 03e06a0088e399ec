"""From the place of an instruction to the line that its author would want to be shown."""

from __future__ import annotations

import posixpath
import re
from functools import lru_cache

from blockfreq.ir.debug import Location

_LIBRARY_PATH = re.compile(
    r"^/usr/(local/)?(include|lib\w*|[\w-]+-linux-\w+)/|^/rustc?/|\.sdk/"
    r"|/(include/c\+\+|lib/clang|\.cargo/(registry|git)|\.rustup|rustlib)/"
)
# A wrapper that branches itself, as in `if (b) [[likely]] return true;`, shows only in its name.
_WRAPPER_NAME = re.compile(r"\w*(likely|predict_(true|false))|rarely|seldom", re.IGNORECASE)


def is_library(location: Location) -> bool:
    """Tell whether it lies in a system header, or in a Rust crate that the user did not write."""
    return _is_library_file(location.directory, location.file)


def own_location(location: Location | None) -> Location | None:
    """Follow inlining out of libraries and hint wrappers, as far as it leads."""
    while location is not None and location.inlined_at is not None:
        name = "" if location.subprogram is None else location.subprogram.name
        if location.line and not is_library(location) and not _WRAPPER_NAME.fullmatch(name):
            break
        location = location.inlined_at
    return location


@lru_cache(maxsize=1024)
def _is_library_file(directory: str, file: str) -> bool:
    return bool(_LIBRARY_PATH.search(posixpath.normpath(posixpath.join(directory, file))))
