"""Source locations, as debug metadata gives them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final, NamedTuple


class Subprogram(NamedTuple):
    """A function as the source knows it."""

    name: str
    linkage_name: str  # empty where it would equal `name`, as in C
    line: int
    file: str
    directory: str
    checksum: str = ""  # of `file` as it was compiled, in hex: MD5, SHA-1 or SHA-256


class Scope(NamedTuple):
    """What the locations in one lexical scope share. Both readers work it out once per scope."""

    file: str
    directory: str
    discriminator: int
    subprogram: Subprogram | None


NO_SCOPE: Final = Scope("", "", 0, None)


class Location(NamedTuple):
    """A place in the source. It prints as `file:line`. Line 0 means that the compiler made it."""

    file: str
    directory: str
    line: int
    column: int
    discriminator: int  # raw, as the innermost scope gives it
    subprogram: Subprogram | None
    inlined_at: Location | None  # the call that this code was inlined into

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    def __repr__(self) -> str:
        return f"<Location {self}>"


def location_text(location: Location | None) -> str | None:
    """Return a location as JSON reports spell it, which is `file:line` or None."""
    return None if location is None else str(location)


def inline_frames(location: Location | None) -> Iterator[Location]:
    """Yield a location, and then each call that it was inlined through, innermost first."""
    while location is not None:
        yield location
        location = location.inlined_at


def start_of(subprogram: Subprogram) -> Location:
    """Return the location of a function's first line."""
    return Location(subprogram.file, subprogram.directory, subprogram.line, 0, 0, subprogram, None)
