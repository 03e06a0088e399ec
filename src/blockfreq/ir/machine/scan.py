"""One pass over the lines of a machine function, as MIR or a dump of llc spells them.

Only headers and lists of successors are parsed. Of an instruction we take the opcode, to tell
whether it is code at all, so the scan is the same for every target.

Successors match `MIParser::parseBasicBlock` in LLVM 22's MIParser.cpp. Where MIR leaves a list
out, they are the blocks that the instructions name, and then the next block unless the last
instruction is a barrier. That alone needs to know opcodes.
"""

from __future__ import annotations

import re
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, u8

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.machine.graph import UNKNOWN_PROB, Blocks
from blockfreq.ir.machine.opcodes import DEBUG_OPCODES, META_OPCODES, is_barrier
from blockfreq.ir.text.source import Source, is_digit, unquote

_HEADER: Final = re.compile(rb"bb\.(\d{1,9})(?:\.(.*?))?\s*(?:\((.*)\))?\s*:\s*(?:;.*)?")
_IR_BLOCK: Final = re.compile(rb'(?:^|,)\s*%ir-block\.("[^"]*"|[^\s,]+)')
_SUCCESSOR: Final = re.compile(
    rb"\s*%bb\.(\d{1,9})(?:\.[^\s(,;]*)?\s*(?:\(\s*(0x[0-9a-fA-F]{1,8}|\d{1,10})\s*\))?\s*(,|;|$)"
)
_BLOCK_OPERAND: Final = re.compile(rb'"[^"]*"|;.*|%bb\.(\d{1,9})')
_HEADER_WEIGHT: Final = re.compile(rb"; Irreducible loop header weight: (\d{1,19})\s*")
_PHIS: Final = (b"PHI", b"G_PHI")


