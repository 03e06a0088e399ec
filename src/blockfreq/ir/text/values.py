"""Constants: the part of the grammar that headers, operands and metadata share.

The grammar is that of `parseValID` in LLVM 22's AsmParser/LLParser.cpp.
"""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64, u8

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.addresses import Address
from blockfreq.ir.instructions import Kind, Op, Type, Value, as_signed
from blockfreq.ir.reals import real_from_text
from blockfreq.ir.text.lexer import Lexer, Token
from blockfreq.ir.text.source import is_digit, small_number
from blockfreq.ir.text.types import at_type, read_type, skip_attribute
from blockfreq.ir.text.words import Word
from blockfreq.support.limits import MAX_NESTING

_MAX_DIGITS: Final = 4000  # Python refuses to convert much more, and no rule needs the value


def skip_to_value(lexer: Lexer) -> None:
    """Step over the attributes between an argument's type and its value."""
    while lexer.kind == Token.STRING or (lexer.kind == Token.WORD and not _at_constant(lexer)):
        skip_attribute(lexer)


def read_typed_constant(lexer: Lexer) -> Value:
    type, bits = read_type(lexer)
    return read_constant(lexer, type, bits)


def read_constant(lexer: Lexer, type: i64, bits: i64) -> Value:
    """Read any value but a local one."""
    if lexer.kind == Token.GLOBAL:
        value = Value(Kind.GLOBAL, type, bits, text=lexer.name())
    elif lexer.kind != Token.WORD:
        if lexer.kind not in (ord("{"), ord("["), ord("<")):
            raise lexer.unexpected("a value")
        return _read_compound(lexer, type, bits)
    elif _at_number(lexer):
        value = _number(lexer, type, bits)
        _skip_number(lexer)
        return value
    elif lexer.spells(b"null") or (type == Type.POINTER and lexer.spells(b"zeroinitializer")):
        value = Value(Kind.NULL, type, bits)
    elif lexer.spells(b"true"):
        value = Value(Kind.INTEGER, type, bits, number=-1)
    elif lexer.spells(b"false") or (type == Type.INTEGER and lexer.spells(b"zeroinitializer")):
        value = Value(Kind.INTEGER, type, bits)
    elif type == Type.FLOAT and lexer.spells(b"zeroinitializer"):
        value = Value(Kind.FLOAT, type, bits)
    elif lexer.spells(b"undef") or lexer.spells(b"poison"):
        value = Value(Kind.UNDEFINED, type, bits, text=lexer.spelling())
    elif lexer.spells(b"zeroinitializer") or lexer.spells(b"none"):
        value = Value(Kind.CONSTANT, type, bits, text=lexer.spelling())
    elif lexer.code == Word.ASSEMBLY:
        while lexer.kind == Token.WORD:
            lexer.advance()
        lexer.expect(Token.STRING, "the assembly's text")
        lexer.expect(ord(","), "','")
        value = Value(Kind.ASSEMBLY, type, bits)
    else:
        return _read_compound(lexer, type, bits)
    lexer.advance()
    return value


def skip_constant(lexer: Lexer) -> None:
    """Step over a global's value, which may be large, without reading it."""
    if lexer.code == Word.LITERAL:
        lexer.advance()
    elif lexer.kind == Token.WORD and _at_number(lexer):
        _skip_number(lexer)
    else:
        _skip_compound(lexer)


def spell(lexer: Lexer, start: i64, end: i64) -> str:
    """Return the tokens of a span, one space apart, so that layout makes no difference."""
    inner = Lexer(lexer.source, start, end)
    tokens: list[str] = []
    while inner.kind != Token.END:
        tokens.append(inner.spelling())
        inner.advance()
    return " ".join(tokens)


def _read_compound(lexer: Lexer, type: i64, bits: i64) -> Value:
    """Read an aggregate or a constant expression."""
    start = lexer.start
    folded: int | None = None
    if type == Type.INTEGER or lexer.code == Op.INTTOPTR:
        folded = _fold(Lexer(lexer.source, start, lexer.limit), bits, 0)
    address = None
    if type == Type.POINTER:
        address = _address(Lexer(lexer.source, start, lexer.limit), 0)
    _skip_compound(lexer)
    if folded is not None and type == Type.INTEGER:
        return Value(Kind.INTEGER, type, bits, number=as_signed(folded, bits))
    if folded == 0:
        return Value(Kind.NULL, type, bits)
    if address is not None and address.offset == 0:
        return Value(Kind.GLOBAL, type, bits, text=address.base)
    value = Value(Kind.CONSTANT, type, bits, text=spell(lexer, start, lexer.previous_end))
    value.address = address if folded is None else Address("", folded, False)
    return value


def _skip_compound(lexer: Lexer) -> None:
    while lexer.kind == Token.WORD:
        is_range = lexer.spells(b"inrange")
        lexer.advance()
        if is_range and lexer.kind == ord("("):
            lexer.skip()
    if lexer.kind not in (ord("("), ord("{"), ord("["), ord("<"), Token.STRING, Token.GLOBAL):
        raise lexer.unexpected("a value")
    lexer.skip()


