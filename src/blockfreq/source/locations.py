"""From the place of an instruction to the source line that its author would want to be shown."""

from __future__ import annotations

import re

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.debug import Location, inline_frames, start_of
from blockfreq.ir.module import Function
from blockfreq.source.ownership import is_library

# A wrapper that branches itself, as in `if (b) [[likely]] return true;`, shows only in its name.
_WRAPPER_NAME = re.compile(r"\w*(likely|predict_(true|false))|rarely|seldom", re.IGNORECASE)
_MAX_DOMINATORS = 32  # that are asked for a line, so that a long chain is not quadratic


def nearest_location(function: Function, graph: BlockGraph, instruction: int) -> Location | None:
    """Return an instruction's location, or else that of the code above it or of the function.

    Passes make blocks, and merge instructions, that have no line of their own.
    """
    location = graph.location(instruction)
    if location is not None and location.line:
        return location
    subprogram = function.read_subprogram()
    block = graph.block_of(instruction)
    for _ in range(1 if subprogram is None else _MAX_DOMINATORS):
        if (location := graph.branch_location(block)) is not None:
            return location
        if (block := graph.cfg.dominators().parent[block]) == NONE:
            break
    return start_of(subprogram) if subprogram is not None and subprogram.line else None


def is_wrapper_name(name: str) -> bool:
    """Tell whether a function or macro is named like one that only spells a hint."""
    return bool(_WRAPPER_NAME.fullmatch(name))


def own_location(location: Location | None) -> Location | None:
    """Follow inlining out of libraries and hint wrappers, as far as it leads."""
    frame = None
    for frame in inline_frames(location):
        name = "" if frame.subprogram is None else frame.subprogram.name
        if frame.line and not is_library(frame) and not is_wrapper_name(name):
            break
    return frame
