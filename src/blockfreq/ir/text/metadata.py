"""Metadata nodes, found by number and parsed on demand: they are most of a file built with -g."""

from __future__ import annotations

from typing import final

from librt.threading import Lock
from librt.vecs import append, vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.body import Metadata, metadata_integer
from blockfreq.ir.instructions import Kind
from blockfreq.ir.text.lexer import Lexer, Token
from blockfreq.ir.text.source import Source
from blockfreq.ir.text.values import read_typed_constant
from blockfreq.support.errors import InputError
from blockfreq.support.limits import MAX_NESTING


@final
class Nodes:
    """Where each numbered node's content starts. A node's position is also its identity."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.highest: i64 = NONE
        self._position = vec[i64]()  # by number
        self._far: dict[int, int] = {}  # numbers so high that the array would be mostly holes
        self._tuples: dict[int, Metadata] = {}
        self._lock = Lock()  # `_tuples` holds placeholders for the nodes that are being read

    def define(self, number: i64, position: i64) -> None:
        if self.position_of(number) != NONE:
            raise self.source.error(position, f"metadata node !{number} is defined twice")
        self.highest = max(self.highest, number)
        if number > len(self.source.data) // 8:
            self._far[number] = position
            return
        while len(self._position) <= number:
            self._position = append(self._position, NONE)
        self._position[number] = position

    def position_of(self, number: i64) -> i64:
        if number < len(self._position):
            return self._position[number]
        return self._far.get(number, NONE)

    def undefined(self, number: i64, use: i64) -> InputError:
        cut = "; is the file cut off?" if number > self.highest else ""
        return self.source.error(use, f"metadata node !{number} is used but never defined{cut}")

    def locate(self, lexer: Lexer) -> i64:
        """Step over `!7` or a node written in place, and return where its content starts."""
        if lexer.kind != Token.NODE:
            position = lexer.start
            skip_node(lexer)
            return position
        position = self.position_of(lexer.number())
        if position == NONE:
            raise self.undefined(lexer.number(), lexer.start)
        lexer.advance()
        return position

    def lexer_at(self, position: i64) -> Lexer:
        return Lexer(self.source, position, len(self.source.data))

    def read_tuple(self, position: i64) -> Metadata | None:
        """Return the node at `position`, or None if it is no plain tuple."""
        with self._lock:
            return self._read_tuple(position, 0)

    def _read_tuple(self, position: i64, depth: i64) -> Metadata | None:
        known = self._tuples.get(position)
        if known is not None:
            return known
        if depth > MAX_NESTING:
            raise self.source.error(position, f"metadata nests more than {MAX_NESTING} deep")
        lexer = self.lexer_at(position)
        if not (lexer.take(ord("!")) and lexer.take(ord("{"))):
            return None
        self._tuples[position] = ()  # what a node that refers to itself sees
        items: list[object] = []
        try:
            while lexer.kind != ord("}"):
                items.append(self._read_item(lexer, depth))
                if lexer.kind != ord("}"):
                    lexer.expect(ord(","), "',' or '}'")
        finally:
            del self._tuples[position]
        found = self._tuples[position] = tuple(items)
        return found

    def find_function_fields(self) -> dict[str, int]:
        """Return the position of each subprogram that has a `function:` field, by that name."""
        found: dict[str, int] = {}
        if b"function:" not in self.source.data:
            return found
        for position in [*self._position, *self._far.values()]:
            lexer = self.lexer_at(max(position, 0))
            if position == NONE or not lexer.spells(b"!DISubprogram"):
                continue
            lexer.advance()
            lexer.advance()
            while lexer.kind not in (ord(")"), Token.END) and not lexer.spells(b"function:"):
                lexer.skip()
            if lexer.take(Token.FIELD) and not lexer.spells(b"null"):
                found[read_typed_constant(lexer).text] = position
        return found

    def _read_item(self, lexer: Lexer, depth: i64) -> object:
        if lexer.kind == ord("!") and lexer.next_byte() == ord('"'):
            lexer.advance()
            text = lexer.name()
            lexer.advance()
            return text
        if lexer.kind in (Token.NODE, Token.METADATA_NAME, ord("!")):
            return self._read_tuple(self.locate(lexer), depth + 1)
        if lexer.spells(b"null"):
            lexer.advance()
            return None
        value = read_typed_constant(lexer)
        if value.kind == Kind.INTEGER:
            return metadata_integer(value)
        return value.real if value.kind == Kind.FLOAT else None


def skip_node(lexer: Lexer) -> None:
    """Step over `!7`, `!{...}` or `!DIFoo(...)`."""
    if lexer.take(Token.NODE):
        return
    if lexer.spells(b"distinct"):
        lexer.advance()
    opener: i64 = ord("(") if lexer.kind == Token.METADATA_NAME else ord("{")
    if not (lexer.take(Token.METADATA_NAME) or lexer.take(ord("!"))) or lexer.kind != opener:
        raise lexer.unexpected("a metadata node")
    lexer.skip()


def find_attachment(lexer: Lexer, name: bytes) -> bool:
    """Move to the node that is attached as `name`, such as b"!prof", if there is one."""
    while lexer.kind != Token.END:
        found = lexer.kind == Token.METADATA_NAME and lexer.spells(name)
        lexer.skip()
        if found:
            return True
    return False
