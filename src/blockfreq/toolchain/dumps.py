"""Reading the IR that a compiler printed under the options of dump_flags.py."""

from __future__ import annotations

import os
import re
from pathlib import Path

from blockfreq.ir.containers import Part
from blockfreq.ir.origin import Origin
from blockfreq.support.errors import ToolError

_FIRST_PASS = b"Before ForceFunctionAttrsPass"
_BANNER = re.compile(rb"^(?:; )?\*\*\* IR Dump (\w+ \w+) on \[module\] \*\*\*\n", re.MULTILINE)


def read_dump_folder(folder: str) -> bytes:
    """Return the dumps in a folder, as they would stand on standard error."""
    dumps = (*Path(folder).glob("*-before.ll"), *Path(folder).glob("*-after.ll"))
    return b"".join(dump.read_bytes() for dump in dumps)


def split_dumps(dumps: bytes, path: str) -> list[Part]:
    """Return the modules of the source at `path`: one, unless rustc cut a crate into several."""
    _, *parts = _BANNER.split(dumps)
    texts = list(zip(parts[::2], parts[1::2], strict=True))
    early = {_module_id(text): text for name, text in texts if name == _FIRST_PASS}
    late = sorted(
        text for name, text in texts if name.startswith(b"Before") and name != _FIRST_PASS
    )
    counted = {_module_id(text): text for name, text in texts if name.startswith(b"After")}
    if not late:
        raise ToolError(
            "the compiler never reached its profile pass; leave out any flag that turns off "
            "LLVM's passes, and for a sample profile also -O0"
        )
    source = os.path.abspath(path)
    return [
        Part(path, text, Origin(source, early.get(_module_id(text)), counted.get(_module_id(text))))
        for text in map(_without_hint_counters, late)
    ]


def _without_hint_counters(text: bytes) -> bytes:
    """They are read from the front end's IR, and would pass here for the program's own work."""
    if b"@__profn_blockfreq." not in text:
        return text
    from blockfreq.audit.hints.counters import without_counters

    return without_counters(text)


def _module_id(text: bytes) -> bytes:
    return text[: text.find(b"\n")]
