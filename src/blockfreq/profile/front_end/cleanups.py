"""Which exits of a scope take which edge of the `switch` that ends its cleanup code.

Before a `break`, a `return` or a scope's own end jumps to the destructors, clang stores a number in
one slot of the function. A `switch` on that slot then leads each to its own destination, or by
default to the cleanup of the next scope. See `EmitBranchThroughCleanup` in clang's CGCleanup.cpp.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container

from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Kind, Op


def switched_slot(body: Body, block: int) -> int | None:
    """Return the `alloca` whose content the block's `switch` tests, if it ends in one."""
    switch = body.terminator(block)
    if body.opcode[switch] != Op.SWITCH:
        return None
    tested = body.decode(switch).operands[0]
    if tested.kind != Kind.INSTRUCTION or body.opcode[tested.index] != Op.LOAD:
        return None
    address = body.decode(tested.index).operands[0]
    return address.index if address.kind == Kind.INSTRUCTION else None


def stores_by_edge(body: Body, slot: int, counted: Container[int]) -> dict[int, list[int]]:
    """Return by edge of each `switch` on the slot the blocks whose stores lead along it.

    `counted` are the blocks that have a counter, which cleanup code never has.
    """
    cfg = body.cfg
    numbers = _stored_numbers(body, slot)
    stores: dict[int, list[int]] = defaultdict(list)
    for start, number in numbers.items():
        block, seen = start, set[int]()
        while edges := cfg.out_edges(block):
            seen.add(block)
            if switched_slot(body, block) == slot:
                cases = [case.number for case in body.decode(body.terminator(block)).operands[1:]]
                edge = edges[cases.index(number) + 1 if number in cases else 0]
                stores[edge].append(start)
                if number in cases:
                    break
            else:  # any other branch in cleanup code joins again, or loops over an array
                edge = next((edge for edge in edges if cfg.target[edge] not in seen), edges[0])
            block = cfg.target[edge]
            if block in seen or block in numbers or block in counted:
                break
    return stores


def _stored_numbers(body: Body, slot: int) -> dict[int, int]:
    """Return by block the last constant that it stores in the slot."""
    numbers = {}
    for store in range(len(body.opcode)):
        if body.opcode[store] == Op.STORE:
            value, address = body.decode(store).operands
            is_slot = address.kind == Kind.INSTRUCTION and address.index == slot
            if is_slot and value.kind == Kind.INTEGER:
                numbers[body.block_of(store)] = value.number
    return numbers
