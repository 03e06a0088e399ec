"""The names that Cargo gives to what rustc has made."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from blockfreq.driver.captured.store import Store


def cargo_names(path: str) -> Iterator[str]:
    """Yield every name of a file that rustc has made under Cargo, and none of any other file.

    rustc writes one with a hash in it. Cargo links a plain name to that, beside it or a folder up.
    """
    output = Path(path)
    if output.parent.name in ("deps", "examples") and output.is_file():
        for other in [*output.parent.iterdir(), *output.parent.parent.iterdir()]:
            with suppress(OSError):
                if other.samefile(output):
                    yield str(other)


def program_name(store: Store, output: str) -> str:
    """Return the path by which the user knows a program of the index."""
    return store.shown(min(cargo_names(store.absolute(output)), key=len, default=output))
