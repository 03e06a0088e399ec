"""Reading `.mir` files: a module of LLVM IR if there is one, and a YAML document per function.

Of a document we need two keys, `name` and `body`, which we find without parsing the rest: a YAML
library alone would take longer than llc. The IR gives entry counts, linkages, debug locations and
the weights of irreducible loops' headers.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from typing import Final

from blockfreq.ir.block_graph import as_text
from blockfreq.ir.body import Metadata
from blockfreq.ir.debug import Location, Subprogram
from blockfreq.ir.machine.graph import MachineGraph
from blockfreq.ir.machine.module import MachineFunction, MachineModule
from blockfreq.ir.machine.scan import Scan, end_of_line
from blockfreq.ir.machine.text_listing import TextListing
from blockfreq.ir.text.reader import TextFunction, TextModule
from blockfreq.ir.text.source import Source

_NOTHING: Final = rb"(?:[ \t\r]*(?:#.*)?\n)*+"
_EMBEDDED_IR: Final = re.compile(rb"(?:\xef\xbb\xbf)?%s---[ \t]+\|.*" % _NOTHING)
_END_OF_IR: Final = re.compile(rb"\n[^\s]")
_FIRST_KEY: Final = re.compile(rb"%s( *)[^\s#.]" % _NOTHING)
_VALUE: Final = re.compile(rb"""[ \t]*(?:'((?:[^']|'')*)'|"((?:[^"\\]|\\.)*)"|(.*?))\s*(?: #.*)?""")
_BY_LLC: Final = re.compile(rb"--- \|\s+; ModuleID")
_DEBUG_LOCATION: Final = re.compile(rb"debug-location !(?:(\d{1,18})|DILocation\((.*))")
_FIELD: Final = re.compile(rb"(line|column|scope|inlinedAt): !?(\d{1,18})")


class MirModule(MachineModule):
    def __init__(self, data: bytes, path: str) -> None:
        super().__init__(path)
        self.source = Source(data, path)
        self.ir: TextModule | None = None
        start = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
        if (span := _span_of_ir(data)) is not None:
            start = span.stop
            # Blank lines stand in for those above, so that messages give the right line.
            above = b"\n" * data.count(b"\n", 0, span.start)
            self.ir = TextModule(b"".join([above, memoryview(data)[span]]), path)
            self.source_filename, self.triple = self.ir.source_filename, self.ir.triple
            self.aliases = self.ir.aliases
        if _BY_LLC.match(data) and not data[-80:].rstrip().endswith(b"..."):
            cause = "the file is cut off: llc ends each function with a line of three dots"
            raise self.source.error(len(data), cause)
        for document in _documents(data, start):
            self._index_function(*document)

    def locate(self, start: int, stop: int) -> Location | None:
        """Return the `debug-location` in one line of the file."""
        match = _DEBUG_LOCATION.search(self.source.data, start, stop)
        if match is None or self.ir is None:
            return None
        locations, nodes = self.ir.locations, self.ir.index.nodes

        def position(number: bytes) -> int:
            if nodes.position_of(int(number)) < 0:
                raise self.source.error(start, f"metadata node !{int(number)} is never defined")
            return nodes.position_of(int(number))

        if match[1]:
            return locations.location(position(match[1]))
        # The back end made this location, so the IR has no node for it.
        fields = dict(_FIELD.findall(match[2].partition(b"!DILocation")[0]))
        source = locations.subprogram(position(fields[b"scope"])) if b"scope" in fields else None
        if source is None:
            return None
        line, column = (int(fields.get(name, 0)) for name in (b"line", b"column"))
        call = fields.get(b"inlinedAt")
        inlined_at = None if call is None else locations.location(position(call))
        return Location(source.file, source.directory, line, column, 0, source, inlined_at)

    def _index_function(self, start: int, end: int) -> None:
        """`start` is that of a line."""
        data = self.source.data
        first = _FIRST_KEY.match(data, start, end)
        if first is None:
            return

        def value_of(key: bytes) -> tuple[int, int] | None:
            label = first[1] + key
            line = start if data.startswith(label, start) else data.find(b"\n" + label, start, end)
            at = data.find(b":", line) + 1
            return None if line < 0 else (at, end_of_line(data, at))

        name_at = value_of(b"name:")
        if name_at is None:
            raise self.source.error(first.end(), "this machine function has no `name:`")
        name = self._scalar(*name_at)
        if name in self.symbols:
            raise self.source.error(name_at[0], f"the machine function {name!r} is defined twice")
        in_ir = None if self.ir is None else self.ir.symbols.get(name)
        if self.ir is not None and in_ir is None and name:
            raise self.source.error(name_at[0], f"the IR above has no function named {name!r}")
        body_at = value_of(b"body:")
        if body_at is None:
            return
        if not data[slice(*body_at)].lstrip().startswith(b"|"):
            if self._scalar(*body_at):
                raise self.source.error(body_at[0], "expected `body: |`, with the blocks below it")
            return
        assert in_ir is None or isinstance(in_ir, TextFunction)
        function = _MirFunction(self, name or f"{len(self)}", in_ir, (body_at[1] + 1, end))
        function.margin = len(first[1]) + 1
        self.add(function)

    def _scalar(self, start: int, stop: int) -> str:
        match = _VALUE.fullmatch(self.source.data, start, stop)
        assert match is not None
        single, double, plain = match.groups()
        if double is None:
            return as_text(plain if single is None else single.replace(b"''", b"'"))
        try:
            escaped = as_text(double).encode("latin-1", "backslashreplace")
            return re.sub(rb"\\e|(\\.)", lambda m: m[1] or rb"\x1b", escaped).decode(
                "unicode_escape"
            )
        except UnicodeError:
            raise self.source.error(start, "this name has a faulty escape") from None


