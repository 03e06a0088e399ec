"""Types, told apart as far as the rules need, and the attributes that stand before them.

The grammar is that of `parseType` in LLVM 22's AsmParser/LLParser.cpp.
"""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.instructions import Type
from blockfreq.ir.reals import FLOAT_BITS
from blockfreq.ir.text.lexer import Lexer, Token
from blockfreq.ir.text.source import is_digit, small_number
from blockfreq.ir.text.words import Word

_MAX_INTEGER_BITS: Final = 1 << 23  # LLVM's own limit, in bits


def at_type(lexer: Lexer) -> bool:
    """Tell whether the current token can begin a type."""
    if lexer.kind != Token.WORD:
        return lexer.kind in (Token.LOCAL, ord("{"), ord("["), ord("<"))
    code = lexer.code
    if code == NONE:
        return _width(lexer) > 0
    return Word.POINTER <= code <= Word.TARGET or code == Word.VOID or code == Word.LABEL


def skip_attribute(lexer: Lexer) -> None:
    """Step over one flag or attribute, with its argument."""
    takes_number = lexer.code == Word.TAKES_NUMBER
    lexer.advance()
    if lexer.kind == ord("(") or takes_number:
        lexer.skip()
    elif lexer.take(ord("=")):
        lexer.advance()


def skip_to_type(lexer: Lexer) -> None:
    while (lexer.kind == Token.WORD or lexer.kind == Token.STRING) and not at_type(lexer):
        skip_attribute(lexer)


def read_type(lexer: Lexer) -> tuple[i64, i64]:
    """Read a type, and return its `Type` and width. A function type gives those of its result."""
    if not at_type(lexer):
        raise lexer.unexpected("a type")
    type: i64 = Type.OTHER
    bits: i64 = 0
    code = lexer.code
    if code == Word.POINTER:
        type = Type.POINTER
    elif code == Word.VOID:
        type = Type.VOID
    elif code == Word.FLOAT_TYPE:
        type = Type.FLOAT
        lexer.float_type = lexer.spelling()
        bits = FLOAT_BITS[lexer.float_type]
    elif code == Word.TARGET:
        lexer.advance()
    elif lexer.kind == Token.WORD and code == NONE:
        if lexer.source.data[lexer.start] == ord("i"):  # no rule looks into a byte type
            type = Type.INTEGER
            bits = _width(lexer)
    elif lexer.kind == ord("<") and lexer.next_byte() != ord("{"):
        type = Type.VECTOR
        bits = _lanes(lexer)
    elif lexer.kind == Token.LOCAL and lexer.source.type_aliases:
        type, bits = lexer.source.type_aliases.get(_type_name(lexer), (Type.OTHER, 0))
    lexer.skip()
    while True:
        if lexer.kind == ord("*"):
            type = Type.POINTER
            bits = 0
        elif lexer.code == Word.ADDRESS_SPACE:
            lexer.advance()
        elif lexer.kind != ord("("):
            return type, bits
        lexer.skip()


def read_type_definition(lexer: Lexer) -> None:
    """Read `%T = type ...`, and remember it unless it is a structure or an array."""
    name = _type_name(lexer)
    lexer.advance()
    lexer.advance()
    if not lexer.spells(b"type"):
        raise lexer.unexpected("'type', since no instruction may stand outside a function")
    lexer.advance()
    if lexer.spells(b"opaque"):
        lexer.advance()
        return
    type, bits = read_type(lexer)
    if type != Type.OTHER:
        lexer.source.type_aliases[name] = (type, bits)


def _type_name(lexer: Lexer) -> str:
    is_number = is_digit(lexer.source.data[lexer.start + 1])
    return lexer.name() if is_number else "%" + lexer.name()


def _width(lexer: Lexer) -> i64:
    """Return the bits of an integer type such as `i32` or a byte type such as `b8`, or else 0."""
    data = lexer.source.data
    if data[lexer.start] != ord("i") and data[lexer.start] != ord("b"):
        return 0
    width = small_number(data, lexer.start + 1, lexer.end)
    return width if 0 < width <= _MAX_INTEGER_BITS else i64(0)


def _lanes(outer: Lexer) -> i64:
    lexer = Lexer(outer.source, outer.end, outer.limit)
    if lexer.spells(b"vscale"):
        lexer.advance()
        lexer.advance()
    return max(0, small_number(lexer.source.data, lexer.start, lexer.end))
