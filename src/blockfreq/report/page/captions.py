"""The piece of source that stands for a block: its branch, or else its first call or statement."""

from __future__ import annotations

import re

from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.debug import Location

# What ends before a statement: another one, a brace, a label, `else`, or the head of an `if`.
_BOUNDARY = re.compile(r"(?:[;{}]|(?<!:):(?!:)|=>|\belse\b|\)(?=\s+[\w*(+-]\S))\s*")
_END = re.compile(r"(?<=;)|\s\{|\s//")
_LOOP_END = re.compile(r"(?<=\))\s+[a-zA-Z_]|\s\{|\s//")


def main_location(graph: BlockGraph, block: int) -> Location | None:
    """Return where a block's branch is, or else its first call, or else its start."""
    if graph.cfg.out_degree(block) > 1:
        return graph.branch_location(block)
    for instruction in graph.instructions(block):
        location = graph.location(instruction) if is_real_call(graph, instruction) else None
        if location is not None and location.line:
            return location
    return graph.block_location(block)


def is_real_call(graph: BlockGraph, instruction: int) -> bool:
    """Tell whether an instruction calls a function, and not an intrinsic."""
    callee = graph.callee(instruction)
    return callee is not None and not callee.startswith("llvm.")


def statement_at(text: str, column: int) -> slice:
    """Return the statement of a line that holds a column, so that its blocks read differently.

    Columns count bytes from 1, and 0 is no column. This is for captions, and parses nothing.
    """
    offset = len(text.encode()[: max(0, column - 1)].decode(errors="ignore"))
    start = len(text) - len(text.lstrip())
    for boundary in _BOUNDARY.finditer(text, start):
        if boundary.end() > offset:
            break
        start = boundary.end()
    is_loop = text.startswith(("for ", "for("), start)  # whose head has semicolons of its own
    end = (_LOOP_END if is_loop else _END).search(text, max(start, offset))
    return slice(start, len(text) if end is None else end.start())
