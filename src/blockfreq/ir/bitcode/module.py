"""A bitcode module: its tables and symbols are read at once, and each body on first use.

It matches `parseModule` and `parseFunctionRecord` in LLVM 22's Bitcode/Reader/BitcodeReader.cpp.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.addresses import doubts_about
from blockfreq.ir.bitcode.bitstream import BLOCK, END, Cursor
from blockfreq.ir.bitcode.body import BitcodeBody
from blockfreq.ir.bitcode.codes import BlockId, ModuleCode
from blockfreq.ir.bitcode.expansion import expand_constants
from blockfreq.ir.bitcode.metadata import Nodes
from blockfreq.ir.bitcode.scan import Scan
from blockfreq.ir.bitcode.tables import DEBUG_INTRINSIC, Tables
from blockfreq.ir.block_graph import as_text
from blockfreq.ir.body import Body, Metadata
from blockfreq.ir.debug import Subprogram
from blockfreq.ir.module import Function, Module, callee_traits

FORMAT_VERSION: Final = 2  # since LLVM 5: relative operands, and names in a string table
# Any other number means "external". Several have an old number and a new one.
_LINKAGES: Final = {
    1: "weak", 2: "appending", 3: "internal", 4: "linkonce", 7: "extern_weak", 8: "common",
    9: "private", 10: "weak_odr", 11: "linkonce_odr", 12: "available_externally", 13: "private",
    14: "private", 16: "weak", 17: "weak_odr", 18: "linkonce", 19: "linkonce_odr",
}  # fmt: skip
# The order in which LLVM numbers the globals that have no name.
_NUMBERING: Final = (ModuleCode.VARIABLE, ModuleCode.ALIAS, ModuleCode.IFUNC, ModuleCode.FUNCTION)


@final
class BitcodeFunction(Function):
    def __init__(
        self,
        module: BitcodeModule,
        value: i64,
        linkage: str,
        attributes: dict[str, str],
        is_declaration: bool,
    ) -> None:
        self.owner = module
        self.value = value
        self.place: i64 = NONE  # of its block
        super().__init__(module, module.tables.names[value], linkage, attributes, is_declaration)

    def read_body(self) -> Body:
        with self.owner.tables.lock:
            body = self.owner.body_of(self)
            return expand_constants(body) if body.scan.constants.has_retired_operators else body

    def read_metadata(self, kind: str) -> Metadata | None:
        nodes = self.owner.tables.nodes
        with self.owner.tables.lock:
            if self.is_declaration:
                pairs = [] if nodes is None else nodes.declaration_attachments(self.value)
                node = self._attachment(pairs, kind)
                return None if nodes is None or node is None else nodes.tuple_at(node)
            body = self.owner.body_of(self)
            node = self._attachment(body.own_attachments, kind)
            return None if node is None else body.nodes().tuple_at(node)

    def read_subprogram(self) -> Subprogram | None:
        if self.is_declaration:
            return None
        with self.owner.tables.lock:
            body = self.owner.body_of(self)
            node = self._attachment(body.own_attachments, "dbg")
            return None if node is None else body.locations().subprogram(node)

    def _attachment(self, pairs: list[int], kind: str) -> int | None:
        for number in range(0, len(pairs) - 1, 2):
            if pairs[number] == self.owner.tables.kinds.get(kind):
                return pairs[number + 1]
        return None


@final
class BitcodeModule(Module):
    def __init__(self, path: str, block: Cursor, strings: bytes) -> None:
        self.tables = Tables()
        self._block = block
        self._strings = strings
        self._version: i64 = 0
        self._declared: list[BitcodeFunction] = []
        self._bodies: list[int] = []  # their places, in the order of the definitions
        self._unnamed: list[tuple[int, int]] = []  # rank in `_NUMBERING`, and value id
        self._aliasees: list[tuple[int, int]] = []  # two value ids
        # A function's own metadata follows its instructions, so asking for both takes one scan.
        self._last_function: i64 = NONE
        self._last_body: BitcodeBody | None = None
        super().__init__(path)

    def read(self) -> None:
        block = self._block
        while (code := block.next()) != END:
            if code == BLOCK:
                self._inner_block(block)
            elif code in (
                ModuleCode.FUNCTION,
                ModuleCode.VARIABLE,
                ModuleCode.ALIAS,
                ModuleCode.IFUNC,
            ):
                self._global(block, code)
            elif code == ModuleCode.VERSION:
                self._version = block.field(0)
            elif code == ModuleCode.TRIPLE:
                self.triple = as_text(block.text())
            elif code == ModuleCode.SOURCE_FILENAME:
                self.source_filename = as_text(block.text())
        self._strings = b""
        self._add_functions()
        self._add_aliases()

    def body_of(self, function: BitcodeFunction) -> BitcodeBody:
        body = self._last_body
        if body is None or self._last_function != function.value:
            if function.is_declaration:
                self[function.name]  # raises the usual error
            self._block.read_at(function.place)
            scan = Scan(self.tables, self.tables.function_type[function.value], self._block.enter())
            scan.run()
            body = self._last_body = BitcodeBody(scan, function.value)
            self._last_function = function.value
        return body

    def read_named_metadata(self, name: str) -> list[Metadata]:
        nodes = self.tables.nodes
        with self.tables.lock:
            return [] if nodes is None else nodes.named(name)

    def _inner_block(self, outer: Cursor) -> None:
        tables = self.tables
        block_id = outer.inner_id
        if block_id == BlockId.FUNCTION:
            self._bodies.append(outer.place)
        elif block_id == BlockId.INFO:
            outer.enter().read_block_info()
        elif block_id == BlockId.TYPES:
            tables.types.read(outer.enter())
        elif block_id == BlockId.ATTRIBUTE_GROUPS:
            tables.attributes.read_groups(outer.enter())
        elif block_id == BlockId.ATTRIBUTE_LISTS:
            tables.attributes.read_lists(outer.enter())
        elif block_id == BlockId.METADATA_KINDS:
            tables.read_kinds(outer.enter())
        elif block_id == BlockId.CONSTANTS:
            self._check_ready(outer)
            tables.constants.read(outer.enter())
        elif block_id == BlockId.METADATA:
            if tables.nodes is not None:
                raise outer.damaged("a module's metadata is in two blocks")
            tables.nodes = Nodes(outer.enter(), tables.constants, None)

    def _check_ready(self, record: Cursor) -> None:
        if self._version > FORMAT_VERSION:
            raise record.unknown(f"module format {self._version}")
        if self._version < FORMAT_VERSION:
            cause = "this bitcode is older than LLVM 5; rewrite it with: opt-22 FILE -o NEW.bc"
            raise record.stream.error(record.place, cause)
        if self.tables.types.pointer == NONE or len(self.tables.constants.type):
            raise record.damaged("a module's parts are out of order")

    def _global(self, record: Cursor, code: i64) -> None:
        self._check_ready(record)
        tables = self.tables
        value: i64 = len(tables.names)
        name = self._name(record)
        tables.names.append(name)
        tables.constants.first = value + 1
        if not name:
            self._unnamed.append((_NUMBERING.index(code), value))
        type: i64 = NONE
        traits: i64 = 0
        if code == ModuleCode.ALIAS:
            self._aliasees.append((value, record.index(4, 1 << 32)))
        elif code == ModuleCode.FUNCTION:
            type = tables.types.function(record, 2)
            lists = tables.attributes.lists
            number = record.field(6)
            attributes = lists[number] if 0 < number < len(lists) else lists[0]
            if name.startswith("llvm.dbg."):
                traits = DEBUG_INTRINSIC
            else:
                traits = callee_traits(name, attributes)
            linkage = _LINKAGES.get(record.fields[5], "external")
            function = BitcodeFunction(self, value, linkage, attributes, record.fields[4] != 0)
            self._declared.append(function)
        tables.function_type = append(tables.function_type, type)
        tables.callee_traits = append(tables.callee_traits, traits)
        tables.address_doubts = append(tables.address_doubts, self._address_doubts(record, code))

    def _address_doubts(self, record: Cursor, code: i64) -> i64:
        is_variable = code == ModuleCode.VARIABLE
        unnamed_addr: i64 = 10 if is_variable else 11
        may_share = record.count > unnamed_addr and record.fields[unnamed_addr] == 1
        if is_variable and self.tables.types.is_empty(record.index(2, self.tables.types.count)):
            may_share = True
        linkage = _LINKAGES.get(record.field(5), "external")
        return doubts_about(linkage, code == ModuleCode.ALIAS, may_share)

    def _name(self, record: Cursor) -> str:
        start = record.field(0)
        size = record.field(1)
        if start < 0 or size < 0 or size > len(self._strings) - start:
            raise record.damaged("a name lies outside the string table")
        return as_text(self._strings[start : start + size])

    def _add_functions(self) -> None:
        names = self.tables.names
        for number, (_, value) in enumerate(sorted(self._unnamed)):
            names[value] = str(number)
        defined: i64 = 0
        for function in self._declared:
            if not function.name:
                function.name = names[function.value]
                function.is_unnamed = True
            if not function.is_declaration:
                if defined == len(self._bodies):
                    raise self._block.damaged(f"function {function.name!r} has no body")
                function.place = self._bodies[defined]
                defined += 1
            if not self.tables.callee_traits[function.value] & DEBUG_INTRINSIC:
                self.add(function)
        if defined != len(self._bodies):
            raise self._block.damaged("a body belongs to no function")

    def _add_aliases(self) -> None:
        names = self.tables.names
        for alias, aliasee in self._aliasees:
            target = self.tables.constants.folded(aliasee)
            if target < len(names):
                self.aliases[names[alias]] = names[target]
