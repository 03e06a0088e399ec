"""Constants: indexed in one pass, and decoded when an operand is asked for.

Value ids run through a module's globals and its constants, then through a function's arguments,
constants and results. One `Constants` serves the module, and one each function.

It matches `parseConstants` in LLVM 22's Bitcode/Reader/BitcodeReader.cpp.
"""

from __future__ import annotations

import struct
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from blockfreq.ir.addresses import Address
from blockfreq.ir.bitcode.bitstream import BLOCK, END, Cursor, unrotate
from blockfreq.ir.bitcode.codes import ConstantCode, TypeCode
from blockfreq.ir.bitcode.opcodes import binary_opcode, cast_opcode, compare_opcode
from blockfreq.ir.bitcode.types import FLOAT_TYPES, Types
from blockfreq.ir.instructions import Kind, Op, Type, Value, as_signed
from blockfreq.ir.reals import real_from_bits
from blockfreq.support.limits import MAX_NESTING

_ASSEMBLY_CODES: Final = (18, 23, 28, 30)
_ALL: Final = 1 << 32
# By code, the fields that hold value ids, as the start, stop and step of a range.
_OPERAND_FIELDS: Final = {
    ConstantCode.AGGREGATE: (0, _ALL, 1),
    ConstantCode.BINARY: (1, 3, 1),
    ConstantCode.CAST: (2, 3, 1),
    ConstantCode.UNARY: (1, 2, 1),
    ConstantCode.SELECT: (0, 3, 1),
    ConstantCode.COMPARE: (1, 3, 1),
    ConstantCode.OLD_GEP: (2, _ALL, 2),
    ConstantCode.OLD_INBOUNDS_GEP: (2, _ALL, 2),
    ConstantCode.OLD_INRANGE_GEP: (3, _ALL, 2),
    ConstantCode.GEP: (3, _ALL, 2),
    ConstantCode.INRANGE_GEP: (6, _ALL, 2),
    ConstantCode.BLOCK_ADDRESS: (1, 2, 1),
    ConstantCode.DSO_LOCAL_EQUIVALENT: (1, 2, 1),
    ConstantCode.NO_CFI: (1, 2, 1),
}
# The operators that LLVM 22 still allows in a constant expression.
_SUPPORTED_OPERATORS: Final = frozenset(
    (Op.ADD, Op.SUB, Op.XOR, Op.TRUNC, Op.PTRTOINT, Op.PTRTOADDR, Op.INTTOPTR, Op.BITCAST,
     Op.ADDRSPACECAST, Op.GETELEMENTPTR, Op.UNKNOWN)
)  # fmt: skip
_MAX_TEXT_LENGTH: Final = 200


