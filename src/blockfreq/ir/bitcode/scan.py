"""One pass over a function's block, into flat arrays.

Bitcode does not say which records define a value, yet operands count back through those that do.
So the scan works out the type of every result. Beyond that it keeps an instruction's opcode, its
successors and its place, from which `operands.py` reads the rest on demand. The time is linear
in the size of the block, and no object is made per instruction.

The records are those of `parseFunctionBody` in LLVM 22's Bitcode/Reader/BitcodeReader.cpp.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, extend, vec
from mypy_extensions import i64, u8

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.bitcode.bitstream import BLOCK, END, Cursor
from blockfreq.ir.bitcode.codes import BlockId, TypeCode
from blockfreq.ir.bitcode.codes import FunctionCode as Code
from blockfreq.ir.bitcode.constants import Constants
from blockfreq.ir.bitcode.opcodes import binary_opcode, cast_opcode, compare_opcode
from blockfreq.ir.bitcode.tables import DEBUG_INTRINSIC, Tables
from blockfreq.ir.instructions import Op, Type

_FAST_MATH_FLAG: Final = 1 << 17


@final
class Scan:
    def __init__(self, tables: Tables, function_type: i64, block: Cursor) -> None:
        self.tables = tables
        self.types = tables.types
        self.record = block
        self.first_local: i64 = tables.constants.first + len(tables.constants.type)
        self.argument_count = tables.types.member_count(function_type) - 1
        self.constants = Constants(tables.types, tables.names, tables.constants)
        self.constants.first = self.first_local + self.argument_count
        # The arrays are filled in place, which takes a third of the time of appending to each.
        room = ((block.end - block.start) >> 7) + 8  # a guess at the number of instructions
        # By local value, with room to spare: the arguments, the constants, then the results.
        self.local_type = vec[i64]([0] * room)
        self.definer = vec[i64]([0] * room)  # the instruction, or NONE
        self.next_value = self.first_local
        # By instruction. Only the first two are cut to `count` in the end.
        self.opcode = vec[u8]([0] * room)
        self.traits = vec[u8]([0] * room)
        self.place = vec[i64]([0] * room)
        self.base = vec[i64]([0] * room)  # the id that its operands count back from
        self.count: i64 = 0
        self.location = vec[i64]()  # the place of its location record; missing ones are NONE
        self.debug_calls = vec[i64]()  # for each one dropped, the instruction that follows it
        self.block_count: i64 = 0
        self.first_instruction = vec[i64]([0])
        self.first_edge = vec[i64]([0])
        self.target = vec[i64]()
        # The inner blocks that are read later, if at all.
        self.names: Cursor | None = None
        self.metadata: Cursor | None = None
        self.attachments: Cursor | None = None
        self.use_lists: Cursor | None = None
        self._field: i64 = 0  # the next one for `_operand_type`
        self._last_location: i64 = NONE
        for number in range(self.argument_count):
            self._define(tables.types.member(function_type, number + 1), NONE)

    def run(self) -> None:
        record = self.record
        while (code := record.next()) != END:
            self._field = 0
            if code == Code.CALL:
                self._call(Op.CALL)
            elif code == Code.GEP:
                self._gep()
            elif code == Code.LOAD or code == Code.ATOMIC_LOAD:
                self._operand_type()
                self._add(Op.LOAD, self._type_field(self._field))
            elif code == Code.BR:
                self._branch()
            elif code == Code.LOCATION or code == Code.SAME_LOCATION:
                self._locate(record.place if code == Code.LOCATION else self._last_location)
            elif code == BLOCK:
                self._inner_block()
            elif code < Code.BLOCK_ADDRESS_USERS:
                self._computation(code)
            elif code > Code.LAST_DEBUG_RECORD:
                raise record.unknown(f"instruction record {code}")
        ended: i64 = len(self.first_instruction) - 1
        if ended == 0 or ended != self.block_count or self.first_instruction[-1] != self.count:
            raise record.damaged("a function does not have the blocks that it declares")
        self.opcode = self.opcode[: self.count]
        self.traits = self.traits[: self.count]

    def type_of(self, value: i64) -> i64:
        if value >= self.first_local:
            return self.local_type[value - self.first_local]
        return self.tables.constants.type_of(value)

    def _inner_block(self) -> None:
        record = self.record
        if record.inner_id == BlockId.CONSTANTS:
            if self.count:
                raise record.damaged("constants come after instructions")
            self.constants.read(record.enter())
            for type in self.constants.type:
                self._define(type, NONE)
        elif record.inner_id == BlockId.NAMES:
            self.names = record.enter()
        elif record.inner_id == BlockId.METADATA:
            self.metadata = record.enter()
        elif record.inner_id == BlockId.ATTACHMENTS:
            self.attachments = record.enter()
        elif record.inner_id == BlockId.USE_LISTS:
            self.use_lists = record.enter()

    def _computation(self, code: i64) -> None:
        record = self.record
        types = self.types
        if code == Code.CAST:
            self._operand_type()
            self._add(cast_opcode(record, self._field + 1), self._type_field(self._field))
        elif code == Code.COMPARE:
            type = types.like(self._operand_type(), types.boolean)
            self._add(compare_opcode(record, self._field + 1), type)
        elif code == Code.STORE or code == Code.ATOMIC_STORE:
            self._add(Op.STORE, NONE)
        elif code == Code.BINARY:
            type = self._operand_type()
            is_float = types.category[types.scalar(type)] == Type.FLOAT
            self._add(binary_opcode(record, self._field + 1, is_float), type)
        elif code == Code.PHI:
            self._add(Op.PHI, self._type_field(0))
        elif code == Code.SELECT:
            self._add(Op.SELECT, self._operand_type())
        elif code == Code.ALLOCA:
            self._add(Op.ALLOCA, types.pointer)
        elif code == Code.BLOCK_COUNT and self.block_count == 0:
            self.block_count = record.index(0, record.end - record.start)
        elif code != Code.OPERAND_BUNDLE and not self._control(code):
            self._rare_computation(code)

    def _rare_computation(self, code: i64) -> None:
        types = self.types
        if code == Code.EXTRACTVALUE:
            self._add(Op.EXTRACTVALUE, self._extracted_type())
        elif code == Code.INSERTVALUE:
            self._add(Op.INSERTVALUE, self._operand_type())
        elif code == Code.LANDINGPAD:
            self._add(Op.LANDINGPAD, self._type_field(0))
        elif code == Code.EXTRACTELEMENT:
            self._add(Op.EXTRACTELEMENT, types.scalar(self._operand_type()))
        elif code == Code.INSERTELEMENT:
            self._add(Op.INSERTELEMENT, self._operand_type())
        elif code == Code.SHUFFLEVECTOR:
            element = types.scalar(self._operand_type())
            self._field += 1
            self._add(Op.SHUFFLEVECTOR, types.like(self._operand_type(), element))
        elif code == Code.UNARY or code == Code.FREEZE:
            self._add(Op.FNEG if code == Code.UNARY else Op.FREEZE, self._operand_type())
        elif code == Code.CMPXCHG:
            self._operand_type()
            self._add(Op.CMPXCHG, types.with_flag(self._operand_type()))
        elif code == Code.ATOMICRMW:
            self._operand_type()
            self._add(Op.ATOMICRMW, self._operand_type())
        elif code == Code.OLD_ATOMICRMW:
            self._operand_type()
            value = absolute(self.next_value, self.record.field(self._field))
            self._add(
                Op.ATOMICRMW, self.type_of(value) if value < self.next_value else types.opaque
            )
        elif code == Code.FENCE:
            self._add(Op.FENCE, NONE)
        elif code == Code.VA_ARG:
            self._add(Op.VA_ARG, self._type_field(2))
        elif code == Code.CATCHPAD or code == Code.CLEANUPPAD:
            self._add(Op.CATCHPAD if code == Code.CATCHPAD else Op.CLEANUPPAD, types.opaque)
        else:
            raise self.record.unknown(f"instruction record {code}")

    def _control(self, code: i64) -> bool:
        """Take a terminator other than `br`. Return False if the record is none."""
        count = self.record.count
        if code == Code.RET:
            self._add(Op.RET, NONE)
        elif code == Code.UNREACHABLE or code == Code.RESUME:
            self._add(Op.UNREACHABLE if code == Code.UNREACHABLE else Op.RESUME, NONE)
        elif code == Code.SWITCH:
            for case in range(max(1, (count - 1) >> 1)):
                self._edge(2 + 2 * case)
            self._add(Op.SWITCH, NONE)
        elif code == Code.INVOKE:
            self._edges(2, 4)
            self._call(Op.INVOKE)
        elif code == Code.CALLBR:
            self._edge(2)
            self._edges(4, 4 + self.record.index(3, count))
            self._call(Op.CALLBR)
        elif code == Code.INDIRECTBR:
            self._edges(2, count)
            self._add(Op.INDIRECTBR, NONE)
        elif code == Code.CLEANUPRET or code == Code.CATCHRET:
            self._edges(1, min(count, 2))
            self._add(Op.CLEANUPRET if code == Code.CLEANUPRET else Op.CATCHRET, NONE)
        elif code == Code.CATCHSWITCH:
            unwind = 2 + self.record.index(1, count)
            self._edges(unwind, min(count, unwind + 1))
            self._edges(2, unwind)
            self._add(Op.CATCHSWITCH, self.types.opaque)
        else:
            return False
        self._end_block()
        return True

    def _branch(self) -> None:
        self._edge(0)
        if self.record.count > 1:
            self.record.field(2)
            self._edge(1)
        self._add(Op.BR, NONE)
        self._end_block()

    def _call(self, opcode: i64) -> None:
        record = self.record
        tables = self.tables
        number = call_type_field(record, opcode)
        type = self.types.function(record, number)
        callee = absolute(self.next_value, record.field(number + 1))
        traits: i64 = 0
        if 0 < record.fields[0] < len(tables.attributes.traits):
            traits = tables.attributes.traits[record.fields[0]]
        if callee >= len(tables.function_type):
            callee = self.constants.folded(callee)
        if callee < len(tables.function_type):
            traits |= tables.callee_traits[callee]
        result = self.types.member(type, 0)
        is_void = self.types.category[result] == Type.VOID
        if traits & DEBUG_INTRINSIC and is_void and opcode == Op.CALL:
            self.debug_calls = append(self.debug_calls, self.count)
            return
        self._add(opcode, i64(NONE) if is_void else result)
        self.traits[self.count - 1] = u8(traits & (DEBUG_INTRINSIC - 1))

    def _gep(self) -> None:
        types = self.types
        result = types.pointer
        if types.has_pointer_vectors:
            self._field = 2
            while self._field < self.record.count and result == types.pointer:
                result = types.like(self._operand_type(), result)
        self._add(Op.GETELEMENTPTR, result)

    def _extracted_type(self) -> i64:
        types = self.types
        type = self._operand_type()
        for number in range(self._field, self.record.count):
            is_array = types.code[type] == TypeCode.ARRAY
            member = i64(0) if is_array else self.record.index(number, types.member_count(type))
            type = types.member(type, member)
        return type

    def _locate(self, place: i64) -> None:
        self._last_location = place
        count = self.count
        if count == 0 or (len(self.debug_calls) and self.debug_calls[-1] == count):
            return
        while len(self.location) < count:
            self.location = append(self.location, NONE)
        self.location[count - 1] = place

    def _operand_type(self) -> i64:
        """Take an operand, which its type follows if it is defined further on."""
        number = self._field
        value = absolute(self.next_value, self.record.field(number))
        if value < self.next_value:
            self._field = number + 1
            return self.type_of(value)
        self._field = number + 2
        return self._type_field(number + 1)

    def _type_field(self, number: i64) -> i64:
        return self.record.index(number, self.types.count)

    def _add(self, opcode: i64, result_type: i64) -> None:
        count = self.count
        if count == len(self.place):
            self.opcode = extend(self.opcode, vec[u8]([0] * count))
            self.traits = extend(self.traits, vec[u8]([0] * count))
            self.place = _doubled(self.place)
            self.base = _doubled(self.base)
        self.opcode[count] = u8(opcode)
        self.place[count] = self.record.place
        self.base[count] = self.next_value
        self.count = count + 1
        if result_type != NONE:
            self._define(result_type, count)

    def _define(self, type: i64, instruction: i64) -> None:
        local = self.next_value - self.first_local
        if local == len(self.definer):
            self.local_type = _doubled(self.local_type)
            self.definer = _doubled(self.definer)
        self.local_type[local] = type
        self.definer[local] = instruction
        self.next_value += 1

    def _edge(self, number: i64) -> None:
        target = self.record.index(number, self.block_count)
        if target == 0:
            raise self.record.damaged("a branch leads to the entry block")
        self.target = append(self.target, target)

    def _edges(self, start: i64, stop: i64) -> None:
        for number in range(start, stop):
            self._edge(number)

    def _end_block(self) -> None:
        self.first_instruction = append(self.first_instruction, self.count)
        self.first_edge = append(self.first_edge, len(self.target))


def _doubled(items: vec[i64]) -> vec[i64]:
    return extend(items, vec[i64]([0] * len(items)))


def absolute(base: i64, field: i64) -> i64:
    """Return the id of an operand, which is written as a distance back, modulo 2**32."""
    return (base - (field & 0xFFFF_FFFF)) & 0xFFFF_FFFF


def call_type_field(record: Cursor, opcode: i64) -> i64:
    """Return where a call's function type is. The callee and the arguments follow it."""
    if opcode == Op.CALL:
        return i64(3) if record.field(1) & _FAST_MATH_FLAG else i64(2)
    if opcode == Op.INVOKE:
        return 4
    return 4 + record.index(3, record.count)
