"""Where clang has put each counter: its calls of `llvm.instrprof.increment`, before any pass.

The places are chosen by `MapRegionCounters` in clang's CodeGenPGO.cpp, from the syntax tree.
"""

from __future__ import annotations

import re
from typing import Final, NamedTuple

from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Op
from blockfreq.profile.cursor import MAX_U64

INCREMENT: Final = "llvm.instrprof.increment"

_STEP: Final = f"{INCREMENT}.step"  # adds a condition, in front of the `select` that tests it
_INSTRUMENTATION: Final = re.compile(
    rb'^(?:  call void @llvm\.instrprof\.|declare void @llvm\.instrprof\.|@"?__profn_).*\n',
    re.MULTILINE,
)


class Increments(NamedTuple):
    """The counters of one function."""

    hash: int  # of its syntax tree
    size: int  # how many its record has; dead code has counters, but no increments
    by_block: dict[int, list[int]]  # in the order in which the block passes them
    by_select: dict[int, int]  # the counter of the true side, by the place among all `select`s


def read_increments(body: Body) -> Increments | None:
    """Return a function's counters, or None if clang gave it none."""
    found: Increments | None = None
    selects = 0
    for block in range(body.cfg.block_count):
        for instruction in body.instructions(block):
            opcode = body.opcode[instruction]
            selects += opcode == Op.SELECT
            name = body.callee_name(instruction) if opcode == Op.CALL else ""
            if name not in (INCREMENT, _STEP):
                continue
            numbers = [operand.number for operand in body.decode(instruction).operands[1:4]]
            if len(numbers) < 3 or not 0 <= numbers[2] < numbers[1]:
                return None
            found = found or Increments(numbers[0] & MAX_U64, numbers[1], {}, {})
            if numbers[1] != found.size:  # another function's, so passes have inlined it
                return None
            if name == _STEP:
                found.by_select[selects] = numbers[2]
            else:
                found.by_block.setdefault(block, []).append(numbers[2])
    return found


def without_increments(text: bytes) -> bytes:
    """Return clang's textual IR with the same blocks, and nothing of the instrumentation."""
    return _INSTRUMENTATION.sub(b"", text)
