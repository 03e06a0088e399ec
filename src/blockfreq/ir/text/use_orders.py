"""`uselistorder` directives, which permute a block's predecessors and so can change a guess."""

from __future__ import annotations

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE, group_by
from blockfreq.ir.text.index import Header, Index
from blockfreq.ir.text.lexer import Lexer, Token
from blockfreq.ir.text.names import NameTable
from blockfreq.ir.text.scan import Scan
from blockfreq.ir.text.source import small_number


def read_use_orders(
    index: Index, header: Header, scan: Scan, blocks: NameTable, target: vec[i64]
) -> dict[int, list[int]] | None:
    """Return the sort keys that `Cfg` takes, or None if the function has no directive."""
    outside = index.block_use_orders.get(header.name)
    if outside is None and not len(scan.use_orders):
        return None
    source = index.source
    in_edges = group_by(target, len(scan.block_names))
    orders: dict[int, list[int]] = {}
    for position in [*scan.use_orders, *(outside or [])]:
        lexer = Lexer(source, position, len(source.data))
        block = blocks.find(lexer.start + 1) if lexer.kind == Token.LOCAL else NONE
        if block == NONE:
            raise lexer.unexpected("the name of a block")
        keys = _read_keys(lexer)
        edges = in_edges.of(block)
        if len(keys) == len(edges) + 1:
            # The block's address is a use too. Uses are listed newest first.
            taken_at = _address_taken_at(index, header, blocks, block)
            del keys[sum(1 for edge in edges if scan.target_at[edge] > taken_at)]
        if len(keys) != len(edges):
            raise source.error(position, "this use-list order does not fit the block's uses")
        orders[block] = keys
    return orders


def _read_keys(lexer: Lexer) -> list[int]:
    lexer.advance()
    lexer.expect(ord(","), "','")
    lexer.expect(ord("{"), "'{'")
    keys: list[int] = []
    while not lexer.take(ord("}")):
        keys.append(small_number(lexer.source.data, lexer.start, lexer.end))
        lexer.expect(Token.WORD, "a number")
        lexer.take(ord(","))
    return keys


def _address_taken_at(index: Index, header: Header, blocks: NameTable, block: i64) -> i64:
    data = index.source.data
    position: i64 = data.find(b"blockaddress")
    while position >= 0:
        lexer = Lexer(index.source, position, len(data))
        if lexer.take(Token.WORD) and lexer.take(ord("(")) and lexer.kind == Token.GLOBAL:
            is_ours = lexer.name() == header.name
            lexer.advance()
            is_ours = is_ours and lexer.take(ord(",")) and lexer.kind == Token.LOCAL
            if is_ours and blocks.find(lexer.start + 1) == block:
                break
        position = data.find(b"blockaddress", position + 1)
    return position
