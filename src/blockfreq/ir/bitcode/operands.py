"""An instruction's operands, read again from its record.

The records are those of `parseFunctionBody` in LLVM 22's Bitcode/Reader/BitcodeReader.cpp.
"""

from __future__ import annotations

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.bitcode.bitstream import Cursor, unrotate
from blockfreq.ir.bitcode.codes import FunctionCode, TypeCode
from blockfreq.ir.bitcode.opcodes import predicate_name
from blockfreq.ir.bitcode.scan import Scan, absolute, call_type_field
from blockfreq.ir.instructions import Instruction, Kind, Op, Type, Value

# The fields at the start of a record. "t" is an operand that its type follows if it is defined
# further on, "v" an operand alone, and "-" something else.
_LAYOUTS: Final = {
    FunctionCode.BINARY: b"tv",
    FunctionCode.COMPARE: b"tv",
    FunctionCode.CAST: b"t",
    FunctionCode.UNARY: b"t",
    FunctionCode.FREEZE: b"t",
    FunctionCode.SELECT: b"tvt",
    FunctionCode.LOAD: b"t",
    FunctionCode.ATOMIC_LOAD: b"t",
    FunctionCode.STORE: b"tt",
    FunctionCode.ATOMIC_STORE: b"tt",
    FunctionCode.CMPXCHG: b"ttv",
    FunctionCode.ATOMICRMW: b"tt",
    FunctionCode.OLD_ATOMICRMW: b"tv",
    FunctionCode.EXTRACTELEMENT: b"tt",
    FunctionCode.INSERTELEMENT: b"tvt",
    FunctionCode.SHUFFLEVECTOR: b"tvt",
    FunctionCode.EXTRACTVALUE: b"t",
    FunctionCode.INSERTVALUE: b"tt",
    FunctionCode.INDIRECTBR: b"-v",
    FunctionCode.SWITCH: b"-v",
}


def decode(scan: Scan, instruction: i64) -> Instruction:
    values = operand_ids(scan, instruction)
    return assemble(scan, instruction, [operand(scan, value) for value in values])


def assemble(scan: Scan, instruction: i64, operands: list[Value]) -> Instruction:
    """Return the instruction whose record was read last, given its operands in record order."""
    record = scan.record
    opcode = i64(scan.opcode[instruction])
    if opcode == Op.ICMP or opcode == Op.FCMP:
        is_forward = absolute(scan.base[instruction], record.fields[0]) >= scan.base[instruction]
        predicate = predicate_name(record.fields[3 if is_forward else 2])
        return Instruction(opcode, operands, predicate)
    if opcode == Op.CALL or opcode == Op.INVOKE or opcode == Op.CALLBR:
        return Instruction(opcode, operands[1:], callee=operands[0])
    if opcode == Op.PHI:
        blocks: list[int] = []
        for number in range(len(operands)):
            blocks.append(record.index(2 + 2 * number, scan.block_count))
        return Instruction(opcode, operands, incoming=blocks)
    if opcode == Op.STORE or opcode == Op.SELECT:
        operands.insert(0, operands.pop())  # text has the stored value or the condition first
    return Instruction(opcode, operands)


def operand(scan: Scan, value: i64) -> Value:
    if value == NONE:
        return Value(Kind.OTHER, Type.OTHER, 0)
    if value < 0 or value >= scan.next_value:
        raise scan.record.damaged("an operand does not exist")
    local = value - scan.first_local
    if 0 <= local < scan.argument_count:
        return scan.types.value(Kind.ARGUMENT, scan.local_type[local], local)
    if local >= 0 and scan.definer[local] != NONE:
        return scan.types.value(Kind.INSTRUCTION, scan.local_type[local], scan.definer[local])
    return scan.constants.value(value)


def operand_ids(scan: Scan, instruction: i64) -> vec[i64]:
    """Read an instruction's record, and return its operands' ids. Metadata is NONE."""
    record = scan.record
    code = record.read_at(scan.place[instruction])
    base = scan.base[instruction]
    values = vec[i64]()
    if code == FunctionCode.CALL or code == FunctionCode.INVOKE or code == FunctionCode.CALLBR:
        return _call_operands(scan, call_type_field(record, i64(scan.opcode[instruction])), base)
    if code == FunctionCode.GEP or code == FunctionCode.RET:
        return _typed_operands(record, 2 if code == FunctionCode.GEP else 0, base, values)
    if code == FunctionCode.BR and record.count > 1:
        return append(values, absolute(base, record.fields[2]))
    if code == FunctionCode.PHI:
        for pair in range((record.count - 1) >> 1):
            values = append(values, absolute(base, unrotate(record.fields[1 + 2 * pair])))
        return values
    number: i64 = 0
    for letter in _LAYOUTS.get(code, b""):
        value = absolute(base, record.field(number))
        number += 2 if letter == ord("t") and value >= base else 1
        if letter != ord("-"):
            values = append(values, value)
    if code == FunctionCode.SWITCH:
        for case in range((record.count - 3) >> 1):
            values = append(values, record.index(3 + 2 * case, scan.next_value))
    return values


def _call_operands(scan: Scan, type_field: i64, base: i64) -> vec[i64]:
    record = scan.record
    types = scan.types
    type = record.fields[type_field]
    callee = absolute(base, record.fields[type_field + 1])
    values = vec[i64]([callee])
    number = type_field + (3 if callee >= base else 2)
    for parameter in range(1, types.member_count(type)):
        code = types.code[types.member(type, parameter)]
        value = absolute(base, record.field(number))
        is_value = code != TypeCode.METADATA and code != TypeCode.LABEL
        values = append(values, value if is_value else NONE)
        number += 1
    return _typed_operands(record, number, base, values)


def _typed_operands(record: Cursor, number: i64, base: i64, values: vec[i64]) -> vec[i64]:
    while number < record.count:
        value = absolute(base, record.fields[number])
        values = append(values, value)
        number += 2 if value >= base else 1
    return values
