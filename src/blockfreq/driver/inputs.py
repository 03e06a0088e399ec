"""From the paths that a user names to modules. Every command that takes IR comes through here."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from blockfreq.files import display_path, read_bytes
from blockfreq.ir.load import read_modules
from blockfreq.ir.module import Module


def load_modules(paths: Sequence[str]) -> Iterator[Module]:
    """Yield modules one at a time, so that only the caller decides how many stay in memory."""
    for path in paths:
        yield from read_modules(read_bytes(path), display_path(path))
