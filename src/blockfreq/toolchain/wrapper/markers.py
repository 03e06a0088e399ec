"""The id that each captured object carries, by which a linked file tells what went into it.

clang can record its command line in a section of the object, and here that line is the id. It
survives archives, renaming, partial links and LTO, and an archive's unused members leave none.
"""

import mmap
import os

from blockfreq.toolchain.wrapper.session import ID_LENGTH

_PREFIX = "blockfreq-unit:"


def marker_flags(unit_id: str) -> list[str]:
    """Return the flags that make clang put a unit's id into its object."""
    return ["-Xclang", "-record-command-line", "-Xclang", _PREFIX + unit_id]


def marked_units(content: bytes | mmap.mmap) -> list[str]:
    """Return the ids in the content of an object or a program."""
    found = []
    position = 0
    while (position := content.find(_PREFIX.encode(), position) + 1) > 0:
        start = position - 1 + len(_PREFIX)
        found.append(content[start : start + ID_LENGTH].decode("latin-1"))
    return list(dict.fromkeys(found))


def marked_units_of(path: str) -> list[str]:
    """Return the ids in a file, or none if it is not there."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return []
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
        return marked_units(content)
