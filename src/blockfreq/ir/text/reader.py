"""Modules and functions that are read from text."""

from __future__ import annotations

from typing import final

from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.body import Metadata
from blockfreq.ir.debug import Subprogram
from blockfreq.ir.module import Function, Module
from blockfreq.ir.text.body import TextBody
from blockfreq.ir.text.cuts import refuse_if_cut
from blockfreq.ir.text.index import Header, Index
from blockfreq.ir.text.lexer import Lexer
from blockfreq.ir.text.locations import Locations
from blockfreq.ir.text.metadata import find_attachment
from blockfreq.ir.text.source import Source


@final
class TextModule(Module):
    def __init__(self, data: bytes, path: str) -> None:
        super().__init__(path)
        self.index = Index(Source(data, path))
        refuse_if_cut(self.index)
        self.locations = Locations(self.index.nodes)
        if self.index.source_filename is not None:
            self.source_filename = self.index.source_filename
        self.triple = self.index.triple
        self.aliases = self.index.aliases
        for header in self.index.headers:
            self.add(TextFunction(self, header))

    def read_named_metadata(self, name: str) -> list[Metadata]:
        lists = [self.index.nodes.read_tuple(at) for at in self.index.named_metadata.get(name, [])]
        return [item for items in lists for item in items or () if isinstance(item, tuple)]


@final
class TextFunction(Function):
    def __init__(self, module: TextModule, header: Header) -> None:
        super().__init__(
            module, header.name, header.linkage, header.attributes, header.body == NONE
        )
        self.is_unnamed = module.index.is_numbered(header)
        self.header = header
        self._index = module.index
        self._locations = module.locations

    def read_body(self) -> TextBody:
        if self.is_declaration:
            raise self._index.source.error(self.header.start, f"@{self.name} is only declared")
        return TextBody(self._index, self.header, self._locations)

    def read_metadata(self, kind: str) -> Metadata | None:
        node = self._attached(b"!" + kind.encode())
        return None if node == NONE else self._index.nodes.read_tuple(node)

    def read_subprogram(self) -> Subprogram | None:
        node = self._attached(b"!dbg")
        if node == NONE:
            node = self._index.subprogram_naming(self.name)
        return self._locations.subprogram(node)

    def _attached(self, name: bytes) -> i64:
        header = self.header
        if header.attachments == NONE:
            return NONE
        limit = header.name_at if header.body == NONE else header.body
        lexer = Lexer(self._index.source, header.attachments, limit)
        return self._index.nodes.locate(lexer) if find_attachment(lexer, name) else NONE
