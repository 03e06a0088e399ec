"""From blocks to source lines.

A line runs as often as the hottest block that has code from it, summed over the calls that it was
inlined through. Inlined code counts at its own line, and again at each call on the way out. A call
that left no instruction of its own runs as often as the first block of what was inlined there.

Two instructions have misleading lines. A phi has that of its variable's declaration, so it is left
out. The jump that ends an arm has that of its brace, as in `} else if (x) {`, so it gives a line
its runs only if nothing else does.

Known flaw: unrolling and vectorising copy a line without saying so, and then its runs are those of
one copy. Its instructions stay right.
"""

from __future__ import annotations

from typing import TypeAlias, final

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.ir.body import Body
from blockfreq.ir.debug import Location, inline_frames
from blockfreq.ir.instructions import Op

# The identity of the call that a line was inlined through, its file, and its number. Readers make
# each such call once, and identity is cheaper than comparing a chain of them.
_Key: TypeAlias = tuple[int, str, int]


@final
class Line:
    """One source line's part in one function of the IR."""

    def __init__(self, location: Location) -> None:
        self.location = location  # of one of its instructions
        self.runs = 0.0
        self.has_only_jumps = True
        self.own_instructions = 0.0
        self.instructions = 0.0  # with those of the calls that were inlined at it


def weigh_lines(body: Body, runs: vec[float]) -> list[Line]:
    """Return the lines that have live code, given how often each block runs."""
    copies = _weigh_copies(body, runs)
    lines: dict[tuple[str, str, int], Line] = {}
    for copy in copies:
        frames: dict[tuple[str, str, int], Location] = {}  # a recursive call still counts once
        for frame in inline_frames(copy.location):
            if frame.line:
                frames.setdefault((frame.directory, frame.file, frame.line), frame)
        for key, location in frames.items():
            if key not in lines:
                lines[key] = Line(location)
            line = lines[key]
            line.instructions += copy.own_instructions
            if location is copy.location:
                line.runs += copy.runs
                line.own_instructions += copy.own_instructions
    return list(lines.values())


def _weigh_copies(body: Body, runs: vec[float]) -> list[Line]:
    """Return a `Line` for each line and each chain of calls that it was inlined through."""
    copies: dict[_Key, Line] = {}
    entered: dict[int, Location] = {}
    for block in body.cfg.order().blocks:
        amount = runs[block]
        instruction: i64 = body.first_instruction[block]
        while instruction < body.first_instruction[block + 1]:
            location = body.location(instruction)
            opcode = body.opcode[instruction]
            instruction += 1
            if location is None or opcode == Op.PHI:
                continue
            is_jump = opcode == Op.BR and body.cfg.out_degree(block) == 1
            _copy_at(copies, location, amount, is_jump).own_instructions += amount
            call = location.inlined_at
            while call is not None and id(call) not in entered:
                entered[id(call)] = call
                _copy_at(copies, call, amount, False)
                call = call.inlined_at
    return list(copies.values())


def _copy_at(copies: dict[_Key, Line], location: Location, runs: float, is_jump: bool) -> Line:
    key = (id(location.inlined_at), location.file, location.line)
    copy = copies.get(key)
    if copy is None:
        copy = copies[key] = Line(location)
    if is_jump == copy.has_only_jumps:
        copy.runs = max(copy.runs, runs)
    elif not is_jump:
        copy.runs, copy.has_only_jumps = runs, False
    return copy
