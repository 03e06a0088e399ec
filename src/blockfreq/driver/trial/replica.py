"""A copy of the user's tree, in which their own commands run and leave the original alone.

The copy lies under its own absolute path inside a scratch folder, and everything around it is a
link to the real thing, so relative paths lead where they did. Absolute ones, as CMake and libtool
write them, are respelled in each text file.
"""

from __future__ import annotations

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from blockfreq.support.errors import InputError
from blockfreq.support.limits import MAX_COPIED_BYTES

_LEFT_OUT = (".git", ".hg", ".svn")
_MAX_TEXT_BYTES = 2**26
# A path starts a word, or follows a flag such as `-I`.
_PATH = rb"(?P<flag>(?<![\w./-])(?:-[A-Za-z]+)?)(?P<folder>%s)(?![\w.+-])"


class Replica:
    def __init__(
        self, home: Path, root: str, files: Iterable[str], aliases: Mapping[str, str], store: str
    ) -> None:
        """Copy the folder `root`, less its `store`, and the folders of any `files` outside of it.

        `aliases` maps other spellings of a folder, as through a link, to its real path.
        """
        self._home = str(home)
        self._left_out = (store, str(home.parent))
        self.folders = _covering(root, files)
        shared = (os.path.commonpath([root, folder]) for folder in self.folders)
        tops = [f if top == os.sep else top for f, top in zip(self.folders, shared, strict=True)]
        self._real = {os.fsencode(top): top for top in tops}
        self._real |= {os.fsencode(alias): real for alias, real in aliases.items()}
        spellings = sorted(self._real, key=len, reverse=True)
        self._pattern = re.compile(_PATH % b"|".join(map(re.escape, spellings)))
        try:
            self._copy()
        except OSError as error:
            path = error.filename or root
            raise InputError(path, f"cannot be copied for --try: {error.strerror}") from error

    def locate(self, path: str) -> str:
        """Return where an absolute path of the user's lies in the copy."""
        return self._home + path

    def original(self, path: str) -> str:
        return path.removeprefix(self._home)

    def respell(self, text: bytes) -> bytes:
        def located(found: re.Match[bytes]) -> bytes:
            return found["flag"] + os.fsencode(self.locate(self._real[found["folder"]]))

        has_any = any(spelling in text for spelling in self._real)
        return self._pattern.sub(located, text) if has_any else text

    def files(self) -> dict[str, tuple[int, int]]:
        """Return the time and size of each regular file that is in the copy now."""
        paths = (path for folder in self.folders for path in _walk(self.locate(folder), ()))
        stats = ((path, os.lstat(path)) for path in paths if _is_regular(path))
        return {path: (stat.st_mtime_ns, stat.st_size) for path, stat in stats}

    def _copy(self) -> None:
        paths, size = [], 0
        for path in (path for folder in self.folders for path in _walk(folder, self._left_out)):
            paths.append(path)
            size += os.lstat(path).st_size
            if size > MAX_COPIED_BYTES:
                limit = f"{MAX_COPIED_BYTES >> 30} GB"
                raise InputError(self.folders[0], f"is over {limit}, too much for --try to copy")
        for path in paths:
            os.makedirs(os.path.dirname(copy := self.locate(path)), exist_ok=True)
            if os.path.islink(path):
                os.symlink(self.respell(os.fsencode(os.readlink(path))), copy)
            elif os.path.isdir(path):
                os.mkdir(copy)
            elif os.path.isfile(path):
                self._copy_file(path, copy)
        for parent in {parent for folder in self.folders for parent in Path(folder).parents}:
            for path in map(str, parent.iterdir() if os.access(parent, os.R_OK) else ()):
                if not os.path.lexists(copy := self.locate(path)):
                    os.symlink(path, copy)

    def _copy_file(self, path: str, copy: str) -> None:
        """Times are kept, since the build goes by them."""
        shutil.copyfile(path, copy)
        content = Path(copy).read_bytes() if os.path.getsize(copy) <= _MAX_TEXT_BYTES else b"\0"
        if b"\0" not in content and (respelled := self.respell(content)) != content:
            Path(copy).write_bytes(respelled)
        shutil.copystat(path, copy)


def _covering(root: str, files: Iterable[str]) -> list[str]:
    """Return `root`, and for each branch that leads away from it, what its files have in common."""
    branches = defaultdict(list)
    for path in files:
        if (shared := os.path.commonpath([root, path])) != root:
            branches[shared, Path(path).relative_to(shared).parts[0]].append(path)
    folders = []
    for (shared, _), paths in sorted(branches.items()):
        folder = os.path.commonpath([os.path.dirname(path) for path in paths])
        folders += [folder] if folder != shared else paths[:1]  # a file directly above `root`
    return [root, *folders]


def _walk(top: str, left_out: Collection[str]) -> Iterator[str]:
    """Yield a path and all below it, each folder before its content. Links are not followed."""
    pending = [top]
    while pending:
        yield (path := pending.pop())
        if os.path.isdir(path) and not os.path.islink(path):
            inner = (os.path.join(path, name) for name in os.listdir(path) if name not in _LEFT_OUT)
            pending += [each for each in inner if each not in left_out]


def _is_regular(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)
