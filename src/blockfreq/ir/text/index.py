"""One pass over a file's top level, which finds every function, attribute group and node.

Bodies and nodes are stepped over by their brackets. An entity without a closing bracket, such as
a global or a declaration, runs until the next one visibly begins.

The grammar is that of `parseTopLevelEntities` in LLVM 22's AsmParser/LLParser.cpp.
"""

from __future__ import annotations

import codecs
import re
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.addresses import doubts_about
from blockfreq.ir.instructions import Kind, Type
from blockfreq.ir.module import callee_traits, string_attribute
from blockfreq.ir.text.lexer import Lexer, Token
from blockfreq.ir.text.metadata import Nodes, skip_node
from blockfreq.ir.text.names import NameTable
from blockfreq.ir.text.source import Source, is_digit
from blockfreq.ir.text.types import at_type, read_type, read_type_definition, skip_attribute
from blockfreq.ir.text.values import read_constant, read_typed_constant, skip_constant
from blockfreq.ir.text.words import Word
from blockfreq.support.signals import check_signals

IS_DEBUG_INTRINSIC: Final = 1 << 8  # clear of the `Trait` bits


@final
class Header:
    """What the index knows of one function."""

    def __init__(self, start: i64) -> None:
        self.start = start  # of `define` or `declare`
        self.name_at: i64 = NONE  # the `@`
        self.name = ""
        self.linkage = "external"
        self.parameters: i64 = NONE  # the `(`
        self.attachments: i64 = NONE  # the first `!kind`
        self.body: i64 = NONE  # the `{`, in a definition
        self.end: i64 = NONE  # after the `}` or the last token
        self.attributes: dict[str, str] = {}
        self.groups: list[int] = []
        self.traits: i64 = 0


