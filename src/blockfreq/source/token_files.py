"""The `TokenFile` of each source on disk. Units share their headers, which are read only once."""

from __future__ import annotations

import os
from functools import lru_cache

from blockfreq.source.files import read_source
from blockfreq.source.tokens import TokenFile
from blockfreq.support.files import FileId, identify_file


def name_from_here(path: str, spelling: str, file_id: FileId) -> str:
    """Return a name that opens a file from the working directory: the compiler's, if that does."""
    name = os.path.normpath(spelling)
    return name if identify_file(name) == file_id else _relative(path, os.getcwd(), file_id)


def read_token_file(name: str) -> TokenFile | None:
    """Return None for a file that cannot be read."""
    source = read_source(name)
    return None if source is None or source.note else TokenFile(name, source.lines)


@lru_cache(maxsize=1024)
def shared_token_file(name: str, file_id: FileId) -> TokenFile | None:
    """Do as `read_token_file`, but return the same object until the file changes."""
    return read_token_file(name)


@lru_cache(maxsize=4096)
def _relative(path: str, here: str, file_id: FileId) -> str:
    return os.path.relpath(os.path.realpath(path), here)
