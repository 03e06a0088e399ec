"""Having clang read other content for some files, which stay as they are."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from blockfreq.support.files import scratch_folder


@contextmanager
def overlaid(contents: Mapping[str, bytes]) -> Iterator[list[str]]:
    """Yield the flags under which each of these paths has this content, by any of its names.

    clang knows the file by its inode, so links and `..` lead to the new content too.
    """
    with scratch_folder() as scratch:
        flags = []
        for number, (path, content) in enumerate(contents.items()):
            (scratch / str(number)).write_bytes(content)
            flags += ["-Xclang", "-remap-file", "-Xclang", f"{path};{scratch / str(number)}"]
        yield flags
