"""Respelling the file names in a module's debug information, so that they open from elsewhere."""

from __future__ import annotations

import os
import re
from typing import Final

from blockfreq.ir.block_graph import as_text
from blockfreq.ir.text.source import unquote
from blockfreq.ir.text.splice import escape
from blockfreq.support.files import resolve

_FILE: Final = re.compile(rb'!DIFile\(filename: ("[^"]+"), directory: ("[^"]*")')


def relocate_files(text: bytes, compiled_in: str) -> bytes:
    """Return IR as LLVM prints it, with its files named from the working directory.

    A file that was named by an absolute path keeps it, unless it lies below that directory.
    """
    here = os.getcwd()

    def respell(match: re.Match[bytes]) -> bytes:
        name, directory = (as_text(unquote(text, *match.span(group))) for group in (1, 2))
        path = resolve(os.path.join(compiled_in, directory), name)
        if os.path.isabs(name) and os.path.commonpath([here, path]) != here:
            return match[0]
        name = os.path.relpath(path, here)
        return f'!DIFile(filename: "{escape(name)}", directory: "{escape(here)}"'.encode()

    return _FILE.sub(respell, text)
