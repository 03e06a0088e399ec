"""Reading the dumps that opt has made: a directory of files, or the log of `-print-changed`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from blockfreq.audit.blame import PROFILE_LOADERS
from blockfreq.errors import InputError
from blockfreq.files import read_bytes

HOW_TO_DUMP = (
    "make them with `opt -print-before-pass-number=1 -print-after-all -print-module-scope "
    "-ir-dump-directory=DIR`, or give the input itself with --passes"
)

_BANNER = re.compile(
    rb"(?:; )?\*\*\* IR (?:Dump|Pass|Deleted) (?P<when>After|Before|At Start)?\s*(?:\d+-)?"
    rb"(?P<name>.*?)(?: on (?P<unit>.*?))?(?: \(invalidated\))? ?\*\*\*"
)
# 12-HASH-function-HASH-SimplifyCFGPass-after.ll, or a name as short as 2-SimplifyCFGPass.ll
_FILE_NAME = re.compile(r"(?:.*[-_])??(?P<name>[^-_]*?)(?:-(?P<when>before|after))?\.(?:ll|bc)")
_NUMBERED_BY_OPT = re.compile(r"(\d{1,18})-[0-9a-f]{8,}-(?:module|function|scc|loop)-")


class Dump(NamedTuple):
    ir: bytes
    path: str
    pass_name: str | None  # the pass that has just run, if one has
    unit: str = "[module]"
    next_pass: str | None = None  # the pass that is about to run, if the dump says
    number: int | None = None  # opt's, of the pass that the dump is before or after


def is_log(content: bytes) -> bool:
    """Tell whether a file is a log of dumps. One dump under a comment is simply a module."""
    marks = re.findall(rb"(?m)^(; )?\*\*\* IR Dump ", content)
    return marks not in ([], [b"; "])


def since(earlier: Dump, dump: Dump) -> tuple[str | None, str]:
    """Return what to blame for a change from one dump to the next, and the unit that it ran on.

    Where passes may have run with no dump, none of them is blamed alone.
    """
    distance = None
    if earlier.number is not None and dump.number is not None:
        distance = dump.number - earlier.number
    if dump.pass_name is not None:
        is_alone = distance is None or distance <= (0 if earlier.next_pass else 1)
        name, unit, others = dump.pass_name, dump.unit, "before"
    elif earlier.next_pass is not None:
        is_alone = distance == 1
        name, unit, others = earlier.next_pass, earlier.unit, "after"
    else:
        return None, dump.unit
    if is_alone or name in PROFILE_LOADERS:
        return name, unit
    return f"{name} or a pass with no dump {others} it", "[module]"


def read_directory(folder: str) -> Iterator[Dump]:
    try:
        names = [name for name in os.listdir(folder) if name.endswith((".ll", ".bc"))]
    except OSError as error:
        raise InputError(folder, f"cannot be read: {error.strerror}") from error
    names.sort(key=_order)
    for name in names:
        path = os.path.join(folder, name)
        content = read_bytes(path)
        banner = _BANNER.match(content.removeprefix(b"\xef\xbb\xbf"))
        if banner is not None:
            numbered = _NUMBERED_BY_OPT.match(name)
            number = None if numbered is None else int(numbered[1])
            yield _dump(banner, content, path)._replace(number=number)
        elif (parts := _FILE_NAME.fullmatch(name)) is not None:
            is_start = parts["when"] == "before" or name == names[0]
            yield Dump(content, path, None if is_start else parts["name"])


def read_log(lines: Iterable[bytes], path: str) -> Iterator[Dump]:
    banner = None
    body: list[bytes] = []
    for line in lines:
        found = _BANNER.match(line) if line.startswith((b"***", b"; ***")) else None
        if found is None:
            body.append(line)
            continue
        if banner is not None and body:
            yield _dump(banner, b"".join(body), path)
        banner, body = found, []
    if banner is not None and body:
        yield _dump(banner, b"".join(body), path)


def whole_module(dump: bytes) -> bytes:
    """Return a dump without its heading, which is not always a comment."""
    return dump[max(dump.find(b"; ModuleID = "), 0) :]


def _dump(banner: re.Match[bytes], text: bytes, path: str) -> Dump:
    if b"; ModuleID = " not in text and not re.search(rb"(?m)^!\d+ = ", text):
        cause = "holds only a part of a module, without the branch weights"
        raise InputError(path, f"{cause}. Dumps need -print-module-scope: {HOW_TO_DUMP}")
    name, unit = (part.decode("utf-8", "surrogateescape") for part in banner.groups(b"")[1:])
    pass_name = name if banner["when"] == b"After" else None
    next_pass = name if banner["when"] == b"Before" else None
    return Dump(whole_module(text), path, pass_name, unit or "[module]", next_pass)


def _order(name: str) -> tuple[int, bool, str]:
    number = re.search(r"\d{1,18}", name)
    return -1 if number is None else int(number[0]), "before" not in name, name
