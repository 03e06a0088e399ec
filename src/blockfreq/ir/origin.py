"""What is known of a module that blockfreq compiled itself."""

from __future__ import annotations

from typing import NamedTuple


class Origin(NamedTuple):
    source: str  # an absolute path
    front_end: bytes | None  # the textual IR before any pass, if it has `llvm.expect` hints
    instrumented: bytes | None = None  # the IR with its counters, if its compiler is unknown to us
    unit: str = ""  # in a captured build, the key of its compilation
    programs: tuple[str, ...] = ()  # and the executables and shared libraries that it is in
