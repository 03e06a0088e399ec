"""Old constant expressions that LLVM 22 reads as instructions.

Up to LLVM 20, a constant could be a compare, a `select`, a product and more: `if (&weak_symbol)`
was a branch on a constant `icmp`. LLVM 22 rebuilds each use of one as instructions before the
user, so the compare rules apply to it. For a `phi` they go in a new block on the incoming edge,
which changes the graph. This module gives a body the same shape, and its new blocks the same
names. It runs only for the few functions that hold such a constant.

Known flaw: operands that `Instruction` leaves out, such as an `alloca`'s size, are not expanded.

It matches `materializeValue` and `isConstExprSupported` in Bitcode/Reader/BitcodeReader.cpp.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, u8

from blockfreq.graph.adjacency import NONE
from blockfreq.graph.cfg import Cfg, cfg_from_successors
from blockfreq.ir.bitcode.body import BitcodeBody
from blockfreq.ir.bitcode.codes import ConstantCode
from blockfreq.ir.bitcode.constants import is_unsupported
from blockfreq.ir.bitcode.opcodes import predicate_name
from blockfreq.ir.bitcode.operands import assemble, operand, operand_ids
from blockfreq.ir.body import Body, Metadata
from blockfreq.ir.debug import Location
from blockfreq.ir.instructions import Instruction, Kind, Op, Type, Value
from blockfreq.support.limits import MAX_NESTING

_EDGE_BLOCK: Final = "phi.constexpr"
_MAX_GROWTH: Final = 100  # new instructions per old one or constant; real code stays near 1


@final
class ExpandedBody(Body):
    def __init__(self, plain: BitcodeBody, draft: _Draft) -> None:
        blocks = draft.block_order()
        new_block = {block: number for number, block in enumerate(blocks)}
        self._plain = plain
        self._origin = [item for block in blocks for item in draft.members[block]]
        self._decoded = [draft.instructions[item] for item in self._origin]
        _renumber(self._decoded, self._origin, new_block)
        first_instruction = vec[i64]([0])
        slots = vec[i64]()
        for block in blocks:
            size = len(draft.members[block])
            first_instruction = append(first_instruction, first_instruction[-1] + size)
            slots = append(slots, plain.block_slots[block] if block < draft.old_blocks else NONE)
        opcode = vec[u8]([u8(decoded.opcode) for decoded in self._decoded])
        old: int = len(plain.traits)
        traits = vec[u8]([plain.traits[item] if item < old else 0 for item in self._origin])
        names = [draft.names[block] for block in blocks]
        super().__init__(draft.cfg(new_block), names, slots, first_instruction, opcode, traits)

    def decode(self, instruction: i64) -> Instruction:
        return self._decoded[instruction]

    def is_direct(self, call: i64) -> bool:
        return self._decoded[call].callee is not None and self._plain.is_direct(self._origin[call])

    def address_doubts(self, name: str) -> int:
        return self._plain.address_doubts(name)

    def metadata(self, instruction: i64, kind: i64) -> Metadata | None:
        return self._plain.metadata(self._origin[instruction], kind)

    def location(self, instruction: i64) -> Location | None:
        return self._plain.location(self._origin[instruction])


def expand_constants(plain: BitcodeBody) -> Body:
    draft = _Draft(plain)
    for block in range(plain.cfg.block_count):
        for instruction in plain.instructions(block):
            draft.copy(block, instruction)
    draft.close_edge_blocks()
    return ExpandedBody(plain, draft)


@final
class _Draft:
    """The body under construction. New instructions and blocks are numbered after the old."""

    def __init__(self, plain: BitcodeBody) -> None:
        self.plain = plain
        self.scan = plain.scan
        self.old_blocks: int = plain.cfg.block_count
        self.names = list(plain.block_names)  # by block
        self.members: list[list[int]] = [[] for _ in self.names]  # by block
        self.instructions = [Instruction(Op.UNKNOWN, [])] * len(plain.opcode)
        self.edge_blocks: dict[tuple[int, int], int] = {}  # by source and target
        self._is_expanded: dict[int, bool] = {}  # by constant
        self._taken_names: set[str] = set()
        self._last_suffix = 0
        self._spare_name = ""

    def copy(self, block: int, instruction: int) -> None:
        scan = self.scan
        values = list(operand_ids(scan, instruction))
        operands = [operand(scan, value) for value in values]
        decoded = assemble(scan, instruction, operands.copy())
        if decoded.incoming is not None:
            self._expand_phi(block, decoded.incoming, values, decoded.operands)
        else:
            for value, placeholder in zip(values, operands, strict=True):
                if self._expands(value, 0):
                    placeholder.index = self._build(value, self.members[block], {}).index
                    placeholder.kind = Kind.INSTRUCTION
                    placeholder.text = ""
        self.instructions[instruction] = decoded
        self.members[block].append(instruction)

    def _expand_phi(
        self, block: int, sources: list[int], values: list[int], operands: list[Value]
    ) -> None:
        seen: dict[int, Value] = {}
        for number, source in enumerate(sources):
            edge = (source, block)
            # LLVM names a block before it knows that it needs one, and keeps it for the next time.
            if edge not in self.edge_blocks and not self._spare_name:
                self._spare_name = self._unique(_EDGE_BLOCK)
            if source not in seen and self._expands(values[number], 0):
                if edge not in self.edge_blocks:
                    self.edge_blocks[edge] = len(self.members)
                    self.members.append([])
                    self.names.append(self._spare_name.encode())
                    self._spare_name = ""
                members = self.members[self.edge_blocks[edge]]
                operands[number] = self._build(values[number], members, {})
            operands[number] = seen.setdefault(source, operands[number])

    def _expands(self, value: int, depth: int) -> bool:
        constants = self.scan.constants
        if not constants.holds(value):
            return False
        if value not in self._is_expanded:
            if depth > MAX_NESTING:
                raise constants.too_deep(value)
            record, code = constants.record(value)
            found = is_unsupported(constants.operator(record, code, constants.type_of(value)))
            for part in constants.operands(record, code):
                found |= self._expands(part, depth + 1)
            self._is_expanded[value] = found
        return self._is_expanded[value]

    def _build(self, value: int, members: list[int], built: dict[int, Value]) -> Value:
        """Append the instructions that compute a constant, and return their result."""
        constants = self.scan.constants
        if not self._expands(value, 0):
            return constants.value(value)
        if value in built:
            return built[value]
        type = constants.type_of(value)
        record, code = constants.record(value)
        opcode = constants.operator(record, code, type)
        predicate = predicate_name(record.fields[3]) if code == ConstantCode.COMPARE else ""
        parts = [self._build(part, members, built) for part in constants.operands(record, code)]
        if code == ConstantCode.AGGREGATE:
            result = self._build_aggregate(type, parts, members)
        else:
            result = self._emit(Instruction(opcode, parts, predicate), type, members, "constexpr")
        built[value] = result
        return result

    def _build_aggregate(self, type: int, parts: list[Value], members: list[int]) -> Value:
        result = self.scan.types.value(Kind.UNDEFINED, type)
        result.text = "poison"
        for lane, part in enumerate(parts):
            step = Instruction(Op.INSERTVALUE, [result, part])
            if result.type == Type.VECTOR:
                step.opcode = Op.INSERTELEMENT
                step.operands.append(Value(Kind.INTEGER, Type.INTEGER, 32, number=lane))
            result = self._emit(step, type, members, "constexpr.ins")
        return result

    def _emit(self, instruction: Instruction, type: int, members: list[int], name: str) -> Value:
        scan = self.scan
        if len(self.instructions) > _MAX_GROWTH * (scan.count + scan.next_value - scan.first_local):
            raise scan.record.damaged("constant expressions expand beyond all reason")
        self._unique(name)
        members.append(len(self.instructions))
        self.instructions.append(instruction)
        return scan.types.value(Kind.INSTRUCTION, type, members[-1])

    def _unique(self, name: str) -> str:
        """Return a name that is not yet taken in the function.

        A name that is taken gets a suffix, from one counter for the whole function.
        """
        if name not in self._taken_names:
            self._taken_names.add(name)
            return name
        self._last_suffix += 1
        return f"{name}{self._last_suffix}"

    def close_edge_blocks(self) -> None:
        for block in self.edge_blocks.values():
            self.members[block].append(len(self.instructions))
            self.instructions.append(Instruction(Op.BR, []))
        for block in range(self.old_blocks):
            for member in self.members[block]:
                phi = self.instructions[member]
                if phi.incoming is not None:
                    phi.incoming = [self.edge_blocks.get((b, block), b) for b in phi.incoming]

    def block_order(self) -> list[int]:
        """Return the blocks, with each new one just before its target."""
        keys = [(block, len(self.members), block) for block in range(self.old_blocks)]
        keys += [(target, block, block) for (_, target), block in self.edge_blocks.items()]
        return [block for _, _, block in sorted(keys)]

    def cfg(self, new_block: dict[int, int]) -> Cfg:
        old = self.plain.cfg
        successors: list[list[int]] = [[] for _ in new_block]
        # By target, LLVM's order of its predecessors: the newest branch first.
        order: list[list[int]] = [[] for _ in new_block]
        for (_, target), block in reversed(self.edge_blocks.items()):
            successors[new_block[block]].append(new_block[target])
            order[new_block[target]].append(new_block[block])
        for block in range(self.old_blocks):
            for target in old.successors.of(block):
                through = self.edge_blocks.get((block, target), target)
                successors[new_block[block]].append(new_block[through])
            for source in old.predecessors().of(block):
                if (source, block) not in self.edge_blocks:
                    order[new_block[block]].append(new_block[source])
        plain = cfg_from_successors(successors)
        use_orders: dict[int, list[int]] = {}
        for block, sources in enumerate(order):
            if sources:
                rank = {source: number for number, source in enumerate(sources)}
                use_orders[block] = [rank[source] for source in plain.predecessors().of(block)]
        return Cfg(plain.first_edge, plain.target, use_orders)


def _renumber(decoded: list[Instruction], origin: list[int], new_block: dict[int, int]) -> None:
    new_instruction = {item: number for number, item in enumerate(origin)}

    def moved(value: Value) -> Value:
        if value.kind != Kind.INSTRUCTION:
            return value
        return Value(value.kind, value.type, value.bits, new_instruction[value.index])

    for instruction in decoded:
        instruction.operands = [moved(value) for value in instruction.operands]
        if instruction.callee is not None:
            instruction.callee = moved(instruction.callee)
        if instruction.incoming is not None:
            instruction.incoming = [new_block[block] for block in instruction.incoming]
