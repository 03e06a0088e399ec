"""How the instrumented build spelled a source's path, which its static functions are named by.

The user may name the same file another way later, from another folder or in a moved tree. This
serves modules that we compiled. IR states its own path, and LLVM takes it at its word, unless
`-funique-internal-linkage-names` has put a hash of that path into its names.
"""

from __future__ import annotations

import ntpath
import os
from collections import defaultdict
from functools import lru_cache
from itertools import takewhile

from blockfreq.ir.module import Module
from blockfreq.profile.instrumented.records import Records
from blockfreq.profile.names import UNIQUE, split_name, without_build_suffixes


def profiled_spelling(module: Module, records: Records) -> str:
    """Return the profile's path for a file of this name, or the module's own if there is none.

    Among namesakes, the one with most of the module's static functions wins, and then the one
    whose path is most like the module's.
    """
    own = module.source_filename or "<unknown>"
    if module.origin is None and not any(UNIQUE in function.name for function in module):
        return own
    exported = [function.name.lstrip("\1") for function in module if not function.is_local]
    if exported and not any(map(records.find, exported)):  # the file was no part of that program
        return own
    files = namesakes(records, own)
    symbols = {without_build_suffixes(function.name) for function in module if function.is_local}
    ours = _backwards(own if module.origin is None else module.origin.source)

    def likeness(path: str) -> tuple[int, bool, bool, int]:
        theirs = _backwards(path)
        shared = sum(takewhile(bool, map(str.__eq__, ours, theirs)))
        return len(symbols & files[path].keys()), path == own, shared == len(theirs), shared

    return max(sorted(files), key=likeness, default=own)


def namesakes(records: Records, path: str) -> dict[str, dict[str, str]]:
    """Return the static functions of each profiled file that has this one's base name.

    They are by path, and then by the symbol without the suffixes of a build.
    """
    return _statics(records).get(ntpath.basename(path), {})


@lru_cache(maxsize=1)
def _statics(records: Records) -> dict[str, dict[str, dict[str, str]]]:
    """By base name and then by path. `ntpath` knows both slashes, wherever the profile is from."""
    found: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for name in records.names():
        path, symbol = split_name(name)
        if path:
            found[ntpath.basename(path)][path][without_build_suffixes(symbol)] = symbol
    return found


def _backwards(path: str) -> list[str]:
    return [part for part in reversed(os.path.normpath(path).split(os.sep)) if part != ".."]
