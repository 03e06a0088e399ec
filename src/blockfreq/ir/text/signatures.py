"""Parameter lists, and whether a call agrees with its callee on them."""

from __future__ import annotations

from typing import final

from librt.vecs import append, vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.instructions import Type
from blockfreq.ir.text.index import Header
from blockfreq.ir.text.lexer import Lexer, Token
from blockfreq.ir.text.metadata import skip_node
from blockfreq.ir.text.source import Source, is_empty_name, small_number
from blockfreq.ir.text.types import read_type, skip_to_type
from blockfreq.ir.text.values import read_constant, spell


@final
class Parameters:
    """The names of a definition's parameters. Unnamed ones take the first numbers."""

    def __init__(self, source: Source, header: Header) -> None:
        self.name_at = vec[i64]()  # by parameter: its `%`, or NONE
        self.numbers = vec[i64]()  # by parameter: NONE if it has a name
        self.numbers_used: i64 = 0
        self.slots_used: i64 = 0
        lexer = Lexer(source, header.parameters + 1, header.body)
        while lexer.kind != ord(")") and not lexer.spells(b"..."):
            read_type(lexer)
            name_at: i64 = NONE
            number = self.numbers_used
            while not _at_end_of_item(lexer):
                if lexer.kind == Token.LOCAL and not is_empty_name(source.data, lexer.start):
                    name_at = lexer.start
                    number = small_number(source.data, lexer.start + 1, lexer.end)
                lexer.skip()
            self.name_at = append(self.name_at, name_at)
            self.numbers = append(self.numbers, number)
            if number != NONE:
                self.numbers_used = number + 1
                self.slots_used += 1
            lexer.take(ord(","))


def function_signature(source: Source, header: Header) -> list[str]:
    """Return the result's type, and then each parameter's."""
    lexer = Lexer(source, header.start, header.name_at)
    lexer.advance()
    while lexer.take(Token.METADATA_NAME):
        skip_node(lexer)
    skip_to_type(lexer)
    return [_read_type_key(lexer), *_read_list(Lexer(source, header.parameters, header.end))]


def call_signature(lexer: Lexer) -> list[str]:
    """Return the same for the call whose opcode the lexer has just passed."""
    skip_to_type(lexer)
    start = lexer.start
    read_type(lexer)
    # A type that ends in a parenthesised list is the whole function type, not just the result.
    last = Lexer(lexer.source, start, lexer.start)
    parameters: i64 = NONE
    belongs_to_word = False
    while last.kind != Token.END:
        parameters = last.start if last.kind == ord("(") and not belongs_to_word else NONE
        belongs_to_word = last.spells(b"addrspace") or last.spells(b"target")
        last.skip()
    if parameters != NONE:
        result = _read_type_key(Lexer(lexer.source, start, parameters))
        return [result, *_read_list(Lexer(lexer.source, parameters, lexer.start))]
    result = _read_type_key(Lexer(lexer.source, start, lexer.start))
    read_constant(lexer, Type.POINTER, 0)
    return [result, *_read_list(lexer)]


def _read_list(lexer: Lexer) -> list[str]:
    lexer.expect(ord("("), "'('")
    keys: list[str] = []
    while lexer.kind != ord(")"):
        keys.append("..." if lexer.spells(b"...") else _read_type_key(lexer))
        while not _at_end_of_item(lexer):
            lexer.skip()
        lexer.take(ord(","))
    return keys


def _read_type_key(lexer: Lexer) -> str:
    start = lexer.start
    type, bits = read_type(lexer)
    if type == Type.INTEGER:
        return f"i{bits}"
    return "ptr" if type == Type.POINTER else spell(lexer, start, lexer.previous_end)


def _at_end_of_item(lexer: Lexer) -> bool:
    if lexer.kind == Token.END:
        raise lexer.unexpected("')'")
    return lexer.kind == ord(",") or lexer.kind == ord(")")