@final
class Scan:
    """The blocks of one function, and where each instruction starts in the file."""

    def __init__(self, source: Source, triple: str, is_dump: bool) -> None:
        self.blocks = Blocks()
        self.instructions = vec[i64]()
        self.header_weights: dict[int, int] = {}  # only a dump has them
        self._source = source
        self._data = source.data
        self._triple = triple
        self._is_dump = is_dump
        self._headers = vec[i64]()  # by block: where it starts
        self._numbers: set[int] = set()
        self._has_list = False  # these three are of the last block
        self._lines = vec[i64]()  # where each instruction starts, code or not
        self._bundled: set[int] = set()  # those of them that are inside a bundle
        self._bundle: i64 = NONE  # where the open bundle starts

    def read(self, position: i64, end: i64, margin: i64) -> None:
        """Read lines up to `end`, or up to the first that is indented by less than `margin`."""
        data = self._data
        while position < end:
            stop: i64 = data.find(b"\n", position, end)
            if stop < 0:
                stop = end
            start = position
            if self._is_dump and is_digit(data[start]):  # a slot index, such as 16B
                while start < stop and data[start] > ord(" "):
                    start += 1
            while start < stop and data[start] <= ord(" "):
                start += 1
            if start < stop:
                if start - position < margin:
                    break
                self._read_line(start, stop)
            position = stop + 1
        self._finish_block(NONE)
        edge = self.blocks.resolve_targets()
        if edge != NONE:
            raise self._source.error(
                self._headers[sum(1 for first in self.blocks.first_edge if first <= edge) - 1],
                f"this block leads to %bb.{self.blocks.target[edge]}, which is never defined",
            )

    def _read_line(self, start: i64, stop: i64) -> None:
        data = self._data
        first: u8 = data[start]
        if first == ord("b") and data[start : start + 3] == b"bb.":
            self._read_header(start, stop)
        elif first == ord(";"):
            weight = _HEADER_WEIGHT.fullmatch(data, start, stop) if self._is_dump else None
            if weight is not None:
                self.header_weights[len(self._headers) - 1] = int(weight[1])
        elif not len(self._headers):
            found = self._source.quote(start, stop)
            raise self._source.error(start, f"expected a block, such as 'bb.0:', not {found}")
        elif first == ord("s") and data[start : start + 11] == b"successors:":
            self._read_successors(start + 11, stop)
        elif first == ord("}"):
            self._bundle = NONE
        elif not (first == ord("l") and data[start : start + 7] in (b"liveins", b"liveout")):
            self._read_instruction(start, stop)

    def _read_header(self, start: i64, stop: i64) -> None:
        match = _HEADER.fullmatch(self._data, start, stop)
        if match is None:
            found = self._source.quote(start, stop)
            raise self._source.error(start, f"expected a header such as 'bb.1.loop:', not {found}")
        number: i64 = int(match[1])
        if number in self._numbers:
            raise self._source.error(start, f"bb.{number} is defined twice")
        self._finish_block(number)
        self._numbers.add(number)
        self._headers = append(self._headers, start)
        name: bytes = match[2] or b""
        ir_block = name or None
        reference = _IR_BLOCK.search(match[3]) if match[3] and not name else None
        if reference is not None:
            spelling: bytes = reference[1]
            ir_block = unquote(spelling, 0, len(spelling))
            name = b"" if spelling.isdigit() else ir_block
        self.blocks.add_block(number, len(self.instructions), name, ir_block)

    def _read_successors(self, position: i64, stop: i64) -> None:
        source, blocks = self._source, self.blocks
        if len(self._lines):
            raise source.error(position, "successors must be listed before the instructions")
        self._has_list = True
        has_more = bool(self._data[position:stop].partition(b";")[0].strip())
        while has_more:
            match = _SUCCESSOR.match(self._data, position, stop)
            given: bytes = b"0" if match is None else match[2] or b"0"
            prob = int(given, 16 if given.startswith(b"0x") else 10)
            if match is None or prob > UNKNOWN_PROB:
                found = source.quote(position, stop)
                raise source.error(
                    position, f"expected a successor such as '%bb.1(0x40000000)', not {found}"
                )
            blocks.add_edge(int(match[1]), prob)
            has_more = match[3] == b","
            position = match.end()
        blocks.normalize()

    def _read_instruction(self, start: i64, stop: i64) -> None:
        data = self._data
        self._lines = append(self._lines, start)
        if opcode_at(data, start, stop) not in META_OPCODES:
            self.instructions = append(self.instructions, start)
        while data[stop - 1] <= ord(" "):
            stop -= 1
        if self._bundle != NONE:
            self._bundled.add(start)
            if data[stop - 1] == ord("}"):
                self._bundle = NONE
        elif data[stop - 1] == ord("{") and not self._is_dump:
            self._bundle = start

    def _finish_block(self, next_number: i64) -> None:
        if self._bundle != NONE:
            raise self._source.error(self._bundle, "this bundle is never closed")
        if len(self._headers) and not self._is_dump:
            if self._has_list:
                self._refuse_repeats()
            else:
                self._guess_successors(next_number)
        self._has_list = False
        self._lines = vec[i64]()

    def _refuse_repeats(self) -> None:
        block = len(self._headers) - 1
        targets = self.blocks.target[self.blocks.first_edge[block] :]
        if len(targets) > 1 and len(set(targets)) < len(targets):
            raise self._source.error(self._headers[block], "this block lists a successor twice")

    def _guess_successors(self, next_number: i64) -> None:
        data = self._data
        targets: list[int] = []
        falls_through = True
        for start in self._lines:
            stop = end_of_line(data, start)
            opcode = opcode_at(data, start, stop)
            if start in self._bundled:
                falls_through = falls_through and not is_barrier(opcode, self._triple)
            elif opcode not in DEBUG_OPCODES:
                falls_through = not is_barrier(opcode, self._triple)
                if opcode not in _PHIS and data.find(b"%bb.", start, stop) >= 0:
                    targets += [int(n) for n in _BLOCK_OPERAND.findall(data, start, stop) if n]
        if falls_through and next_number != NONE:
            targets.append(next_number)
        for target in dict.fromkeys(targets):
            self.blocks.add_edge(target, UNKNOWN_PROB)
        self.blocks.normalize()


def end_of_line(data: bytes, start: i64) -> i64:
    stop: i64 = data.find(b"\n", start)
    return len(data) if stop < 0 else stop


def opcode_at(data: bytes, position: i64, stop: i64) -> bytes:
    """Return an instruction's first word with a capital. Only registers and flags come before."""
    while position < stop:
        start = position
        has_capital = False
        while position < stop and data[position] > ord(" "):
            has_capital = has_capital or ord("A") <= data[position] <= ord("Z")
            position += 1
        if has_capital and data[start] >= ord("A"):  # a register starts with $ or %
            return data[start : position - 1 if data[position - 1] == ord(";") else position]
        position += 1
    return b""
