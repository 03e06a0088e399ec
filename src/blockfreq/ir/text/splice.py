"""Writing metadata into a file by splicing: every byte outside the edits stays as it is.

Attachments are added, repointed or removed in place. New nodes take numbers above all others and
go at the end of the file, with its own line ending. A node is never rewritten, because others may
share it. An edit that would change nothing is not made.
"""

from __future__ import annotations

import re
from typing import Final, final

from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.body import Attachment, Metadata
from blockfreq.ir.module import Module
from blockfreq.ir.text.body import TextBody
from blockfreq.ir.text.lexer import Lexer, Token
from blockfreq.ir.text.metadata import skip_node
from blockfreq.ir.text.reader import TextFunction, TextModule

_FLAGS: Final = "llvm.module.flags"
_ERROR_ON_CONFLICT: Final = 1  # how the linker treats modules whose flags differ
_WIDE_TAGS: Final = ("function_entry_count", "loop_header_weight")


@final
class Splicer:
    """Collects edits to one module. Each place may be edited once."""

    def __init__(self, module: TextModule) -> None:
        self._index = module.index
        self._source = module.index.source
        self._edits: list[tuple[int, int, bytes]] = []  # (start, end, what stands there instead)
        self._next_number: int = module.index.nodes.highest + 1
        self._reference: dict[str, str] = {}  # by the content of a new node
        self._new_lines: list[str] = []

    def attach(self, body: TextBody, instruction: i64, kind: i64, node: Metadata | None) -> None:
        """Set an instruction's attachment of one `Attachment` kind. None removes it."""
        old = body.metadata(instruction, kind)
        if _is_same(old, node):
            return
        name = b"!prof" if kind == Attachment.PROF else b"!irr_loop"
        start, end = body.span(instruction)
        if old is None or not self._replace(Lexer(self._source, start, end), name, node):
            self._insert(end, b", " + name, node)

    def attach_to_function(self, function: TextFunction, node: Metadata) -> None:
        """Set a definition's `!prof`."""
        if _is_same(function.read_metadata("prof"), node):
            return
        lexer = Lexer(self._source, function.header.parameters, function.header.body)
        if not self._replace(lexer, b"!prof", node):
            self._insert(lexer.previous_end, b" !prof", node)

    def set_profile_summary(self, summary: Metadata) -> None:
        flag = (_ERROR_ON_CONFLICT, "ProfileSummary", summary)
        lexer: Lexer | None = None
        for position in self._index.named_metadata.get(_FLAGS, []):
            lexer = self._index.nodes.lexer_at(position)
            lexer.advance()
            lexer.advance()
            while lexer.kind != ord("}"):
                start = lexer.start
                old = self._index.nodes.read_tuple(self._index.nodes.locate(lexer))
                if old is not None and old[1:2] == flag[1:2]:
                    if not _is_same(old[2:], flag[2:]):
                        self._edits.append((start, lexer.previous_end, self.add(flag).encode()))
                    return
                lexer.take(ord(","))
        reference = self.add(flag)
        if lexer is None:
            self._new_lines.append(f"!{_FLAGS} = !{{{reference}}}")
        else:
            end = lexer.previous_end
            comma = "" if self._source.data[end - 1] == ord("{") else ", "
            self._edits.append((end, end, f"{comma}{reference}".encode()))

    def add(self, node: Metadata, is_wide: bool = False) -> str:
        """Return the `!number` of a new node with this content.

        A tuple does not say how wide its integers are, so this knows the nodes of profiles.
        """
        tag = node[0] if node else None
        items = []
        for place, item in enumerate(node):
            if isinstance(item, int):
                # A summary has pairs of a name and an i64, and rows of i32, i64, i32.
                is_long = place == 1 if is_wide else tag in _WIDE_TAGS
                items.append(f"i64 {item}" if is_long else f"i32 {item}")
            elif isinstance(item, str):
                items.append(f'!"{escape(item)}"')
            elif isinstance(item, tuple):
                items.append(self.add(item, is_wide or node[1:2] == ("ProfileSummary",)))
            else:
                assert isinstance(item, float)
                items.append(f"double {item:e}")
        content = ", ".join(items)
        reference = self._reference.get(content)
        if reference is None:
            reference = self._reference[content] = f"!{self._next_number}"
            self._next_number += 1
            self._new_lines.append(f"{reference} = !{{{content}}}")
        return reference

    def finish(self) -> bytes:
        """Return the edited file."""
        data = self._source.data
        view = memoryview(data)  # so that the file is copied only once
        pieces: list[bytes | memoryview] = []
        done = 0
        for start, end, text in sorted(self._edits, key=lambda edit: edit[0]):
            pieces += [view[done:start], text]
            done = end
        pieces.append(view[done:])
        if self._new_lines:
            first_break = re.search(rb"\r\n?|\n", data)
            newline = first_break[0] if first_break else b"\n"
            if not data.endswith((b"\n", b"\r")):
                pieces.append(newline)
            pieces += [newline.decode().join(self._new_lines).encode(), newline]
        return b"".join(pieces)

    def _insert(self, position: i64, name: bytes, node: Metadata | None) -> None:
        if node is not None:
            self._edits.append((position, position, name + b" " + self.add(node).encode()))

    def _replace(self, lexer: Lexer, name: bytes, node: Metadata | None) -> bool:
        """Repoint or remove the attachment of this name. Return False if there is none."""
        comma: i64 = NONE
        while lexer.kind != Token.END:
            if lexer.kind == ord(","):
                comma = lexer.start
            is_wanted = lexer.kind == Token.METADATA_NAME and lexer.spells(name)
            lexer.skip()
            if is_wanted:
                start = lexer.start
                skip_node(lexer)
                if node is None:
                    self._edits.append((comma, lexer.previous_end, b""))
                else:
                    self._edits.append((start, lexer.previous_end, self.add(node).encode()))
                return True
        return False


def find_tagged_nodes(module: Module, tag: str) -> list[Metadata]:
    """Return the nodes that `Splicer.add` has made of a tag and more, though nothing uses them."""
    if not isinstance(module, TextModule):
        return []
    found = re.finditer(rf'= !\{{!"{tag}", '.encode(), module.index.source.data)
    nodes = [module.index.nodes.read_tuple(match.start() + 2) for match in found]
    return [node for node in nodes if node is not None and len(node) > 1]


def _is_same(read: object, wanted: object) -> bool:
    """Tell whether metadata that was read equals what we would write.

    Integers are read signed, and we write them unsigned. `wanted` bounds the depth.
    """
    if isinstance(read, tuple) and isinstance(wanted, tuple):
        return len(read) == len(wanted) and all(map(_is_same, read, wanted))
    if isinstance(read, int) and isinstance(wanted, int) and read < 0:
        return wanted - read in (0, 2**32, 2**64)
    return read == wanted


def escape(text: str) -> str:
    if text.isascii() and text.isidentifier():
        return text
    return "".join(
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}"
        for byte in text.encode("utf-8", "surrogateescape")
    )
