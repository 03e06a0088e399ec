"""The text that `perf script` prints.

       spin 19851  1496.058897:     250000 cpu-clock:      5572ff252370 heavy+0x50 (/src/spin)

That is a command, a thread, a time, a period, an event, and then a frame: an address, a symbol and
a binary. `-F` can leave out any of them. With a call graph, the frames follow on lines of their
own, innermost first. `--show-mmap-events` adds a line for each file that was mapped.
"""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections import Counter
from typing import Final, NamedTuple

from blockfreq.support.errors import InputError

UNKNOWN: Final = "[unknown]"  # perf's name for a symbol or a binary that it could not find

_MAPPING: Final = re.compile(
    r"PERF_RECORD_MMAP2? .*?\[(0x[0-9a-f]+)\((0x[0-9a-f]+)\) @ (0x[0-9a-f]+|0)\b.*?\]: (\S+) (.+)"
)
_TIME: Final = re.compile(r"\d\.\d{6,9}:(?= )")
# Without a time before it, only its width of ten tells a period from a thread's number.
_EVENT: Final = re.compile(r"(?:(?:^ +|(?=[ \d]{10} ) *)(\d+) +|(?<!\S))([A-Za-z]\S*):(?: |$)")
_FRAME: Final = re.compile(
    r"(?:^| )\s*([0-9a-f]+) (?:(\S.*?)(?:\+0x([0-9a-f]+))? )?\(([/\[].*|inlined)\)$"
)
_SOURCE_LINE: Final = re.compile(r"  \S+(:\d+|\[[0-9a-f]+\])( \(inlined\))?")  # of `-F +srcline`
_BRANCH: Final = re.compile(r"(0x[0-9a-f]+)(?:\(\S*\))?/(0x[0-9a-f]+)(?:\(\S*\))?/")
_PLAIN_FIELDS: Final = "Print it with plain `perf script`, or give perf.data itself"


class Mapping(NamedTuple):
    """A part of a file that a process could execute."""

    start: int
    size: int
    file_offset: int
    binary: str

    def holds(self, address: int) -> bool:
        return self.start <= address < self.start + self.size


class Place(NamedTuple):
    """Where a sample fell, in perf's words."""

    binary: str
    symbol: str  # demangled, unless perf was told not to
    symbol_offset: int | None
    address: int  # in the process; in a call graph, some versions of perf give it in the file


class Samples:
    """The samples of one event."""

    def __init__(self) -> None:
        self.count = 0
        self.periods: Counter[Place] = Counter()  # a period is how many events a sample stands for


class Script:
    """What one file holds. If it has branch stacks, its samples' own places are not read."""

    def __init__(self) -> None:
        self.mappings: list[Mapping] = []
        self.events: dict[str, Samples] = {}  # under "" if the text does not name the event
        # In their order, since a later mapping can replace an earlier one. Newest branches first.
        self.branch_stacks: list[Mapping | list[tuple[int, int]]] = []


def read_script(data: bytes, path: str) -> Script:
    """Return the mappings in the text of `perf script`, and its branch stacks or its samples."""
    text = data.removeprefix(BOM_UTF8).decode("utf-8", "surrogateescape")
    *lines, rest = text.split("\n")
    if rest.strip() and not _FRAME.search(rest.rstrip()):
        cause = "is cut off in the middle of a line. Print or copy it again"
        raise InputError(path, cause, len(lines) + 1)
    lines.append(rest)
    script = Script()
    script.mappings = [found for line in lines if (found := _mapping(line))]
    if _BRANCH.search(text):
        entries = (_mapping(line) or _branches(line) for line in lines)
        script.branch_stacks = [entry for entry in entries if entry]
    else:
        _read_samples(lines, path, script.events)
    return script


def _mapping(line: str) -> Mapping | None:
    found = _MAPPING.search(line) if "PERF_RECORD_MMAP" in line else None
    if found is None or "x" not in found[4]:
        return None
    return Mapping(int(found[1], 16), int(found[2], 16), int(found[3], 16), found[5].rstrip())


def _branches(line: str) -> list[tuple[int, int]]:
    return [(int(source, 16), int(target, 16)) for source, target in _BRANCH.findall(line)]


def _read_samples(lines: list[str], path: str, events: dict[str, Samples]) -> None:
    """Count each sample at its innermost frame that is a real call, and not an inlined one."""
    parsed: dict[str, tuple[tuple[str, int] | None, Place | None]] = {}
    waiting: tuple[str, int] | None = None  # the event and period of a sample that needs its frame
    in_call_graph = False

    def count(event: str, period: int, place: Place) -> None:
        samples = events.get(event) or events.setdefault(event, Samples())
        samples.count += 1
        samples.periods[place] += period

    for number, line in enumerate(map(str.rstrip, lines), 1):
        if not line:
            if waiting:  # perf could not unwind at all
                count(*waiting, Place(UNKNOWN, UNKNOWN, None, 0))
            waiting, in_call_graph = None, False
            continue
        if (line[0] == "\t" and in_call_graph) or line[0] == "#" or "PERF_RECORD_" in line:
            continue
        time = _TIME.search(line)
        fields = line[time.end() :] if time else line
        head, place = parsed.get(fields) or parsed.setdefault(fields, _parse(fields))
        if head and waiting:
            raise InputError(path, f"its samples have no addresses. {_PLAIN_FIELDS}", number)
        if place is None and head is None and not _SOURCE_LINE.fullmatch(line):
            expected = f"expected an address, a symbol and a binary, but found {line[:80]!r}"
            raise InputError(path, f"{expected}. {_PLAIN_FIELDS}", number)
        waiting = head or waiting
        if place is not None and place.binary != "inlined" and (head or not in_call_graph):
            count(*(waiting or ("", 1)), place)
            waiting, in_call_graph = None, head is None and (bool(waiting) or line[0] == "\t")


def _parse(fields: str) -> tuple[tuple[str, int] | None, Place | None]:
    """Return a line's event and period, and its frame. It may have either or both."""
    event = _EVENT.search(fields)
    frame = _FRAME.search(fields[event.end() :] if event else fields)
    if event and not frame and (frame := _FRAME.search(fields)):
        event = None  # it was a part of a symbol's name
    head = (event[2], int(event[1] or 1)) if event else None
    if frame is None:
        return head, None
    address, symbol, offset, binary = frame.groups()
    symbol_offset = int(offset, 16) if offset else None
    return head, Place(binary, symbol or UNKNOWN, symbol_offset, int(address, 16))
