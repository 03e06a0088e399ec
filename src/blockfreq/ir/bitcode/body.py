"""A function's body, read from bitcode."""

from __future__ import annotations

from typing import final

from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.graph.cfg import Cfg
from blockfreq.ir.bitcode.bitstream import BLOCK, END
from blockfreq.ir.bitcode.labels import read_labels, read_use_orders
from blockfreq.ir.bitcode.locations import Locations
from blockfreq.ir.bitcode.metadata import Nodes
from blockfreq.ir.bitcode.operands import decode
from blockfreq.ir.bitcode.scan import Scan, absolute, call_type_field
from blockfreq.ir.body import Attachment, Body, Metadata
from blockfreq.ir.debug import Location
from blockfreq.ir.instructions import Instruction, Op


@final
class BitcodeBody(Body):
    def __init__(self, scan: Scan, function: i64) -> None:
        """Make the body that `scan` has read. `function` is the function's value id."""
        names, slots = read_labels(scan)
        cfg = Cfg(scan.first_edge, scan.target, read_use_orders(scan, function))
        self.scan = scan
        self._lock = scan.tables.lock
        self.own_attachments: list[int] = []  # the function's: kind, node, kind, node...
        self._attached: dict[int, int] = {}  # the node, by 2 * instruction + `Attachment`
        self._nodes: Nodes | None = None
        self._locations: Locations | None = None
        super().__init__(cfg, names, slots, scan.first_instruction, scan.opcode, scan.traits)
        self.has_locations = len(scan.location) > 0
        self._read_attachments()
        self.has_attachments = len(self._attached) > 0

    def decode(self, instruction: i64) -> Instruction:
        with self._lock:
            return decode(self.scan, instruction)

    def condition(self, branch: i64) -> i64:
        scan = self.scan
        with self._lock:
            scan.record.read_at(scan.place[branch])
            value = absolute(scan.base[branch], scan.record.field(2))
        if value >= scan.next_value:
            raise scan.record.damaged("an operand does not exist")
        return i64(NONE) if value < scan.first_local else scan.definer[value - scan.first_local]

    def callee_name(self, call: i64) -> str:
        with self._lock:
            callee = self._called_global(call)
        return "" if callee == NONE else self.scan.tables.names[callee]

    def is_direct(self, call: i64) -> bool:
        scan = self.scan
        with self._lock:
            callee = self._called_global(call)
            if callee == NONE or scan.tables.function_type[callee] == NONE:
                return False
            type = scan.record.fields[call_type_field(scan.record, i64(self.opcode[call]))]
            return scan.types.same(type, scan.tables.function_type[callee])

    def address_doubts(self, name: str) -> int:
        return self.scan.tables.doubts_of(name)

    def metadata(self, instruction: i64, kind: i64) -> Metadata | None:
        node = self._attached.get(2 * instruction + kind) if self.has_attachments else None
        if node is None:
            return None
        with self._lock:
            found = self.nodes().tuple_at(node)
        return None if found is None or self._is_miscounted(instruction, found) else found

    def location(self, instruction: i64) -> Location | None:
        scan = self.scan
        if instruction >= len(scan.location) or scan.location[instruction] == NONE:
            return None
        with self._lock:
            scan.record.read_at(scan.location[instruction])
            return self.locations().of_instruction(scan.record)

    def nodes(self) -> Nodes:
        if self._nodes is None:
            scan = self.scan
            outer = scan.tables.nodes
            nodes = outer if scan.metadata is None else Nodes(scan.metadata, scan.constants, outer)
            if nodes is None:
                raise scan.record.damaged("a reference leads to metadata that does not exist")
            self._nodes = nodes
        return self._nodes

    def locations(self) -> Locations:
        if self._locations is None:
            self._locations = Locations(self.nodes())
        return self._locations

    def _called_global(self, call: i64) -> i64:
        """Read a call's record, and return its callee's value id, or NONE if that is no global."""
        opcode = i64(self.opcode[call])
        if opcode != Op.CALL and opcode != Op.INVOKE and opcode != Op.CALLBR:
            return NONE
        scan = self.scan
        scan.record.read_at(scan.place[call])
        field = scan.record.fields[call_type_field(scan.record, opcode) + 1]
        callee = scan.constants.folded(absolute(scan.base[call], field))
        return callee if callee < len(scan.tables.names) else i64(NONE)

    def _read_attachments(self) -> None:
        block = self.scan.attachments
        if block is None:
            return
        tables = self.scan.tables
        while (code := block.next()) != END:
            if code == BLOCK:
                continue
            if block.count & 1 == 0:
                self.own_attachments += list(block.fields[: block.count])
                continue
            for pair in range(block.count >> 1):
                kind = block.fields[1 + 2 * pair]
                if kind == tables.prof_kind or kind == tables.irr_loop_kind:
                    written: i64 = len(self.opcode) + len(self.scan.debug_calls)
                    instruction = self._without_debug_calls(block.index(0, written))
                    ours = Attachment.PROF if kind == tables.prof_kind else Attachment.IRR_LOOP
                    if instruction != NONE:
                        self._attached[2 * instruction + ours] = block.fields[2 + 2 * pair]

    def _without_debug_calls(self, written: i64) -> i64:
        """Return our number for the file's n-th instruction, or NONE if it was dropped."""
        followers = self.scan.debug_calls
        low: i64 = 0
        high: i64 = len(followers)
        while low < high:
            middle = (low + high) >> 1
            if followers[middle] + middle == written:
                return NONE
            if followers[middle] + middle < written:
                low = middle + 1
            else:
                high = middle
        return written - low

    def _is_miscounted(self, instruction: i64, found: Metadata) -> bool:
        """Tell whether an instruction has the wrong number of branch weights.

        Old compilers wrote such nodes at times, and LLVM's reader drops them.
        """
        if len(found) == 0 or found[0] != "branch_weights":
            return False
        opcode = i64(self.opcode[instruction])
        weights: i64 = len(found) - (2 if len(found) > 1 and isinstance(found[1], str) else 1)
        if opcode == Op.BR or opcode == Op.SWITCH or opcode == Op.INDIRECTBR:
            return weights != self.cfg.out_degree(self.block_of(instruction))
        return (opcode == Op.CALL and weights != 1) or (opcode == Op.SELECT and weights != 2)
