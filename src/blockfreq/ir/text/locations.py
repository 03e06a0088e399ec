"""Debug locations, with their scopes and the calls that they were inlined through."""

from __future__ import annotations

from typing import NamedTuple, final

from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.debug import Location, Subprogram
from blockfreq.ir.text.lexer import Token
from blockfreq.ir.text.metadata import Nodes
from blockfreq.ir.text.source import small_number
from blockfreq.limits import MAX_SCOPE_DEPTH


@final
class _Fields:
    """The fields that we use, of any specialised node. Nodes are given by position."""

    def __init__(self, nodes: Nodes, position: i64) -> None:
        self.line: i64 = 0
        self.column: i64 = 0
        self.discriminator: i64 = 0
        self.scope: i64 = NONE
        self.file: i64 = NONE
        self.inlined_at: i64 = NONE
        self.name = ""
        self.linkage_name = ""
        self.directory = ""
        self.checksum = ""
        lexer = nodes.lexer_at(position)
        if lexer.spells(b"distinct"):
            lexer.advance()
        self.is_location = lexer.spells(b"!DILocation")
        self.is_subprogram = lexer.spells(b"!DISubprogram")
        if not (lexer.take(Token.METADATA_NAME) and lexer.take(ord("("))):
            return
        data = nodes.source.data
        while lexer.kind != ord(")") and lexer.kind != Token.END:
            if lexer.kind != Token.FIELD:
                lexer.skip()
                continue
            field = data[lexer.start : lexer.end - 1]
            lexer.advance()
            if lexer.kind == Token.WORD:
                self._set_number(field, max(0, small_number(data, lexer.start, lexer.end)))
            elif lexer.kind == Token.STRING:
                self._set_text(field, lexer.name())
            elif field == b"scope":
                self.scope = nodes.locate(lexer)
            elif field == b"inlinedAt":
                self.inlined_at = nodes.locate(lexer)
            elif field == b"file":
                self.file = nodes.locate(lexer)

    def _set_number(self, field: bytes, number: i64) -> None:
        if field == b"line":
            self.line = number
        elif field == b"column":
            self.column = number
        elif field == b"discriminator":
            self.discriminator = number

    def _set_text(self, field: bytes, text: str) -> None:
        if field == b"name" or field == b"filename":
            self.name = text
        elif field == b"linkageName":
            self.linkage_name = text
        elif field == b"directory":
            self.directory = text
        elif field == b"checksum":
            self.checksum = text


class _Scope(NamedTuple):
    file: str
    directory: str
    discriminator: int
    subprogram: Subprogram | None


@final
class Locations:
    """Parses each location and scope once."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self._locations: dict[int, Location] = {}
        self._scopes: dict[int, _Scope] = {NONE: _Scope("", "", 0, None)}
        self._files: dict[int, tuple[str, str, str]] = {NONE: ("", "", "")}

    def location(self, position: i64) -> Location | None:
        unread: list[tuple[int, _Fields]] = []  # from the innermost outward
        while position != NONE and position not in self._locations:
            fields = self._read_link(position, len(unread))
            if not fields.is_location:
                break
            unread.append((position, fields))
            position = fields.inlined_at
        location = self._locations.get(position)
        for node, fields in reversed(unread):
            file, directory, discriminator, subprogram = self._scope(fields.scope)
            location = self._locations[node] = Location(
                file, directory, fields.line, fields.column, discriminator, subprogram, location
            )
        return location

    def subprogram(self, position: i64) -> Subprogram | None:
        return self._scope(position).subprogram

    def _scope(self, position: i64) -> _Scope:
        unread: list[tuple[int, _Fields]] = []
        while position not in self._scopes:
            fields = self._read_link(position, len(unread))
            unread.append((position, fields))
            position = NONE if fields.is_subprogram else fields.scope
        scope = self._scopes[position]
        for node, fields in reversed(unread):
            file, directory, checksum = self._file(fields.file)
            subprogram = scope.subprogram
            if fields.is_subprogram:
                subprogram = Subprogram(
                    fields.name, fields.linkage_name, fields.line, file, directory, checksum
                )
            scope = self._scopes[node] = _Scope(file, directory, fields.discriminator, subprogram)
        return scope

    def _file(self, position: i64) -> tuple[str, str, str]:
        if position not in self._files:
            fields = _Fields(self._nodes, position)
            self._files[position] = (fields.name, fields.directory, fields.checksum)
        return self._files[position]

    def _read_link(self, position: i64, depth: i64) -> _Fields:
        if depth > MAX_SCOPE_DEPTH:
            cause = f"debug scopes form a cycle, or nest more than {MAX_SCOPE_DEPTH} deep"
            raise self._nodes.source.error(position, cause)
        return _Fields(self._nodes, position)
