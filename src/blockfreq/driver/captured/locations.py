"""The source files that a unit's debug information names, and where they are now.

A compiler spells a path from its own working directory, in a tree that may since have moved. So a
stored module's files are respelled as it is read, and then open from the user's working directory.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import PurePath

from blockfreq.driver.captured.index import CapturedUnit
from blockfreq.ir.block_graph import as_text
from blockfreq.ir.text.source import unquote
from blockfreq.ir.text.splice import escape

_FILE = re.compile(rb'!DIFile\(filename: ("[^"]*"), directory: ("[^"]*")')
_REMAP = "--remap-path-prefix="


def project_files(ir: bytes, directory: str, project: str) -> set[str]:
    """Return the absolute paths of a module's files that lie below the folder `project`."""
    paths = {_absolute(match, directory) for match in _FILE.finditer(ir)}
    return {path for path in paths if _is_below(path, project)}


def project_folder(root: str, source: str) -> str:
    """Return the folder that holds both a build's root and a source, or else the source's own.

    The sources of a build that is made in a folder of its own lie beside that, or above.
    """
    shared = os.path.commonpath([root, source])
    return os.path.dirname(source) if shared == os.sep else shared


def unmapped(ir: bytes, command: Sequence[str], directory: str) -> bytes:
    """Return a crate's IR with the true path of each file that its command has renamed.

    Unlike clang's, rustc's flag for that cannot be left out, since it also changes `file!()`.
    """
    pairs = [w.removeprefix(_REMAP).rpartition("=") for w in command[::-1] if w.startswith(_REMAP)]

    def restore(match: re.Match[bytes]) -> bytes:
        path = PurePath(_unquoted(match[2]), _unquoted(match[1]))
        for true_prefix, _, prefix in pairs:
            if path.is_relative_to(prefix):
                true_path = os.path.join(directory, true_prefix, path.relative_to(prefix))
                if os.path.isfile(true_path):
                    return _file(true_path, "")
        return match[0]

    return _FILE.sub(restore, ir) if pairs else ir


def relocated(ir: bytes, unit: CapturedUnit, root: str, here: str) -> bytes:
    """Return a unit's IR with the project's files named from the folder `here`."""
    directory = os.path.join(unit.home, unit.command.directory)
    project = project_folder(unit.home, os.path.normpath(os.path.join(unit.home, unit.source)))

    def respell(match: re.Match[bytes]) -> bytes:
        path = _absolute(match, directory)
        if not _is_below(path, project):  # clang may have moved its first folders to `directory`
            name = os.path.join(_unquoted(match[2]), _unquoted(match[1]))
            return _file(name, "") if os.path.isabs(name) else match[0]
        moved = os.path.normpath(os.path.join(root, os.path.relpath(path, unit.home)))
        if _is_below(path, unit.home) or os.path.exists(moved):
            path = moved
        return _file(os.path.relpath(path, here), here)

    return _FILE.sub(respell, ir)


def _file(name: str, directory: str) -> bytes:
    return b'!DIFile(filename: "%s", directory: "%s"' % (
        escaped_path(name),
        escaped_path(directory),
    )


def _absolute(match: re.Match[bytes], directory: str) -> str:
    """Return the real path of a `!DIFile` that was compiled in `directory`.

    The recorded directory is itself relative after `-ffile-prefix-map=$PWD=.`.
    """
    return os.path.realpath(os.path.join(directory, _unquoted(match[2]), _unquoted(match[1])))


def _is_below(path: str, folder: str) -> bool:
    return path.startswith(os.path.join(folder, ""))


def _unquoted(string: bytes) -> str:
    return os.fsdecode(unquote(string, 0, len(string)))


def escaped_path(path: str) -> bytes:
    """Return a path as it stands in a string of the IR."""
    return escape(as_text(os.fsencode(path))).encode()
