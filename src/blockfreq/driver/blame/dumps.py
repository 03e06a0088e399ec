"""Reading the dumps that opt has made: a directory of files, or the log of `-print-changed`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from blockfreq.audit.compare.passes import PROFILE_LOADERS
from blockfreq.audit.compare.verifier import PassVerifier
from blockfreq.audit.compare.versions import read_version
from blockfreq.driver.blame.back_end import MachineDumps
from blockfreq.support.errors import InputError
from blockfreq.support.files import display_path, open_input, read_bytes
from blockfreq.toolchain.opt import functions_in

HOW_TO_DUMP = (
    "make them with `opt -print-before-pass-number=1 -print-after-all -print-module-scope "
    "-ir-dump-directory=DIR`, or give the input itself with --passes"
)

_BANNER = re.compile(
    rb"(?:[;#] )?\*\*\* IR (?:Dump|Pass|Deleted) (?P<when>After|Before|At Start)?\s*(?:\d+-)?"
    rb"(?P<name>.*?)(?: on (?P<unit>.*?))?(?: \(invalidated\))? ?\*\*\*"
    rb"(?: \(function: (?P<function>.*)\))?"
)
# 12-HASH-function-HASH-SimplifyCFGPass-after.ll, or a name as short as 2-SimplifyCFGPass.ll
_FILE_NAME = re.compile(r"(?:.*[-_])??(?P<name>[^-_]*?)(?:-(?P<when>before|after))?\.(?:ll|bc)")
_MODULE_START = b"; ModuleID = "
_PART_OF_MODULE = re.compile(rb"(?m)^(?:[-+ ]?define |; Loop:)")
_MACHINE_CODE = re.compile(rb"(?m)^# Machine code for function (.*): ")
# The code generator prints a title in place of the class name.
_CLASS_NAMES = {"CodeGen Prepare (codegenprepare)": "CodeGenPreparePass"}
_FIRST_OF_LLC = "Pre-ISel Intrinsic Lowering (pre-isel-intrinsic-lowering)"  # it keeps all weights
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
    is_machine: bool = False  # it holds one function's machine code, and `unit` is its name


def follow(found: Iterable[Dump], verifier: PassVerifier) -> int:
    """Give the verifier each dump with the one before it, and return how many there were."""
    old, last, count = None, None, 0
    machine = MachineDumps(verifier)
    announced = None  # the machine pass that the last dump was from before
    for dump in found:
        count += 1
        if dump.is_machine:
            title = dump.pass_name or announced or "a pass with no dump"
            machine.add(old, dump.unit, dump.ir, dump.path, title)
            announced = dump.next_pass
            continue
        if old is None or last is None:
            old = read_version(dump.ir, dump.path)
            verifier.register(old)
            if dump.pass_name not in (None, _FIRST_OF_LLC):
                verifier.warnings.append(
                    f"{dump.pass_name} on {dump.unit} is not judged, as no dump is from before "
                    "it; add -print-before-pass-number=1, or use -print-changed without =quiet"
                )
        elif dump.ir != last.ir:
            new = read_version(dump.ir, dump.path)
            pass_name, unit = _since(last, dump)
            if pass_name is None:
                verifier.register(new)
            else:
                faults = verifier.compare(old, new, functions_in(unit), [pass_name])
                verifier.record(faults, count, dump.path)
            old = new
        last = dump
    if old is not None and not len(old.module):
        verifier.warnings.append("the last dump defines no function; is it cut off?")
    if last is not None and last.next_pass is not None:
        verifier.warnings.append(
            f"{last.next_pass} on {last.unit} is not judged, as no dump is from after it; "
            "add -print-after-all"
        )
    return count


def _since(earlier: Dump, dump: Dump) -> tuple[str | None, str]:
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
    """Yield the dumps of a log one at a time, as it can be gigabytes long."""
    with open_input(path) as file:
        yield from read_log(file, display_path(path))


def read_log(lines: Iterable[bytes], path: str) -> Iterator[Dump]:
    """Yield the dumps in a tool's standard error, without the messages between them."""
    for banner, text in _sections(lines):
        is_whole = _MODULE_START in text
        if not is_whole and (machine := _MACHINE_CODE.search(text)) is not None:
            title = _decode(banner["name"])
            after, before = (title, None) if banner["when"] == b"After" else (None, title)
            yield Dump(text, path, after, _decode(machine[1]), before, is_machine=True)
            continue
        # The code generator's passes, named as in "Prepare (prepare)", may print machine code.
        if is_whole or (_PART_OF_MODULE.search(text) and not banner["name"].endswith(b")")):
            yield _dump(banner, _without_messages(text), path)


def _sections(lines: Iterable[bytes]) -> Iterator[tuple[re.Match[bytes], bytes]]:
    banner = None
    body: list[bytes] = []
    for line in lines:
        found = _BANNER.match(line) if line.startswith((b"***", b"; ***", b"# ***")) else None
        if found is not None:
            if banner is not None:
                yield banner, b"".join(body)
            banner, body = found, []
        elif banner is not None:
            body.append(line)
    if banner is not None:
        yield banner, b"".join(body)


def _without_messages(text: bytes) -> bytes:
    """Cut off what follows a module. It is printed in one go, so no message is inside it."""
    start = max(text.rfind(b"\n}"), text.find(_MODULE_START), 0)
    if text.find(b"\ndefine ", start) >= 0:
        return text  # it ends inside a function, which the reader of IR will say
    message = _NOT_IR.search(text, start)
    return text if message is None else text[: message.start() + 1]


def whole_module(dump: bytes) -> bytes:
    """Return a dump without its heading, which is not always a comment."""
    return dump[max(dump.find(_MODULE_START), 0) :]


def _dump(banner: re.Match[bytes], text: bytes, path: str) -> Dump:
    if _MODULE_START not in text and not re.search(rb"(?m)^!\d+ = ", text):
        cause = "holds only a part of a module, without the branch weights"
        raise InputError(path, f"{cause}. Dumps need -print-module-scope: {HOW_TO_DUMP}")
    name, unit = _decode(banner["name"]), _decode(banner["unit"] or banner["function"] or b"")
    name = _CLASS_NAMES.get(name, name)
    pass_name = name if banner["when"] == b"After" else None
    next_pass = name if banner["when"] == b"Before" else None
    return Dump(whole_module(text), path, pass_name, unit or "[module]", next_pass)


def _decode(name: bytes) -> str:
    return name.decode("utf-8", "surrogateescape")


def _order(name: str) -> tuple[int, bool, str]:
    number = re.search(r"\d{1,18}", name)
    return -1 if number is None else int(number[0]), "before" not in name, name
