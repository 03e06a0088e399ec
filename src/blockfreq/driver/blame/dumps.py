"""Reading the dumps that opt has made: a directory of files, or the log of `-print-changed`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from blockfreq.audit.compare.verifier import PROFILE_LOADERS
from blockfreq.support.errors import InputError
from blockfreq.support.files import display_path, open_input, read_bytes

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
_MODULE_START = b"; ModuleID = "
_PART_OF_MODULE = re.compile(rb"(?m)^(?:[-+ ]?define |; Loop:)")
_NOT_IR = re.compile(
    rb"\n(?![\r\n;@%!$^}]|(?:declare|attributes|target|source_filename|module|uselistorder\w*) )"
)
_NUMBERED_BY_OPT = re.compile(r"(\d{1,18})-[0-9a-f]{8,}-(?:module|function|scc|loop)-")


class Dump(NamedTuple):
    ir: bytes
    path: str
    pass_name: str | None  # the pass that has just run, if one has
    unit: str = "[module]"
    next_pass: str | None = None  # the pass that is about to run, if the dump says
    number: int | None = None  # opt's, of the pass that the dump is before or after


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


def read_log_file(path: str) -> Iterator[Dump]:
    """A log can be gigabytes long, so only one dump is held at a time."""
    with open_input(path) as file:
        yield from read_log(file, display_path(path))


def read_log(lines: Iterable[bytes], path: str) -> Iterator[Dump]:
    """A log is opt's standard error, so warnings, remarks and timings lie between the dumps."""
    for banner, text in _sections(lines):
        is_whole = _MODULE_START in text
        # The code generator's passes, named as in "Prepare (prepare)", may print machine code.
        if is_whole or (_PART_OF_MODULE.search(text) and not banner["name"].endswith(b")")):
            yield _dump(banner, _without_messages(text), path)


def _sections(lines: Iterable[bytes]) -> Iterator[tuple[re.Match[bytes], bytes]]:
    banner = None
    body: list[bytes] = []
    for line in lines:
        found = _BANNER.match(line) if line.startswith((b"***", b"; ***")) else None
        if found is not None:
            if banner is not None:
                yield banner, b"".join(body)
            banner, body = found, []
        elif banner is not None:
            body.append(line)
    if banner is not None:
        yield banner, b"".join(body)


def _without_messages(text: bytes) -> bytes:
    """A module is printed in one go, so other output can only follow its last function."""
    start = max(text.rfind(b"\n}"), text.find(_MODULE_START), 0)
    message = _NOT_IR.search(text, start)
    return text if message is None else text[: message.start() + 1]


def whole_module(dump: bytes) -> bytes:
    """Return a dump without its heading, which is not always a comment."""
    return dump[max(dump.find(_MODULE_START), 0) :]


def _dump(banner: re.Match[bytes], text: bytes, path: str) -> Dump:
    if _MODULE_START not in text and not re.search(rb"(?m)^!\d+ = ", text):
        cause = "holds only a part of a module, without the branch weights"
        raise InputError(path, f"{cause}. Dumps need -print-module-scope: {HOW_TO_DUMP}")
    name, unit = (part.decode("utf-8", "surrogateescape") for part in banner.groups(b"")[1:])
    pass_name = name if banner["when"] == b"After" else None
    next_pass = name if banner["when"] == b"Before" else None
    return Dump(whole_module(text), path, pass_name, unit or "[module]", next_pass)


def _order(name: str) -> tuple[int, bool, str]:
    number = re.search(r"\d{1,18}", name)
    return -1 if number is None else int(number[0]), "before" not in name, name