def _fold(lexer: Lexer, bits: i64, depth: i64) -> int | None:
    """Evaluate an expression of integers, such as `add (i32 1, i32 2)`, as LLVM's parser does."""
    code = lexer.code
    if lexer.kind != Token.WORD or depth > MAX_NESTING:
        return None
    if code == NONE or code == Word.LITERAL:
        if lexer.spells(b"null"):
            lexer.advance()
            return 0
        is_literal = _at_number(lexer) or lexer.spells(b"true") or lexer.spells(b"false")
        literal = read_constant(lexer, Type.INTEGER, bits) if is_literal and bits else None
        return literal.number if literal is not None and literal.kind == Kind.INTEGER else None
    while lexer.kind == Token.WORD:
        lexer.advance()
    operands: list[int] = []
    while lexer.take(ord(",") if operands else ord("(")):
        type, bits = read_type(lexer)
        is_scalar = type == Type.INTEGER or type == Type.POINTER
        operand = _fold(lexer, bits, depth + 1) if is_scalar else None
        if operand is None or (type == Type.POINTER and operand):
            return None
        operands.append(as_signed(operand, bits) if bits else 0)
    if lexer.spells(b"to"):
        lexer.advance()
        read_type(lexer)
    return _apply(code, operands, bits) if lexer.take(ord(")")) else None


def _apply(code: i64, operands: list[int], bits: int) -> int | None:
    if len(operands) == 2:
        left, right = operands
        if code == Op.ADD or code == Op.SUB:
            return left + right if code == Op.ADD else left - right
        return left ^ right if code == Op.XOR else None
    if len(operands) == 1 and code in (Op.TRUNC, Op.BITCAST, Op.PTRTOINT, Op.INTTOPTR):
        return operands[0] % (1 << bits)
    return None


def _address(lexer: Lexer, depth: i64) -> Address | None:
    """Read a global, maybe behind casts and one offset. Zero offsets mean nothing in LLVM 22."""
    code = lexer.code
    if lexer.kind == Token.GLOBAL:
        name = lexer.name()
        lexer.advance()
        return Address(name, 0, True)
    if (code != Op.BITCAST and code != Op.GETELEMENTPTR) or depth > MAX_NESTING:
        return None
    lexer.advance()
    in_bounds = lexer.spells(b"inbounds")
    while lexer.kind == Token.WORD:
        if lexer.spells(b"inrange"):
            return None
        lexer.advance()
    lexer.expect(ord("("), "'('")
    type, bits = read_type(lexer)
    if lexer.take(ord(",")):
        read_type(lexer)
    base = _address(lexer, depth + 1)
    if base is None or (code == Op.GETELEMENTPTR and base.offset != 0):
        return None
    indices: list[int] = []
    while lexer.take(ord(",")) and at_type(lexer):
        index_type, index_bits = read_type(lexer)
        index = _fold(lexer, index_bits, depth + 1) if index_type == Type.INTEGER else None
        if index is None:
            return None
        indices.append(index)
    if lexer.spells(b"to"):
        lexer.advance()
        read_type(lexer)
    if not lexer.take(ord(")")):
        return None
    if not any(indices):
        return base
    in_bytes = type == Type.INTEGER and bits == 8
    return Address(base.base, indices[0] if in_bytes else None, in_bounds)


def _at_constant(lexer: Lexer) -> bool:
    code = lexer.code
    if code == NONE:
        return _at_number(lexer)
    return code < Word.FIRST or Word.LITERAL <= code <= Word.ASSEMBLY


def _at_number(lexer: Lexer) -> bool:
    data = lexer.source.data
    first: u8 = data[lexer.start]
    if is_digit(first) or first == ord("-") or first == ord("+"):
        return True
    is_prefix = first == ord("u") or first == ord("s") or first == ord("f")
    return is_prefix and data[lexer.start + 1 : lexer.start + 3] == b"0x"


def _skip_number(lexer: Lexer) -> None:
    lexer.advance()
    if lexer.kind == ord("("):  # a payload, as in `+nan(0x5)`
        lexer.skip()


def _number(lexer: Lexer, type: i64, bits: i64) -> Value:
    small = small_number(lexer.source.data, lexer.start, lexer.end)
    if type == Type.INTEGER and small >= 0 and (bits > 62 or small >> (bits - 1) == 0):
        return Value(Kind.INTEGER, type, bits, number=small)
    text = lexer.spelling()
    try:
        if type == Type.FLOAT:
            return Value(Kind.FLOAT, type, bits, real=real_from_text(text, lexer.float_type))
        if len(text) > _MAX_DIGITS:
            return Value(Kind.CONSTANT, type, bits, text=text)
        number = int(text[1:], 16) if text[0] in "us" else int(text)
    except (ValueError, OverflowError):
        raise lexer.unexpected("a number") from None
    if type != Type.INTEGER:
        return Value(Kind.CONSTANT, type, bits, text=text)
    if text[0] == "s" and number:  # its highest set bit is its sign
        number -= 1 << number.bit_length()
    return Value(Kind.INTEGER, type, bits, number=as_signed(number, bits))
