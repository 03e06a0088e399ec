"""The instructions of MIR and of llc's dumps: their text, callees and source locations."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final

from blockfreq.ir.block_graph import as_text
from blockfreq.ir.debug import Location
from blockfreq.ir.machine.opcodes import is_barrier
from blockfreq.ir.machine.scan import Scan, end_of_line, opcode_at
from blockfreq.ir.text.source import Source, unquote

# A call lists the registers that survive it, on every target.
_REGISTER_MASK: Final = re.compile(rb"[ ,](csr_\w+|CustomRegMask\(|<regmask)")
_SYMBOL: Final = re.compile(rb'(?<!blockaddress\()[@&]("[^"]*"|[-\w$.]+)')
_AFTER_OPERANDS: Final = re.compile(rb",? debug-location | :: |; |$")


class TextListing:
    """`locate` is given where an instruction's line starts and ends."""

    def __init__(
        self, source: Source, scan: Scan, triple: str, locate: Callable[[int, int], Location | None]
    ) -> None:
        self._source = source
        self._starts = scan.instructions
        self._triple = triple
        self._locate = locate

    def text(self, instruction: int) -> str:
        return as_text(self._source.data[slice(*self._span(instruction))].rstrip())

    def location(self, instruction: int) -> Location | None:
        return self._locate(*self._span(instruction))

    def callee(self, instruction: int) -> str | None:
        data = self._source.data
        start, stop = self._span(instruction)
        has_mask = _REGISTER_MASK.search(data, start, stop) is not None
        if not has_mask and not is_barrier(opcode_at(data, start, stop), self._triple):
            return None
        end = _AFTER_OPERANDS.search(data, start, stop)
        symbol = _SYMBOL.search(data, start, end.start() if end else stop)
        if symbol is None:
            return "" if has_mask else None
        return as_text(unquote(data, *symbol.span(1)))

    def line(self, instruction: int) -> int:
        return self._source.line_at(self._starts[instruction])

    def address(self, instruction: int) -> None:
        return None

    def _span(self, instruction: int) -> tuple[int, int]:
        start = self._starts[instruction]
        return start, end_of_line(self._source.data, start)
