"""Source locations, from debug metadata.

The records are those of `parseOneMetadata` in LLVM 22's Bitcode/Reader/MetadataLoader.cpp.
"""

from __future__ import annotations

from typing import final

from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.bitcode.bitstream import Cursor
from blockfreq.ir.bitcode.codes import MetadataCode
from blockfreq.ir.bitcode.metadata import Nodes, reference
from blockfreq.ir.debug import NO_SCOPE, Location, Scope, Subprogram
from blockfreq.support.limits import MAX_SCOPE_DEPTH


@final
class Locations:
    """Reads the locations of one function, each scope and each inlined call once."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self._scopes: dict[int, Scope] = {NONE: NO_SCOPE}
        self._calls: dict[int, Location | None] = {NONE: None}

    def of_instruction(self, record: Cursor) -> Location | None:
        """Return the location in a function's own record: line, column, scope, inlined-at."""
        scope = reference(record, 2)
        if scope == NONE:
            return None
        call = self._call(reference(record, 3))
        return self._location(record.fields[0], record.fields[1], scope, call)

    def subprogram(self, node: i64) -> Subprogram | None:
        return self._scope(node).subprogram

    def _location(self, line: int, column: int, node: int, call: Location | None) -> Location:
        scope = self._scope(node)
        return Location(
            scope.file,
            scope.directory,
            line & 0xFFFF_FFFF,
            column & 0xFFFF,
            scope.discriminator,
            scope.subprogram,
            call,
        )

    def _call(self, node: int) -> Location | None:
        nodes = self._nodes
        unread: list[tuple[int, int, int, int]] = []
        while node not in self._calls:
            if nodes.read(node) != MetadataCode.LOCATION:
                raise nodes.record.damaged("code is inlined at something that is no location")
            record = nodes.record
            self._check_depth(len(unread))
            unread.append((node, record.field(1), record.field(2), record.index(3, 1 << 32)))
            node = reference(record, 4)
        call = self._calls[node]
        for node, line, column, scope in reversed(unread):
            call = self._calls[node] = self._location(line, column, scope, call)
        return call

    def _scope(self, node: int) -> Scope:
        nodes = self._nodes
        unread: list[tuple[int, int, int]] = []
        while node not in self._scopes:
            code = nodes.read(node)
            record = nodes.record
            if code == MetadataCode.SUBPROGRAM:
                self._scopes[node] = self._subprogram_scope(record)
            elif code == MetadataCode.LEXICAL_BLOCK or code == MetadataCode.LEXICAL_BLOCK_FILE:
                self._check_depth(len(unread))
                discriminator = record.field(3) if code == MetadataCode.LEXICAL_BLOCK_FILE else 0
                unread.append((node, reference(record, 2), discriminator & 0xFFFF_FFFF))
                node = reference(record, 1)
            else:
                node = NONE
        scope = self._scopes[node]
        for node, file, number in reversed(unread):
            name, directory, _ = self._file(file)
            scope = self._scopes[node] = Scope(name, directory, number, scope.subprogram)
        return scope

    def _subprogram_scope(self, record: Cursor) -> Scope:
        line = record.field(5) & 0xFFFF_FFFF
        name = self._nodes.string(reference(record, 2))
        linkage_name = self._nodes.string(reference(record, 3))
        file, directory, checksum = self._file(reference(record, 4))
        subprogram = Subprogram(name, linkage_name, line, file, directory, checksum)
        return Scope(file, directory, 0, subprogram)

    def _file(self, node: i64) -> tuple[str, str, str]:
        nodes = self._nodes
        if node == NONE or nodes.read(node) != MetadataCode.FILE:
            return "", "", ""
        record = nodes.record
        checksum = nodes.string(reference(record, 4)) if record.count > 4 else ""
        return nodes.string(reference(record, 1)), nodes.string(reference(record, 2)), checksum

    def _check_depth(self, depth: int) -> None:
        if depth > MAX_SCOPE_DEPTH:
            raise self._nodes.record.damaged(f"scopes are nested more than {MAX_SCOPE_DEPTH} deep")
