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

_LIBRARY_PATH = (
    r"^/usr/(local/)?(include|lib\w*|[\w-]+-linux-\w+)/|^/rustc?/|\.sdk/"
    r"|/(include/c\+\+|lib/clang|\.?cargo/(registry|git)|\.rustup|rustlib)/"
    r"|/(sysroot/usr/include|_deps/[^/]+-src|vcpkg_installed|\.conan2?)/"
)
# Cargo leaves one in each crate that it unpacks or vendors, whichever folder that goes to.
_FETCHED_CRATE_FILES = (".cargo-ok", ".cargo-checksum.json")


def is_library(place: Location | Subprogram) -> bool:
    """Tell whether it lies in a system header, or in a package or crate that was fetched."""
    return _is_library_file(place.directory, place.file)


def is_captured(module: Module) -> bool:
    """Tell whether it is a unit of a captured build, whose results have own code first."""
    return module.origin is not None and bool(module.origin.unit)


def is_library_function(function: Function) -> bool:
    source = function.read_subprogram()
    return source is not None and is_library(source)


def comes_after_own_code(function: Function) -> bool:
    """Tell whether it is a library's function in a captured build."""
    module = function.module
    return module is not None and is_captured(module) and is_library_function(function)


def own_staleness(measurement: Measurement) -> list[Staleness]:
    """Return the signs of stale samples that lie in the user's code.

    Nobody edits a system header, so there a stray sample is only the optimiser's doing.
    """
    return [sign for sign in measurement.staleness if not is_library(sign.location)]


@lru_cache(maxsize=1024)
def _is_library_file(directory: str, file: str) -> bool:
    path = posixpath.normpath(posixpath.join(directory, file))
    if re.search(_LIBRARY_PATH, path):
        return True
    return path.endswith(".rs") and _is_in_fetched_crate(path)


def _is_in_fetched_crate(path: str) -> bool:
    from pathlib import PurePosixPath  # which would add a tenth to every start

    folders = PurePosixPath(path).parents
    return any(posixpath.exists(each / name) for each in folders for name in _FETCHED_CRATE_FILES)
