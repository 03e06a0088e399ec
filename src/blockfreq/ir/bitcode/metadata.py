"""Metadata: found by id, and read a node at a time.

Debug metadata is most of a `-g` file, and few questions need any of it. So a block is not even
indexed before its first use, and then through the index of places that LLVM writes into large
blocks. Ids count a module's strings and nodes, and go on inside each function.

The records are those of `parseOneMetadata` in LLVM 22's Bitcode/Reader/MetadataLoader.cpp.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.bitcode.bitstream import BLOCK, END, Cursor
from blockfreq.ir.bitcode.codes import MetadataCode
from blockfreq.ir.bitcode.constants import Constants
from blockfreq.ir.block_graph import as_text
from blockfreq.ir.body import Metadata, metadata_integer
from blockfreq.ir.instructions import Kind
from blockfreq.support.limits import MAX_NESTING

STRING: Final = 0  # what `Nodes.read` returns in place of a record's code


@final
class Nodes:
    """The metadata of a module, or of a function with its module's as `outer`."""

    def __init__(self, block: Cursor, constants: Constants, outer: Nodes | None) -> None:
        self.record = block  # the one that `read` read last
        self.outer = outer
        self._block = block
        self._constants = constants
        self._is_indexed = False
        self._first: i64 = 0  # the id of the first string; nodes follow the strings
        self._string_start = vec[i64]()  # in bytes; by string, and one more for the end
        self._string_count: i64 = 0
        self._place = vec[i64]()  # by node
        self._lists: dict[str, list[int]] = {}
        self._of_declaration: dict[int, list[int]] = {}  # by value id: kind, node, kind, node...
        self._items: dict[int, object] = {}

    def end(self) -> i64:
        """Return the first id that is not in use."""
        self._index()
        return self._first + self._string_count + len(self._place)

    def owner(self, node: i64) -> Nodes:
        """Return the `Nodes` that a node belongs to."""
        outer = self.outer
        if outer is not None and 0 <= node < outer.end():
            return outer
        if node < 0 or node >= self.end():
            raise self.record.damaged("a reference leads to metadata that does not exist")
        return self

    def read(self, node: i64) -> i64:
        """Read a node into `record`, and return its code."""
        owner = self.owner(node)
        self.record = owner._block
        number = node - owner._first - owner._string_count
        return STRING if number < 0 else self.record.read_at(owner._place[number])

    def string(self, node: i64) -> str:
        """Return a string, or "" for NONE or any other node."""
        if node == NONE:
            return ""
        owner = self.owner(node)
        number = node - owner._first
        if number >= owner._string_count:
            return ""
        start = owner._string_start
        return as_text(owner._block.data[start[number] : start[number + 1]])

    def tuple_at(self, node: i64) -> Metadata | None:
        item = self._item(node, 0)
        return item if isinstance(item, tuple) else None

    def named(self, name: str) -> list[Metadata]:
        self._index()
        found = [self.tuple_at(node) for node in self._lists.get(name, [])]
        return [item for item in found if item is not None]

    def declaration_attachments(self, value: i64) -> list[int]:
        self._index()
        return self._of_declaration.get(value, [])

    def _item(self, node: i64, depth: i64) -> object:
        owner = self.owner(node)
        if node not in owner._items:
            if depth > MAX_NESTING:
                raise self.record.damaged(f"metadata is nested more than {MAX_NESTING} deep")
            owner._items[node] = ()  # what a tuple that holds itself finds there
            try:
                owner._items[node] = owner._build(node, depth)
            except BaseException:
                del owner._items[node]
                raise
        return owner._items[node]

    def _build(self, node: i64, depth: i64) -> object:
        code = self.read(node)
        record = self.record
        if code == STRING:
            return self.string(node)
        if code == MetadataCode.TUPLE or code == MetadataCode.DISTINCT_TUPLE:
            nodes = [reference(record, number) for number in range(record.count)]
            return tuple([None if item == NONE else self._item(item, depth + 1) for item in nodes])
        if code == MetadataCode.VALUE and self._constants.holds(record.field(1)):
            value = self._constants.value(record.fields[1])
            if value.kind == Kind.INTEGER:
                return metadata_integer(value)
            if value.kind == Kind.FLOAT:
                return value.real
        return None

    def _index(self) -> None:
        if self._is_indexed:
            return
        self._first = 0 if self.outer is None else self.outer.end()
        block = self._block.again()
        self._place = vec[i64]()
        name = ""
        while (code := block.next()) != END:
            if code == MetadataCode.STRINGS:
                self._index_strings(block)
            elif code == MetadataCode.INDEX_OFFSET and len(self._place) == 0:
                self._adopt_index(block)
            elif code == MetadataCode.NAME:
                name = as_text(block.text())
            elif code == MetadataCode.NAMED_LIST:
                self._lists[name] = list(block.fields[: block.count])
            elif code == MetadataCode.DECLARATION_ATTACHMENT:
                self._of_declaration[block.field(0)] = list(block.fields[1 : block.count])
            elif code > MetadataCode.LAST_KNOWN:
                raise block.unknown(f"metadata record {code}")
            elif code != BLOCK and code != MetadataCode.KIND and code != MetadataCode.INDEX:
                self._place = append(self._place, block.place)
        self._block = block
        self._is_indexed = True

    def _index_strings(self, record: Cursor) -> None:
        """Note where each string is. The record's blob holds all lengths, then all characters."""
        size = record.tail_length
        offset = record.index(1, size + 1)
        count = record.index(0, 8 * offset // 6 + 1)
        if len(self._place):
            raise record.damaged("metadata strings come after nodes")
        resume = record.position
        record.position = record.tail_start
        start = (record.tail_start >> 3) + offset
        end = (record.tail_start >> 3) + size
        starts = vec[i64]([start] * (count + 1))
        for number in range(count):
            length = record.variable(6)
            if length < 0 or length > end - start:
                raise record.damaged("a metadata string runs past the end of its record")
            start += length
            starts[number + 1] = start
        record.position = resume
        self._string_start = starts
        self._string_count = count

    def _adopt_index(self, block: Cursor) -> None:
        """Jump over the nodes to their index, which gives each place relative to the last."""
        place = block.position
        index = place + block.index(0, 1 << 32) + (block.index(1, 1 << 24) << 32)
        if index >= block.end or block.read_at(index) != MetadataCode.INDEX:
            raise block.damaged("the metadata index is not where it is said to be")
        places = vec[i64]([0] * block.count)
        for number in range(block.count):
            place += block.index(number, index - place)
            places[number] = place
        self._place = places


def reference(record: Cursor, number: i64) -> i64:
    """Return the node that a field refers to, or NONE. Such fields count from 1."""
    return record.index(number, 1 << 32) - 1