@final
class Index:
    """The top level of one file."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.nodes = Nodes(source)
        self.headers: list[Header] = []
        self.source_filename: str | None = None
        self.triple = ""
        self.aliases: dict[str, str] = {}
        self.named_metadata: dict[str, list[int]] = {}  # positions; lists of one name add up
        self.block_use_orders: dict[str, list[int]] = {}  # by function: where each `%block` is
        self.group_traits: dict[int, int] = {}
        self.lacks_a_group = False  # a function names one that is not there, which LLVM allows
        self._groups: dict[int, dict[str, str]] = {}
        self._node_uses = vec[i64]()
        self._variables = vec[i64]()  # the name of each global that is no function
        self._functions: dict[str, Header] | None = None
        self._global_at: dict[str, int] | None = None
        self._block_addresses: dict[str, list[int]] | None = None
        self._old_subprograms: dict[str, int] | None = None
        start: i64 = len(codecs.BOM_UTF8) if source.data.startswith(codecs.BOM_UTF8) else 0
        lexer = Lexer(source, start, len(source.data))
        while lexer.kind != Token.END:
            start = lexer.start
            self._read_entity(lexer)
            if start >> 20 != lexer.start >> 20:  # once a megabyte
                check_signals()
        # To the `Trait` bits that each gives to its calls, and IS_DEBUG_INTRINSIC.
        self.globals = NameTable(source, len(self.headers) + len(self._variables))
        self._link()

    def is_numbered(self, header: Header) -> bool:
        return is_digit(self.source.data[header.name_at + 1])

    def function_named(self, name: str) -> Header | None:
        if self._functions is None:
            self._functions = {h.name: h for h in self.headers}
        return self._functions.get(name)

    def address_doubts(self, name: str) -> int:
        """Return what `addresses.doubts_about` says of a global.

        So few files need this that its line is read again.
        """
        header = self.function_named(name)
        if header is not None:
            lexer = Lexer(self.source, header.parameters, header.end)
            lexer.skip()
            return doubts_about(header.linkage, False, lexer.spells(b"unnamed_addr"))
        if self._global_at is None:
            self._global_at = {self.nodes.lexer_at(at).name(): at for at in self._variables}
        if name not in self._global_at:
            return 0
        lexer = self.nodes.lexer_at(self._global_at[name])
        linkage = "external"
        may_share = False
        while lexer.kind != Token.END and lexer.code not in (Word.VARIABLE, Word.ALIAS):
            linkage = lexer.spelling() if lexer.code == Word.LINKAGE else linkage
            may_share = may_share or lexer.spells(b"unnamed_addr")
            lexer.skip()
        is_alias = lexer.code == Word.ALIAS
        lexer.advance()
        is_empty = lexer.take(ord("[")) and lexer.spells(b"0")
        return doubts_about(linkage, is_alias, may_share or is_empty)

    def block_addresses(self, function: str) -> list[int]:
        """Return where the `%block` stands in each `blockaddress` of a function."""
        if self._block_addresses is None:
            found: dict[str, list[int]] = {}
            for match in re.finditer(rb'"[^"]*"|;[^\r\n]*|(blockaddress)', self.source.data):
                if match[1]:
                    self._read_block_address(match.start(), found)
            self._block_addresses = found
        return self._block_addresses.get(function, [])

    def _read_block_address(self, position: i64, found: dict[str, list[int]]) -> None:
        lexer = self.nodes.lexer_at(position)
        if lexer.take(Token.WORD) and lexer.take(ord("(")) and lexer.kind == Token.GLOBAL:
            function = lexer.name()
            lexer.advance()
            if lexer.take(ord(",")) and lexer.kind == Token.LOCAL:
                found.setdefault(function, []).append(lexer.start)

    def subprogram_naming(self, function: str) -> i64:
        """Return a function's subprogram in LLVM 3.7, where the link runs the other way."""
        if self._old_subprograms is None:
            self._old_subprograms = self.nodes.find_function_fields()
        return self._old_subprograms.get(function, NONE)

    def _read_entity(self, lexer: Lexer) -> None:
        code = lexer.code
        if not _at_entity(lexer):
            raise lexer.unexpected("LLVM IR, such as 'define', 'declare' or a global")
        if code == Word.DEFINE or code == Word.DECLARE:
            self._read_function(lexer)
        elif lexer.kind == Token.NODE:
            self._read_node(lexer)
        elif lexer.kind == Token.GLOBAL:
            self._read_variable(lexer)
        elif lexer.kind == Token.LOCAL:
            read_type_definition(lexer)
        elif lexer.kind == Token.METADATA_NAME:
            self._read_named_metadata(lexer)
        elif code == Word.ATTRIBUTES:
            self._read_group(lexer)
        elif code == Word.SOURCE_FILENAME:
            self.source_filename = _read_setting(lexer)
        elif code == Word.TARGET:
            lexer.advance()
            is_triple = lexer.spells(b"triple")
            setting = _read_setting(lexer)
            self.triple = setting if is_triple else self.triple
        elif lexer.kind == Token.WORD and code == NONE:
            _skip_comdat(lexer)
        elif lexer.spells(b"module"):
            _skip_module_assembly(lexer)
        else:
            lexer.advance()
            if code == Word.BLOCK_USE_ORDER:
                name = lexer.name()
                lexer.advance()
                lexer.expect(ord(","), "','")
                self.block_use_orders.setdefault(name, []).append(lexer.start)
            self._skip_to_next_entity(lexer)

    def _read_function(self, lexer: Lexer) -> None:
        header = Header(lexer.start)
        is_definition = lexer.code == Word.DEFINE
        lexer.advance()
        while lexer.kind != Token.GLOBAL:
            if lexer.kind == Token.END or lexer.code in (Word.DEFINE, Word.DECLARE):
                raise lexer.unexpected("the function's @name")
            if lexer.code == Word.LINKAGE:
                header.linkage = lexer.spelling()
            elif lexer.kind == Token.METADATA_NAME and header.attachments == NONE:
                header.attachments = lexer.start
            self._skip(lexer)
        header.name_at = lexer.start
        header.name = lexer.name()
        self.headers.append(header)
        lexer.advance()
        header.parameters = lexer.start
        if lexer.kind != ord("("):
            raise lexer.unexpected("'(' and the function's parameters")
        lexer.skip()
        while lexer.kind != ord("{") and lexer.kind != Token.END and not _at_entity(lexer):
            self._read_function_detail(lexer, header)
        if is_definition:
            if lexer.kind != ord("{"):
                raise lexer.unexpected(f"'{{' and the body of @{header.name}")
            header.body = lexer.start
            lexer.seek(self.source.skip_body(lexer.start))
        header.end = lexer.previous_end

    def _read_function_detail(self, lexer: Lexer, header: Header) -> None:
        if lexer.kind == Token.GROUP:
            header.groups.append(lexer.number())
            lexer.advance()
        elif lexer.kind == Token.METADATA_NAME:
            if header.attachments == NONE:
                header.attachments = lexer.start
            lexer.advance()
            self._skip_attached_node(lexer)
        elif lexer.code == Word.TAKES_CONSTANT:
            lexer.advance()
            read_typed_constant(lexer)
        elif lexer.code == Word.TAKES_STRING:
            lexer.advance()
            lexer.expect(Token.STRING, "a string")
        else:
            _read_attribute(lexer, header.attributes)

    def _read_variable(self, lexer: Lexer) -> None:
        name_at = lexer.start
        self._variables = append(self._variables, name_at)
        lexer.advance()
        lexer.advance()
        is_declared = False
        while lexer.code != Word.VARIABLE and lexer.code != Word.ALIAS:
            if lexer.kind != Token.WORD:
                raise lexer.unexpected("'global', 'constant', 'alias' or 'ifunc'")
            is_declared = is_declared or lexer.spells(b"external") or lexer.spells(b"extern_weak")
            skip_attribute(lexer)
        is_alias = lexer.code == Word.ALIAS
        has_target = is_alias or lexer.spells(b"ifunc")
        lexer.advance()
        type, bits = read_type(lexer)
        if has_target:
            if lexer.take(ord(",")):  # LLVM 3.7 gives one type; later ones give two
                type, bits = read_type(lexer) if at_type(lexer) else (Type.POINTER, bits)
            aliasee = read_constant(lexer, type, bits)
            if is_alias and aliasee.kind == Kind.GLOBAL:
                self.aliases[self.nodes.lexer_at(name_at).name()] = aliasee.text
        elif not is_declared:
            if _at_entity(lexer):
                raise lexer.unexpected("the global's value")
            skip_constant(lexer)
        self._skip_variable_details(lexer)

    def _skip_variable_details(self, lexer: Lexer) -> None:
        """Step over what follows a global variable's initialiser.

        It stops at what cannot belong to the global, so that a misspelt `define` is not lost.
        """
        while lexer.take(ord(",")):
            if lexer.take(Token.METADATA_NAME):
                self._skip_attached_node(lexer)
                continue
            needs_more = lexer.code == Word.TAKES_NUMBER or lexer.code == Word.TAKES_STRING
            lexer.expect(Token.WORD, "the rest of this global")
            if needs_more and lexer.kind == Token.END:
                raise lexer.unexpected("the rest of this global")
            if needs_more or lexer.kind == ord("(") or lexer.kind == Token.STRING:
                lexer.skip()
        while lexer.kind in (Token.GROUP, Token.STRING, ord("=")):
            lexer.advance()

    def _skip_attached_node(self, lexer: Lexer) -> None:
        if lexer.kind == Token.NODE:
            self._skip(lexer)
        else:
            skip_node(lexer)

    def _read_node(self, lexer: Lexer) -> None:
        number = lexer.number()
        lexer.advance()
        lexer.advance()
        if lexer.spells(b"distinct"):
            lexer.advance()
        self.nodes.define(number, lexer.start)
        skip_node(lexer)

    def _read_named_metadata(self, lexer: Lexer) -> None:
        positions = self.named_metadata.setdefault(lexer.name(), [])
        lexer.advance()
        lexer.advance()
        positions.append(lexer.start)
        lexer.expect(ord("!"), "'!{'")
        lexer.expect(ord("{"), "'{'")
        while not lexer.take(ord("}")):
            if lexer.kind == Token.END:
                raise lexer.unexpected("'}'")
            self._skip(lexer)

    def _read_group(self, lexer: Lexer) -> None:
        lexer.advance()
        if lexer.kind != Token.GROUP:
            raise lexer.unexpected("the number of an attribute group, such as #0")
        attributes: dict[str, str] = {}
        self._groups[lexer.number()] = attributes  # a later group of one number replaces it
        lexer.advance()
        lexer.expect(ord("="), "'='")
        lexer.expect(ord("{"), "'{'")
        while not lexer.take(ord("}")):
            _read_attribute(lexer, attributes)

    def _skip(self, lexer: Lexer) -> None:
        if lexer.kind == Token.NODE:
            self._node_uses = append(self._node_uses, lexer.start)
        lexer.skip()

    def _skip_to_next_entity(self, lexer: Lexer) -> None:
        unfinished = False
        while lexer.kind != Token.END and not _at_entity(lexer):
            unfinished = lexer.kind in (ord(","), ord("="), Token.METADATA_NAME)
            self._skip(lexer)
        if unfinished:
            raise lexer.unexpected("the rest of this line")

    def _link(self) -> None:
        """Resolve what may be used before it is defined."""
        for use in self._node_uses:
            self.nodes.locate(self.nodes.lexer_at(use))
        for number, attributes in self._groups.items():
            self.group_traits[number] = callee_traits("", attributes)
        for header in self.headers:
            for number in header.groups:
                group = self._groups.get(number)
                if group is None:
                    self.lacks_a_group = True
                    continue
                header.attributes = header.attributes | group if header.attributes else group
            header.traits = callee_traits(header.name, header.attributes)
            self._name_global(header.name_at, header.traits | debug_mark(header.name))
        for name_at in self._variables:
            self._name_global(name_at, 0)

    def _name_global(self, name_at: i64, facts: i64) -> None:
        if not self.globals.add(name_at + 1, facts):
            name = self.nodes.lexer_at(name_at).name()
            raise self.source.error(name_at, f"@{name} is defined twice")