@final
class Constants:
    def __init__(self, types: Types, names: list[str], outer: Constants | None) -> None:
        self.types = types
        self.names = names  # by value id, for the module's globals
        self.outer = outer
        self.first: i64 = 0  # the value id of the first constant
        self.type = vec[i64]()  # by constant
        self.has_retired_operators = False
        self._place = vec[i64]()  # by constant
        self._block: Cursor | None = None
        self._texts: dict[int, str] | None = None

    def read(self, block: Cursor) -> None:
        if self._block is not None:
            raise block.damaged("constants are in two blocks")
        self._block = block
        type = self.types.int32  # until the block says otherwise
        while (code := block.skim()) != END:
            if code == ConstantCode.SET_TYPE:
                type = block.index(0, self.types.count)
            elif code != BLOCK:
                self.type = append(self.type, type)
                self._place = append(self._place, block.place)
                if code >= ConstantCode.BINARY and is_unsupported(self.operator(block, code, type)):
                    self.has_retired_operators = True

    def operator(self, record: Cursor, code: i64, type: i64) -> i64:
        """Return the `Op` of a constant expression, or `Op.UNKNOWN` for any other constant."""
        if code == ConstantCode.CAST:
            return cast_opcode(record, 0)
        if code == ConstantCode.BINARY:
            is_float = self.types.category[self.types.scalar(type)] == Type.FLOAT
            return binary_opcode(record, 0, is_float)
        if code == ConstantCode.COMPARE:
            return compare_opcode(record, 3)
        if code == ConstantCode.SELECT:
            return Op.SELECT
        if code == ConstantCode.UNARY:
            return Op.FNEG
        return Op.GETELEMENTPTR if _is_gep(code) else Op.UNKNOWN

    def holds(self, value: i64) -> bool:
        """Whether a value is a constant of this function or of its module, and no global."""
        outer = self.outer
        if value < self.first:
            return outer is not None and outer.holds(value)
        return value < self.first + len(self.type)

    def type_of(self, value: i64) -> i64:
        if value >= self.first:
            return self.type[value - self.first]
        outer = self.outer
        return self.types.pointer if outer is None else outer.type_of(value)

    def record(self, value: i64) -> tuple[Cursor, i64]:
        """Return the record and code of a constant. The next call overwrites the record."""
        if value < self.first and self.outer is not None:
            return self.outer.record(value)
        block = self._block
        assert block is not None
        return block, block.read_at(self._place[value - self.first])

    def operands(self, record: Cursor, code: i64) -> list[int]:
        """Return the ids of the constants and globals that a constant is made of."""
        if code not in _OPERAND_FIELDS:
            return []
        start, stop, step = _OPERAND_FIELDS[code]
        if code != ConstantCode.AGGREGATE:
            record.field(start if stop == _ALL else stop - 1)
        operands: list[int] = []
        for number in range(start, min(stop, int(record.count)), step):
            operand = record.fields[number]
            if not (0 <= operand < len(self.names) or self.holds(operand)):
                raise record.damaged("a constant is made of something that is no constant")
            operands.append(operand)
        return operands

    def folded(self, value: i64) -> i64:
        """Look through casts and zero offsets that mean nothing once pointers have no pointee."""
        start = value
        for _ in range(MAX_NESTING):
            if not self.holds(value) or self.types.category[self.type_of(value)] != Type.POINTER:
                return value
            record, code = self.record(value)
            if code == ConstantCode.CAST and cast_opcode(record, 0) == Op.BITCAST:
                value = self.operands(record, code)[0]
            elif _is_gep(code) and code != ConstantCode.INRANGE_GEP:
                operands = self.operands(record, code)
                for index in operands[1:]:
                    if not self._is_zero(index):
                        return value
                value = operands[0]
            else:
                return value
        raise self.too_deep(start)

    def too_deep(self, value: i64) -> Exception:
        record, _ = self.record(value)
        return record.damaged(f"constants are nested more than {MAX_NESTING} deep")

    def _is_zero(self, value: i64) -> bool:
        if not self.holds(value):
            return False
        record, code = self.record(value)
        return code == ConstantCode.NULL or (code == ConstantCode.INTEGER and record.field(0) == 0)

    def value(self, value: i64, depth: i64 = 0) -> Value:
        """Return a global or a constant as an operand."""
        value = self.folded(value)
        types = self.types
        if value < len(self.names):
            return Value(Kind.GLOBAL, Type.POINTER, 0, text=self.names[value])
        type = self.type_of(value)
        operand = types.value(Kind.CONSTANT, type)
        record, code = self.record(value)
        if operand.type == Type.INTEGER and (
            code == ConstantCode.INTEGER
            or code == ConstantCode.NULL
            or code == ConstantCode.WIDE_INTEGER
        ):
            operand.kind = Kind.INTEGER
            operand.number = 0 if code == ConstantCode.NULL else _integer(record, operand.bits)
        elif operand.type == Type.POINTER and code == ConstantCode.NULL:
            operand.kind = Kind.NULL
        elif operand.type == Type.FLOAT and code in (ConstantCode.FLOAT, ConstantCode.NULL):
            operand.kind = Kind.FLOAT
            operand.real = 0.0 if code == ConstantCode.NULL else _real(record, types.code[type])
        elif code == ConstantCode.UNDEF or code == ConstantCode.POISON:
            operand.kind = Kind.UNDEFINED
            operand.text = "undef" if code == ConstantCode.UNDEF else "poison"
        elif code in _ASSEMBLY_CODES:
            operand.kind = Kind.ASSEMBLY
        else:
            operand.text = self._text(value, depth)
            if operand.type == Type.POINTER:
                operand.address = self._address(value, depth)
        return operand

    def _address(self, value: i64, depth: i64) -> Address | None:
        types = self.types
        record, code = self.record(value)
        operator = self.operator(record, code, self.type_of(value))
        operands = self.operands(record, code)
        if operator == Op.INTTOPTR:
            number = self.value(operands[0], depth + 1)
            is_plain = number.kind == Kind.INTEGER
            return Address("", number.number % (1 << int(number.bits)), False) if is_plain else None
        if operator != Op.GETELEMENTPTR:
            return None
        element = record.index(0, types.count)
        in_bytes = types.category[element] == Type.INTEGER and types.size[element] == 8
        has_flags = code != ConstantCode.OLD_GEP and code != ConstantCode.OLD_INBOUNDS_GEP
        in_bounds = record.fields[1] & 1 != 0 if has_flags else code != ConstantCode.OLD_GEP
        base = self.folded(operands[0])
        if base >= len(self.names):
            return None
        index = self.value(operands[1], depth + 1) if in_bytes and len(operands) == 2 else None
        offset = index.number if index is not None and index.kind == Kind.INTEGER else None
        return Address(self.names[base], offset, in_bounds)

    def _text(self, value: i64, depth: i64) -> str:
        """Describe a constant without the file's own ids, so that two files can be compared."""
        if self._texts is None:
            self._texts = {}
        text = self._texts.get(value)
        if text is not None:
            return text
        if depth > MAX_NESTING:
            raise self.too_deep(value)
        record, code = self.record(value)
        type = self.type_of(value)
        operator = self.operator(record, code, type)
        operands = self.operands(record, code)
        words = [str(code if operator == Op.UNKNOWN else -operator), self.types.describe(type)]
        if code == ConstantCode.BLOCK_ADDRESS or code == ConstantCode.COMPARE:
            words.append(str(record.fields[record.count - 1]))
        elif operator == Op.GETELEMENTPTR:
            words.append(self.types.describe(record.index(0, self.types.count)))
        elif not operands:
            words += [str(field) for field in record.fields[: record.count]]
        for operand in operands:
            part = self.value(operand, depth + 1)
            words.append(part.text or str(part.real or part.number))
        text = self._texts[value] = _shortened(f"({' '.join(words)})")
        return text


