"""Guarding what a compiler reads besides its source: headers, and a crate's other files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from blockfreq.support.files import note_input, scratch_folder
from blockfreq.toolchain.sources import RUST, Unit

_MAKE_WORD = re.compile(rb"(?:\\ |\S)+")
_MAKE_ESCAPE = re.compile(rb"\\(?=[ #])|\$(?=\$)")


@contextmanager
def noting_dependencies(unit: Unit, command: list[str]) -> Iterator[list[str]]:
    """Yield `command` with flags that list the files it reads, and then note those as inputs."""
    with scratch_folder() as folder:
        rule = folder / "rule.d"
        if unit.language != RUST:
            yield [*command, "-MD", "-MF", str(rule)]
        else:  # any `--emit` takes the place of rustc's default
            link = [] if any(word.startswith("--emit") for word in command) else ["--emit=link"]
            yield [*command, *link, f"--emit=dep-info={rule}"]
        if rule.exists():  # plain assembly gets none
            for word in _MAKE_WORD.findall(rule.read_bytes()):
                path = os.fsdecode(_MAKE_ESCAPE.sub(b"", word))
                note_input(os.path.join(unit.directory or "", path))
