"""How often each source line runs, and how many instructions it executes.

A line runs as often as the hottest block that has code from it, summed over the calls that it was
inlined through. Inlined code counts at its own line, and again at each call around it. A call
that left no instruction of its own runs as often as the first block of what was inlined there. The
first line of a function runs at least once for each call, though rustc puts only clean-ups on it.

Two instructions have misleading lines. A phi has that of its variable's declaration, so it is left
out. The jump that ends an arm has that of its brace, as in `} else if (x) {`, so it gives a line
its runs only if nothing else does.

Time is linear in the instructions and the inlined calls, however deep these are.

Known flaw: unrolling and vectorising copy a line without saying so, and then its runs are those of
one copy. Its instructions stay right.
"""

from __future__ import annotations

from typing import TypeAlias, final

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.debug import Location

# The identity of the call that a line was inlined through, its file, and its number. Readers make
# each such call once, and identity is cheaper than comparing a chain of them.
_Key: TypeAlias = tuple[int, str, int]
_SourceLine: TypeAlias = tuple[str, str, int]  # a directory, a file and a number


@final
class Line:
    """One source line's part in one function of the IR."""

    def __init__(self, location: Location) -> None:
        self.location = location  # of one of its instructions
        self.runs = 0.0
        self.has_only_jumps = True
        self.own_instructions = 0.0
        self.instructions = 0.0  # with those of the calls that were inlined at it


def weigh_lines(graph: BlockGraph, runs: vec[float]) -> list[Line]:
    """Return the lines that have live code, given how often each block runs."""
    calls: dict[int, _Call] = {}
    outermost = _Call(None, runs[0])
    lines: dict[_SourceLine, Line] = {}
    for copy in _weigh_copies(graph, runs, calls):
        location = copy.location
        call = outermost if location.inlined_at is None else calls[id(location.inlined_at)]
        call.instructions += copy.own_instructions
        if location.line:
            key = _source_line(location)
            if key not in lines:
                lines[key] = Line(location)
            line = lines[key]
            line.runs += max(copy.runs, call.runs) if _is_first_line(location) else copy.runs
            line.own_instructions += copy.own_instructions
            call.copies.append((line, copy.own_instructions))
    for call in calls.values():
        assert call.location is not None
        site = call.location.inlined_at
        call.line = lines.get(_source_line(call.location))
        (outermost if site is None else calls[id(site)]).callees.append(call)
    _add_instructions(outermost)
    return list(lines.values())


@final
class _Call:
    """An inlined call, or with no location the function itself."""

    def __init__(self, location: Location | None, runs: float) -> None:
        self.location = location
        self.runs = runs
        self.line: Line | None = None
        self.instructions = 0.0  # its own at first, and then with its callees'
        self.copies: list[tuple[Line, float]] = []  # its lines, and their instructions
        self.callees: list[_Call] = []


def _add_instructions(outermost: _Call) -> None:
    """Count each instruction once at every line of its chain, also under a recursive call."""
    open_calls: dict[Line | None, int] = {}  # by line: how many calls around this one are there
    path = [outermost]
    while path:
        call = path[-1]
        if call.callees:
            callee = call.callees.pop()
            open_calls[callee.line] = open_calls.get(callee.line, 0) + 1
            path.append(callee)
            continue
        for line, instructions in call.copies:
            if not open_calls.get(line):
                line.instructions += instructions
        path.pop()
        if path:
            path[-1].instructions += call.instructions
            open_calls[call.line] -= 1
            if call.line is not None and not open_calls[call.line]:
                call.line.instructions += call.instructions


def _source_line(location: Location) -> _SourceLine:
    return location.directory, location.file, location.line


def _is_first_line(location: Location) -> bool:
    source = location.subprogram
    return source is not None and source.line == location.line and source.file == location.file


def _weigh_copies(graph: BlockGraph, runs: vec[float], calls: dict[int, _Call]) -> list[Line]:
    """Return a `Line` for each line and chain of inlined calls, and add these to `calls`, by id."""
    copies: dict[_Key, Line] = {}
    for block in graph.cfg.order().blocks:
        amount = runs[block]
        instruction: i64 = graph.first_instruction[block]
        end: i64 = graph.first_instruction[block + 1]
        while instruction < end:
            location = None if graph.is_phi(instruction) else graph.location(instruction)
            instruction += 1
            if location is None:
                continue
            is_jump = instruction == end and graph.ends_with_jump(block)
            _copy_at(copies, location, amount, is_jump).own_instructions += amount
            call = location.inlined_at
            while call is not None and id(call) not in calls:
                calls[id(call)] = _Call(call, amount)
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
