"""A `Body` that answers from the text that it was scanned from."""

from __future__ import annotations

from typing import final

from librt.vecs import vec
from mypy_extensions import i64, u8

from blockfreq.graph.adjacency import NONE
from blockfreq.graph.cfg import Cfg
from blockfreq.ir.block_graph import as_text
from blockfreq.ir.body import Attachment, Body, Metadata
from blockfreq.ir.debug import Location
from blockfreq.ir.instructions import Instruction, Kind
from blockfreq.ir.text.index import Header, Index
from blockfreq.ir.text.lexer import Lexer, Token
from blockfreq.ir.text.locations import Locations
from blockfreq.ir.text.metadata import find_attachment
from blockfreq.ir.text.names import NameTable
from blockfreq.ir.text.operands import Decoder
from blockfreq.ir.text.scan import ATTACHMENTS, FIELDS, LIMIT, START, Scan
from blockfreq.ir.text.signatures import Parameters, call_signature, function_signature
from blockfreq.ir.text.source import Source
from blockfreq.ir.text.use_orders import read_use_orders


@final
class TextBody(Body):
    def __init__(self, index: Index, header: Header, locations: Locations) -> None:
        source = index.source
        parameters = Parameters(source, header)
        scan = Scan(index, header, parameters.numbers_used, parameters.slots_used)
        blocks = _name_blocks(source, scan)
        target = _resolve_targets(source, scan, blocks)
        cfg = Cfg(scan.first_edge, target, read_use_orders(index, header, scan, blocks, target))
        super().__init__(
            cfg,
            scan.block_names,
            scan.block_slots,
            scan.first_instruction,
            scan.opcode,
            scan.traits,
        )
        self.has_locations = scan.has_locations
        self.source = source
        self.has_attachments = scan.has_attachments
        self._index = index
        self._locations = locations
        self._rows = scan.rows
        self._block_numbers = scan.block_numbers
        self._decoder = Decoder(source, scan, parameters, blocks)
        for call in scan.cast_calls:
            callee = index.function_named(self.callee_name(call))
            if callee is not None:
                self.traits[call] |= u8(callee.traits)

    def label(self, block: i64) -> str:
        name = self.block_names[block]
        return as_text(name) if len(name) else str(self._block_numbers[block])

    def decode(self, instruction: i64) -> Instruction:
        return self._decoder.decode(instruction, i64(self.opcode[instruction]))

    def condition(self, branch: i64) -> i64:
        return self._decoder.condition(branch)

    def callee_name(self, call: i64) -> str:
        callee = self._decoder.read_callee(self._decoder.operands_of(call))
        return callee.text if callee.kind == Kind.GLOBAL else ""

    def is_direct(self, call: i64) -> bool:
        name = self.callee_name(call)
        if name.startswith("llvm."):
            return True
        callee = self._index.function_named(name)
        if callee is None:
            return False
        expected = function_signature(self.source, callee)
        return call_signature(self._decoder.operands_of(call)) == expected

    def address_doubts(self, name: str) -> int:
        return self._index.address_doubts(name)

    def metadata(self, instruction: i64, kind: i64) -> Metadata | None:
        name = b"!prof" if kind == Attachment.PROF else b"!irr_loop"
        lexer = self._attachments(instruction) if self.has_attachments else None
        node: i64 = NONE
        while lexer is not None and find_attachment(lexer, name):  # the last of a kind counts
            node = self._index.nodes.locate(lexer)
        return None if node == NONE else self._index.nodes.read_tuple(node)

    def location(self, instruction: i64) -> Location | None:
        lexer = self._attachments(instruction) if self.has_locations else None
        if lexer is None or not find_attachment(lexer, b"!dbg"):
            return None
        return self._locations.location(self._index.nodes.locate(lexer))

    def span(self, instruction: i64) -> tuple[int, int]:
        """Return where the instruction's first token starts and its last one ends."""
        row = instruction * FIELDS
        start = self._rows[row + START]
        lexer = Lexer(
            self.source, max(start, self._rows[row + ATTACHMENTS]), self._rows[row + LIMIT]
        )
        while lexer.kind != Token.END:
            lexer.skip()
        return start, lexer.previous_end

    def text(self, instruction: i64) -> str | None:
        start, end = self.span(instruction)
        return as_text(self.source.data[start:end])

    def line(self, instruction: i64) -> int | None:
        return self.source.line_at(self._rows[instruction * FIELDS + START])

    def _attachments(self, instruction: i64) -> Lexer | None:
        row = instruction * FIELDS
        if self._rows[row + ATTACHMENTS] == NONE:
            return None
        return Lexer(self.source, self._rows[row + ATTACHMENTS], self._rows[row + LIMIT])


def _name_blocks(source: Source, scan: Scan) -> NameTable:
    count: i64 = len(scan.label_at)
    table = NameTable(source, count)
    for block in range(count):
        label = scan.label_at[block]
        number = scan.block_numbers[block]
        if not (table.add(label, block) if number == NONE else table.add_number(number, block)):
            start = scan.rows[scan.first_instruction[block] * FIELDS + START]
            name = as_text(scan.block_names[block]) or str(number)
            raise source.error(start if label == NONE else label, f"label %{name} is defined twice")
    return table


def _resolve_targets(source: Source, scan: Scan, blocks: NameTable) -> vec[i64]:
    target = vec[i64]([0] * len(scan.target_at))
    for edge in range(len(target)):
        sigil = scan.target_at[edge]
        block = blocks.find(sigil + 1)
        if block <= 0:
            name = source.quote(sigil, source.skip_sigil_name(sigil))
            fault = "is never defined" if block == NONE else "is the entry, which no edge may reach"
            raise source.error(sigil, f"label {name} {fault}")
        target[edge] = block
    return target