def is_unsupported(operator: i64) -> bool:
    """Whether LLVM 22 turns a constant expression with this operator into an instruction."""
    return operator not in _SUPPORTED_OPERATORS


def _is_gep(code: i64) -> bool:
    return code in (
        ConstantCode.GEP,
        ConstantCode.INRANGE_GEP,
        ConstantCode.OLD_GEP,
        ConstantCode.OLD_INBOUNDS_GEP,
        ConstantCode.OLD_INRANGE_GEP,
    )


def _integer(record: Cursor, bits: i64) -> int:
    number = int(unrotate(record.field(0)))
    if record.count == 1 and bits <= 64 and (bits == 64 or -1 <= number >> int(bits - 1) <= 0):
        return number
    words = [struct.pack("<q", unrotate(field)) for field in record.fields[: record.count]]
    number = int.from_bytes(b"".join(words), "little")
    if number.bit_length() < bits:
        return number
    return as_signed(number, bits)


def _real(record: Cursor, type_code: i64) -> float:
    type = FLOAT_TYPES[type_code]
    pattern = int(record.field(0)) % 2**64
    if type_code == TypeCode.X86_FP80:  # its lowest 16 bits come last
        pattern = pattern << 16 | int(record.field(1)) & 0xFFFF
    elif type_code == TypeCode.FP128:
        pattern |= int(record.field(1)) % 2**64 << 64
    return real_from_bits(pattern, type)


def _shortened(text: str) -> str:
    """Return a constant's text, or its hash if it is long.

    Constants share their parts, so a full spelling can be exponentially longer than the file.
    """
    if len(text) <= _MAX_TEXT_LENGTH:
        return text
    import hashlib

    return hashlib.sha256(text.encode("utf-8", "surrogateescape")).hexdigest()
