"""Looking into the inputs of a link, for the project's objects that were built without us."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from blockfreq.ir import archives
from blockfreq.support.errors import InputError
from blockfreq.toolchain.wrapper.markers import marked_units

_SYSTEM_FOLDERS = ("/usr/lib", "/lib")  # libtool names the compiler's own start files
_SIGNATURES = (b"GCC: (", b"clang version")  # an assembler leaves none
_RUST_MEMBER = ".rcgu.o)"  # of a `staticlib`, whose other members are rustc's own
_BITCODE = b"BC\xc0\xde"
_FIRST_SOURCE = re.compile(r"[^\n]*?: (\S)")


class LinkedObject(NamedTuple):
    suffix: str  # `(member)` if it is in an archive
    units: list[str]  # the ids that it carries
    is_compiled: bool  # from source, and so could have had counters


class LinkedFiles:
    """Reads each file once, since many programs may link one large library."""

    def __init__(self) -> None:
        self._found: dict[str, list[LinkedObject]] = {}

    def objects_in(self, path: str, project_folders: Sequence[str]) -> list[LinkedObject]:
        """Return the objects in a file. A library in Rust or from outside the project has none."""
        is_own = path.startswith(tuple(os.path.join(folder, "") for folder in project_folders))
        if not is_own and (not path.endswith(".o") or path.startswith(_SYSTEM_FOLDERS)):
            return []
        if path not in self._found:
            self._found[path] = []
            with suppress(OSError, InputError):  # the build has removed or rewritten it by now
                found = [_describe(*each) for each in _contents(path)]
                if not any(each.suffix.endswith(_RUST_MEMBER) for each in found):
                    self._found[path] = found
        return self._found[path]


def is_own_crate(library: str) -> bool:
    """Tell whether a Rust library was built from the user's own sources.

    Cargo names those by relative paths, and all others in full.
    """
    folder, name = os.path.split(library)
    dependencies = Path(folder, name.removeprefix("lib")).with_suffix(".d")
    if name.endswith(".so") or not dependencies.is_file():  # a proc macro is not linked
        return False
    match = _FIRST_SOURCE.match(os.fsdecode(dependencies.read_bytes()))
    return match is not None and match[1] != os.sep


def _contents(path: str) -> Iterator[tuple[str, bytes]]:
    with open(path, "rb") as file:
        if file.read(len(archives.MAGIC)) not in (archives.MAGIC, archives.THIN_MAGIC):
            file.seek(0)
            yield "", file.read()
            return
        for member in archives.members(file, path):
            if member.start is None:
                content = Path(os.path.dirname(path), member.name).read_bytes()
            else:
                file.seek(member.start)
                content = file.read(member.size)
            yield f"({member.name})", content


def _describe(suffix: str, content: bytes) -> LinkedObject:
    is_compiled = content.startswith(_BITCODE) or any(mark in content for mark in _SIGNATURES)
    return LinkedObject(suffix, marked_units(content), is_compiled)
