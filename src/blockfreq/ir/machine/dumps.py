"""Reading the machine functions that llc and clang print for `-print-after` and its kin.

A dump is not MIR. It has no IR beside it, and so no entry count, but it spells out each source
location, and the weights of irreducible loops' headers.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Final

from blockfreq.ir.block_graph import as_text
from blockfreq.ir.containers import DUMP_OPENING
from blockfreq.ir.debug import Location
from blockfreq.ir.machine.graph import MachineGraph
from blockfreq.ir.machine.module import MachineFunction, MachineModule
from blockfreq.ir.machine.scan import Scan, end_of_line
from blockfreq.ir.machine.text_listing import TextListing
from blockfreq.ir.text.source import Source
from blockfreq.support.limits import MAX_SCOPE_DEPTH

_FIRST_BLOCK: Final = re.compile(rb"\n(?=(\d+B)?\t?bb\.)")
_COMMENT: Final = re.compile(rb"debug-location .*?; (.*)")
_PLACE: Final = re.compile(r"(.*?):(\d{1,18})(?::(\d{1,18}))?")


class DumpModule(MachineModule):
    """The last dump of each function in a log, which is the nearest to what was emitted."""

    def __init__(self, data: bytes, path: str) -> None:
        super().__init__(path)
        for function in {dump.name: dump for dump in _read_dumps(self, data)}.values():
            self.add(function)


class Dump(MachineFunction):
    """One function at one point in the pipeline."""

    def __init__(self, module: MachineModule, source: Source, start: int) -> None:
        data = source.data
        title = data[start + len(DUMP_OPENING) : end_of_line(data, start)].rstrip()
        name = title.rpartition(b":")[0]  # its properties follow
        super().__init__(module, as_text(name))
        self.start = start
        self.end = data.find(b"\n# End machine code for function " + name + b".", start)
        if self.end < 0 or data.find(b"\n" + DUMP_OPENING, start, self.end) >= 0:
            raise source.error(start, f"this dump of {self.name!r} never ends; is the log cut off?")
        self._source = source

    @property
    def has_blocks(self) -> bool:
        return _FIRST_BLOCK.search(self._source.data, self.start, self.end) is not None

    def read_graph(self) -> MachineGraph:
        source = self._source
        first = _FIRST_BLOCK.search(source.data, self.start, self.end)
        assert first is not None
        scan = Scan(source, "", True)
        scan.read(first.end(), self.end, 0)
        listing = TextListing(source, scan, "", self._locate)
        graph = MachineGraph(scan.blocks, len(scan.instructions), listing)
        graph.header_weights = scan.header_weights
        return graph

    def _locate(self, start: int, stop: int) -> Location | None:
        """Read a comment such as `; a.h:7:42 @[ a.c:22:9 ]`."""
        comment = _COMMENT.search(self._source.data, start, stop)
        if comment is None:
            return None
        location = None
        for place in reversed(as_text(comment[1]).rstrip(" ]\r").split(" @[ ")[:MAX_SCOPE_DEPTH]):
            location = _location(place, location)
        return location


@lru_cache(maxsize=1 << 16)  # an inlined call is told from others by its identity
def _location(place: str, inlined_at: Location | None) -> Location | None:
    match = _PLACE.fullmatch(place)
    if match is None:
        return inlined_at
    return Location(match[1], "", int(match[2]), int(match[3] or 0), 0, None, inlined_at)


def _read_dumps(module: MachineModule, data: bytes) -> Iterator[Dump]:
    """Yield the dumps in a log, in order. One from before instruction selection has no blocks."""
    source = Source(data, module.path)
    start = data.find(DUMP_OPENING)
    while start >= 0:
        dump = Dump(module, source, start)
        if dump.has_blocks:
            yield dump
        start = data.find(DUMP_OPENING, dump.end)
