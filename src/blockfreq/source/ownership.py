"""Whose code a source file is: the user's own, or a library's."""

from __future__ import annotations

import posixpath
import re
from functools import lru_cache
from typing import TYPE_CHECKING

from blockfreq.ir.debug import Location, Subprogram

if TYPE_CHECKING:
    from blockfreq.ir.module import Function, Module
    from blockfreq.profile.measurement import Measurement, Staleness

_LIBRARY_PATH = re.compile(
    r"^/usr/(local/)?(include|lib\w*|[\w-]+-linux-\w+)/|^/rustc?/|\.sdk/"
    r"|/(include/c\+\+|lib/clang|\.cargo/(registry|git)|\.rustup|rustlib)/"
    r"|/(sysroot/usr/include|_deps/[^/]+-src|vcpkg_installed|\.conan2?)/"
)


def is_library(place: Location | Subprogram) -> bool:
    """Tell whether it lies in a system header, or in a package or crate that was fetched."""
    return _is_library_file(place.directory, place.file)


def is_captured(module: Module) -> bool:
    """Tell whether it is a unit of a captured build, whose results have own code first."""
    return module.origin is not None and bool(module.origin.unit)


def is_library_function(function: Function) -> bool:
    source = function.read_subprogram()
    return source is not None and is_library(source)


def own_staleness(measurement: Measurement) -> list[Staleness]:
    """Return the signs of stale samples that lie in the user's code.

    Nobody edits a system header, so there a stray sample is only the optimiser's doing.
    """
    return [sign for sign in measurement.staleness if not is_library(sign.location)]


@lru_cache(maxsize=1024)
def _is_library_file(directory: str, file: str) -> bool:
    return bool(_LIBRARY_PATH.search(posixpath.normpath(posixpath.join(directory, file))))
