"""Finding the modules in a bitcode file.

A file is a sequence of top-level blocks. Each module may be preceded by a block that names its
producer, and is followed, sooner or later, by the string table that holds its symbols' names.
Linkers join whole files end to end in a `.llvmbc` section, so the magic number may come again.

It matches `getBitcodeFileContents` in LLVM 22's Bitcode/Reader/BitcodeReader.cpp.
"""

from __future__ import annotations

from typing import Final

from librt.strings import read_u32_le
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.bitcode.bitstream import BLOCK, END, Cursor, Stream
from blockfreq.ir.bitcode.codes import BlockId, ModuleCode
from blockfreq.ir.bitcode.module import FORMAT_VERSION, BitcodeModule
from blockfreq.ir.block_graph import as_text
from blockfreq.ir.module import Module

_MAGIC: Final = b"BC\xc0\xde"
_WRAPPER_MAGIC: Final = b"\xde\xc0\x17\x0b"  # Apple's targets: then version, offset, size and CPU
_WRAPPER_SIZE: Final = 20
_PADDING: Final = b"\0\0\0\0"
_TOP_LEVEL_WIDTH: Final = 2
_PRODUCER: Final = 1
_EPOCH: Final = 2
_STRING_TABLE: Final = 1
_SUMMARY_BLOCK: Final = 20


def read_bitcode(data: bytes, path: str) -> list[Module]:
    """Index every module in a bitcode file. Damage inside a body shows when the body is read."""
    modules: list[Module] = []
    waiting: list[Cursor] = []  # module blocks whose string table is still to come
    stream = Stream(data, path)
    is_complete = False
    for top in _top_level_blocks(stream):
        top.stream = stream
        if top.inner_id == BlockId.IDENTIFICATION:
            _identify(top.enter())
            is_complete = False
        elif top.inner_id == BlockId.MODULE:
            waiting.append(top.enter())
            stream = Stream(data, path)
            is_complete = True
        elif top.inner_id == BlockId.STRING_TABLE:
            strings = _string_table(top.enter())
            modules += _without_copies([_read_module(block, strings) for block in waiting])
            waiting.clear()
    if not is_complete or any(_needs_strings(block) for block in waiting):
        raise _cut_off(stream)
    return modules + [_read_module(block, b"") for block in waiting]


def is_summary(data: bytes, path: str) -> bool:
    """Tell whether a file that begins with a module is an index or a thin-link file of ThinLTO."""
    block = _top_level_blocks(Stream(data, path))[0].enter()
    has_summary = False
    while (code := block.next()) != END:
        if code == BLOCK and block.inner_id == BlockId.TYPES:
            return False
        has_summary = has_summary or (code == BLOCK and block.inner_id == _SUMMARY_BLOCK)
    return has_summary


def _without_copies(modules: list[Module]) -> list[Module]:
    """Drop the copies of virtual functions in the second module of a split LTO unit.

    That module holds the vtables, and any function that must stay with them.
    """
    if len(modules) != 2:
        return modules
    first, second = modules
    flags = [flag[1:] for flag in second.read_named_metadata("llvm.module.flags")]
    if ("EnableSplitLTOUnit", 1) not in flags or first.source_filename != second.source_filename:
        return modules
    for function in second.functions:
        function.is_declaration = function.linkage == "available_externally"
    second.functions = [function for function in second.functions if not function.is_declaration]
    return modules if second.functions else [first]


def _top_level_blocks(stream: Stream) -> list[Cursor]:
    """Return a cursor for each block, which has just passed over it."""
    data = stream.data
    blocks: list[Cursor] = []
    byte: i64 = 0
    end: i64 = len(data)
    if data.startswith(_WRAPPER_MAGIC):
        if end < _WRAPPER_SIZE:
            raise _cut_off(stream)
        byte = i64(read_u32_le(data, 8))
        end = byte + i64(read_u32_le(data, 12))
        if end > len(data):
            raise _cut_off(stream)
    if len(data) < 8:
        raise _cut_off(stream)
    if byte & 3 or data[byte : byte + 4] != _MAGIC:
        raise stream.error(8 * byte, "this is not LLVM bitcode")
    while byte < end:
        word = data[byte : byte + 4]
        # Apple's archiver pads members with up to seven newlines.
        if word in (_MAGIC, _PADDING) or (end - byte < 8 and not word.strip(b"\n\0")):
            byte += 4
            continue
        if end - byte < 8:
            raise _cut_off(stream)
        top = Cursor(stream, NONE, 8 * byte, 8 * end, _TOP_LEVEL_WIDTH)
        if word[0] & 3 != 1 or top.next() != BLOCK:
            raise top.damaged("a block should start here")
        blocks.append(top)
        byte = top.position >> 3
    return blocks


def _identify(block: Cursor) -> None:
    while (code := block.next()) != END:
        if code == _PRODUCER:
            block.stream.producer = repr(as_text(block.text()[:80]))
        elif code == _EPOCH and block.field(0) != 0:
            raise block.unknown(f"epoch {block.field(0)}")


def _string_table(block: Cursor) -> bytes:
    if block.next() != _STRING_TABLE:
        raise block.damaged("the string table is empty")
    start = block.tail_start >> 3
    return block.data[start : start + block.tail_length]


def _read_module(block: Cursor, strings: bytes) -> Module:
    module = BitcodeModule(block.stream.path, block, strings)
    module.read()
    return module


def _needs_strings(module: Cursor) -> bool:
    """Tell whether a module takes its symbols' names from a string table.

    A ThinLTO index has no symbols, and bitcode before LLVM 5 keeps their names elsewhere.
    """
    block = module.again()
    while (code := block.next()) != END:
        if code == ModuleCode.VERSION and block.field(0) < FORMAT_VERSION:
            return False
        if code == BLOCK and block.inner_id == BlockId.TYPES:
            return True
    return False


def _cut_off(stream: Stream) -> Exception:
    return stream.error(
        8 * len(stream.data), "damaged bitcode: it is cut off; build the file again"
    )