def debug_mark(name: str) -> i64:
    return IS_DEBUG_INTRINSIC if name.startswith("llvm.dbg.") else 0


def _at_entity(lexer: Lexer) -> bool:
    code = lexer.code
    if code != NONE:
        if code == Word.TARGET:
            return lexer.next_byte() != ord("(")
        return Word.DEFINE <= code <= Word.BLOCK_USE_ORDER or code == Word.USE_ORDER
    if lexer.kind == Token.WORD:
        return lexer.source.data[lexer.start] == ord("$") and lexer.next_byte() == ord("=")
    is_name = Token.LOCAL <= lexer.kind <= Token.SUMMARY and lexer.kind != Token.GROUP
    return is_name and lexer.next_byte() == ord("=")


def _skip_comdat(lexer: Lexer) -> None:
    lexer.advance()
    lexer.advance()
    lexer.expect(Token.WORD, "'comdat'")
    lexer.expect(Token.WORD, "the kind of comdat")


def _skip_module_assembly(lexer: Lexer) -> None:
    """Step over a `module asm` line.

    From LLVM 23 on, it may name its target in parentheses and have many strings.
    """
    lexer.advance()
    lexer.expect(Token.WORD, "'asm'")
    if lexer.kind == ord("("):
        lexer.skip()
    lexer.expect(Token.STRING, "a string")
    while lexer.take(Token.STRING):
        pass


def _read_setting(lexer: Lexer) -> str:
    """Read `name = "value"`."""
    lexer.advance()
    lexer.expect(ord("="), "'='")
    value = lexer.name() if lexer.kind == Token.STRING else ""
    lexer.expect(Token.STRING, "a string")
    return value


def _read_attribute(lexer: Lexer, attributes: dict[str, str]) -> None:
    if lexer.kind == Token.STRING:
        key = string_attribute(lexer.name())
        if lexer.next_byte() == ord("="):
            attributes[key] = _read_setting(lexer)
            return
        attributes[key] = ""
        lexer.advance()
    elif lexer.kind == Token.WORD:
        spelling = lexer.spelling()
        if spelling not in ("unnamed_addr", "local_unnamed_addr", "comdat", "addrspace", "align"):
            attributes[spelling] = ""
        if lexer.next_byte() == ord("="):  # a group spells `align 8` as `align=8`
            lexer.advance()
            lexer.advance()
        skip_attribute(lexer)
    else:
        raise lexer.unexpected("an attribute")
