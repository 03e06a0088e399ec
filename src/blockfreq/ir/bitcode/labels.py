"""What follows a function's instructions and concerns its blocks: names and predecessor order.

It matches `parseValueSymbolTable` and `parseUseLists` in LLVM 22's
Bitcode/Reader/BitcodeReader.cpp, and `SlotTracker::processFunction` in IR/AsmWriter.cpp.
"""

from __future__ import annotations

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64, u8

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.bitcode.bitstream import END
from blockfreq.ir.bitcode.codes import ConstantCode
from blockfreq.ir.bitcode.operands import operand_ids
from blockfreq.ir.bitcode.scan import Scan

_VALUE_NAME: Final = 1
_BLOCK_NAME: Final = 2
_BLOCK_USES: Final = 2


def read_labels(scan: Scan) -> tuple[list[bytes], vec[i64]]:
    """Return each block's name, and the number that LLVM gives it if it has none."""
    names = [b""] * scan.block_count
    block = scan.names
    while block is not None:
        block.skip_names(_VALUE_NAME)
        code = block.skim()
        if code == END:
            break
        if code == _BLOCK_NAME:
            names[block.index(0, scan.block_count)] = block.text(1)
    for name in names:
        if len(name) == 0:
            return names, _slots(scan, names, _named_values(scan))
    return names, vec[i64]([NONE] * scan.block_count)


def _named_values(scan: Scan) -> vec[u8]:
    """Return, by local value, whether it has a name."""
    is_named = vec[u8]([0] * len(scan.local_type))
    if scan.names is not None:
        block = scan.names.again()
        while (code := block.skim()) != END:
            if code == _VALUE_NAME:
                local = block.index(0, scan.next_value) - scan.first_local
                if local >= 0:
                    is_named[local] = 1
    return is_named


def _slots(scan: Scan, names: list[bytes], is_named: vec[u8]) -> vec[i64]:
    """Return the number that LLVM prints for each unnamed block, and NONE for the others.

    Unnamed arguments, blocks and results share one count.
    """
    slots = vec[i64]([NONE] * scan.block_count)
    slot: i64 = 0
    for argument in range(scan.argument_count):
        slot += 1 - i64(is_named[argument])
    local = scan.base[0] - scan.first_local
    for block in range(scan.block_count):
        if len(names[block]) == 0:
            start = scan.base[scan.first_instruction[block]] - scan.first_local
            while local < start:
                slot += 1 - i64(is_named[local])
                local += 1
            slots[block] = slot
            slot += 1
    return slots


def read_use_orders(scan: Scan, function: i64) -> dict[int, list[int]] | None:
    """Return the `use_orders` of a `Cfg`. LLVM ignores an order of the wrong length."""
    block = scan.use_lists
    if block is None:
        return None
    found: dict[int, list[int]] = {}
    while (code := block.next()) != END:
        if code == _BLOCK_USES and block.count > 1:
            last = block.count - 1
            found[block.index(last, scan.block_count)] = list(block.fields[:last])
    if not found:
        return None
    edges_into = vec[i64]([0] * scan.block_count)
    for target in scan.target:
        edges_into[target] += 1
    addressed = {block for block, keys in found.items() if len(keys) == edges_into[block] + 1}
    if addressed:
        newer_edges = _edges_after_addresses(scan, function)
        for target in addressed:
            del found[target][newer_edges.get(target, edges_into[target])]
    return {block: keys for block, keys in found.items() if len(keys) == edges_into[block]}


def _edges_after_addresses(scan: Scan, function: i64) -> dict[int, int]:
    """Return, for each block whose address is taken, how many edges into it are made later.

    A `blockaddress` is a use of its block too, made when an instruction first needs it. The later
    edges come before it in the block's list of uses.
    """
    constants = scan.constants
    newer_edges: dict[int, int] = {}
    for block in range(scan.block_count):
        for instruction in range(scan.first_instruction[block], scan.first_instruction[block + 1]):
            for value in operand_ids(scan, instruction):
                value = constants.folded(value)
                if value >= constants.first and constants.holds(value):
                    record, code = constants.record(value)
                    if code == ConstantCode.BLOCK_ADDRESS and record.field(1) == function:
                        newer_edges.setdefault(record.field(2), 0)
        for edge in range(scan.first_edge[block], scan.first_edge[block + 1]):
            if scan.target[edge] in newer_edges:
                newer_edges[scan.target[edge]] += 1
    return newer_edges