def ir_in_mir(data: bytes) -> bytes:
    """Return the module of LLVM IR that a file of MIR starts with, or nothing."""
    return data[_span_of_ir(data) or slice(0)]


def _span_of_ir(data: bytes) -> slice[int, int, None] | None:
    opening = _EMBEDDED_IR.match(data)
    if opening is None:
        return None
    closing = _END_OF_IR.search(data, opening.end())
    return slice(opening.end(), closing.start() if closing else len(data))


def _documents(data: bytes, start: int) -> Iterator[tuple[int, int]]:
    """Yield where the lines of each YAML document start and end."""
    while start < len(data):
        if data.startswith(b"---", start):
            start = end_of_line(data, start)
        marker = data.find(b"\n---", start)
        end = len(data) if marker < 0 else marker + 1
        yield start, end
        start = end


class _MirFunction(MachineFunction):
    def __init__(
        self, module: MirModule, name: str, in_ir: TextFunction | None, body: tuple[int, int]
    ) -> None:
        if in_ir is None:
            super().__init__(module, name)
        else:
            super().__init__(module, name, in_ir.linkage, in_ir.attributes)
        self.margin = 1  # the least by which the lines of its body are indented
        self._module = module
        self._in_ir = in_ir
        self._body = body

    def read_graph(self) -> MachineGraph:
        module = self._module
        scan = Scan(module.source, module.triple, False)
        scan.read(*self._body, self.margin)
        if not scan.blocks.names:
            raise module.source.error(self._body[0] - 1, f"{self.name} has no blocks")
        listing = TextListing(module.source, scan, module.triple, module.locate)
        graph = MachineGraph(scan.blocks, len(scan.instructions), listing)
        if by_label := self._header_weights():
            graph.header_weights = {
                block: by_label[as_text(label)]
                for block, label in enumerate(graph.ir_blocks)
                if label is not None and as_text(label) in by_label
            }
        return graph

    def read_metadata(self, kind: str) -> Metadata | None:
        return None if self._in_ir is None else self._in_ir.read_metadata(kind)

    def read_subprogram(self) -> Subprogram | None:
        return None if self._in_ir is None else self._in_ir.read_subprogram()

    def _header_weights(self) -> dict[str, int]:
        """Return each `!irr_loop` weight by the label of its IR block. Few functions have any."""
        in_ir, ir = self._in_ir, self._module.ir
        if in_ir is None or ir is None or in_ir.is_declaration:
            return {}
        if ir.index.source.data.find(b"!irr_loop", in_ir.header.body, in_ir.header.end) < 0:
            return {}
        body = in_ir.read_body()
        return {body.label(block): weight for block, weight in body.read_header_weights().items()}
