"""Debug locations, with their scopes and the calls that they were inlined through."""

from __future__ import annotations

from typing import Final, final

from librt.threading import Lock
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.debug import NO_SCOPE, Location, Scope, Subprogram
from blockfreq.ir.text.lexer import Token
from blockfreq.ir.text.metadata import Nodes
from blockfreq.ir.text.source import skip_name, small_number
from blockfreq.support.limits import MAX_SCOPE_DEPTH

_NEW_TUPLE: Final = tuple.__new__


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


@final
class _UsualLocation:
    """The numbers in `!DILocation(line: 3, column: 7, scope: !5, inlinedAt: !9)`."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position: i64 = 0
        self.line: i64 = 0
        self.column: i64 = 0
        self.scope: i64 = NONE
        self.inlined_at: i64 = NONE

    def read(self, position: i64) -> bool:
        self._position = position
        self.line = self._number_after(b"!DILocation(line: ", NONE)
        self.column = self._number_after(b", column: ", 0)
        self.scope = self._number_after(b", scope: !", NONE)
        self.inlined_at = self._number_after(b", inlinedAt: !", NONE)
        return self.line != NONE and self.scope != NONE and self._data[self._position] == ord(")")

    def _number_after(self, label: bytes, default: i64) -> i64:
        """Step over both, or over nothing. Some byte always remains."""
        data = self._data
        start: i64 = self._position + len(label)
        if start >= len(data):
            return default
        for index in range(i64(len(label))):
            if data[self._position + index] != label[index]:
                return default
        end = skip_name(data, start)
        number = small_number(data, start, end)
        if number < 0 or end == len(data):
            return default
        self._position = end
        return number


@final
class Locations:
    """Parses each scope and inlined call once."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self._lock = Lock()  # over all that follows
        self._usual = _UsualLocation(nodes.source.data)
        self._latest: Location | None = None
        self._latest_position: i64 = NONE
        self._locations: dict[int, Location] = {}
        self._scopes: dict[int, Scope] = {NONE: NO_SCOPE}
        self._files: dict[int, tuple[str, str, str]] = {NONE: ("", "", "")}

    def location(self, position: i64) -> Location | None:
        with self._lock:
            if position != self._latest_position:
                self._latest = self._read_usual(position) or self._read_chain(position)
                self._latest_position = position
            return self._latest

    def _read_usual(self, position: i64) -> Location | None:
        """Read a location that is spelled just as LLVM prints it, or return None.

        Almost every instruction has one of its own, so this neither lexes nor keeps them.
        """
        usual = self._usual
        if not usual.read(position):
            return None
        scope_at = self._nodes.position_of(usual.scope)
        call_at = NONE if usual.inlined_at == NONE else self._nodes.position_of(usual.inlined_at)
        if scope_at == NONE or (call_at == NONE and usual.inlined_at != NONE):
            return None
        file, directory, discriminator, subprogram = self._scopes.get(scope_at) or self._scope(
            scope_at
        )
        call = (
            None if call_at == NONE else self._locations.get(call_at) or self._read_chain(call_at)
        )
        fields = (file, directory, usual.line, usual.column, discriminator, subprogram, call)
        return _NEW_TUPLE(Location, fields)  # a named tuple's own constructor is interpreted

    def _read_chain(self, position: i64) -> Location | None:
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
        with self._lock:
            return self._scope(position).subprogram

    def _scope(self, position: i64) -> Scope:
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
            scope = self._scopes[node] = Scope(file, directory, fields.discriminator, subprogram)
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
