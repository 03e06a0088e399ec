"""What is known of a module that blockfreq compiled itself."""

from __future__ import annotations

from typing import NamedTuple


class Origin(NamedTuple):
    source: str  # an absolute path
    front_end: bytes | None  # the textual IR before any pass
    instrumented: bytes | None = None  # the IR with its counters, if its compiler is unknown to us
    unit: str = ""  # in a captured build, the key of its compilation
    programs: tuple[str, ...] = ()  # and the executables and shared libraries that it is in
    command: tuple[str, ...] = ()  # compiles the source, in `directory` or in our own
    directory: str | None = None
    built_at: float | None = None  # in a captured build, when it was compiled, as `time.time()`
    statement_counters: bytes | None = None  # the same blocks, with the front end's counters
