"""`uselistorder` directives, which permute a block's predecessors and so can change a guess.

It matches `parseUseListOrder` and `sortUseListOrder` in LLVM 22's AsmParser/LLParser.cpp.
"""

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
    taken: dict[int, int] | None = None  # by block: where its address is first taken
    for position in [*scan.use_orders, *(outside or [])]:
        lexer = Lexer(source, position, len(source.data))
        block = blocks.find(lexer.start + 1) if lexer.kind == Token.LOCAL else NONE
        if block == NONE:
            raise lexer.unexpected("the name of a block")
        keys = _read_keys(lexer)
        edges = in_edges.of(block)
        if len(keys) == len(edges) + 1:
            # The block's address is a use too. Uses are listed newest first.
            if taken is None:
                taken = {blocks.find(at + 1): at for at in index.block_addresses(header.name)[::-1]}
            taken_at: i64 = taken.get(block, NONE)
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
