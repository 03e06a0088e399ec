"""The options that make the LLVM inside a compiler print its IR on the way into a stage.

No compiler flag emits such a stage, so the real pipeline runs, and prints. Hints are gone by then,
so the front end's own IR is printed too. dumps.py reads the result.
"""

from __future__ import annotations

from blockfreq.profile.stage import COUNTERS, Stage
from blockfreq.support.version import NEWEST_KNOWN_LLVM

DUMPS_TO_FILES_SINCE = 18  # older releases print to standard error, which is much slower
_PRINTS_USE_ORDER_SINCE = 22


def dump_options(stage: Stage, version: int, folder: str) -> list[str]:
    """Return LLVM's options, for one major `version`, to dump a stage into an empty folder."""
    options = [f"-print-before=forceattrs,{','.join(stage.passes)}"]
    if version >= DUMPS_TO_FILES_SINCE:
        options.append(f"-ir-dump-directory={folder}")
    if version >= _PRINTS_USE_ORDER_SINCE:  # the order of predecessors shows in the guesses
        options.append("-preserve-ll-uselistorder")
    if version > NEWEST_KNOWN_LLVM and stage == COUNTERS:  # to see where it puts the counters
        options.append(f"-print-after={','.join(stage.passes)}")
    return options
