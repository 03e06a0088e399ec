"""A function's instructions as text: the file's own, or for bitcode a description in that style."""

from __future__ import annotations

from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.body import Body
from blockfreq.ir.instructions import OPCODE_NAMES, Instruction, Kind, Op, Type, Value
from blockfreq.report.drawing.labels import clip
from blockfreq.support.limits import MAX_PAGE_INSTRUCTIONS

_BITCODE_NOTE = (
    "Described from bitcode: values are numbered by position, and some types and flags are left "
    "out. For the exact text, view what llvm-dis makes of it."
)
_FLOATS = {16: "half", 32: "float", 64: "double", 80: "x86_fp80", 128: "fp128"}
_MAX_CASES = 4  # that are named for one successor of a switch
_MAX_LINES = 1_000  # of one instruction
_LINE_LENGTH = 400


def choose_instructions(graph: BlockGraph, blocks: list[int]) -> dict[int, list[int]]:
    """Return by block those to list. Past the limit, long blocks keep only their start and end."""
    room = MAX_PAGE_INSTRUCTIONS
    chosen = {}
    for done, block in enumerate(sorted(blocks, key=graph.size)):
        numbers = graph.instructions(block)
        length = min(len(numbers), max(1, room // (len(blocks) - done)))
        chosen[block] = [*numbers[: length - 1], *numbers[-1:]]
        room -= length
    return {block: chosen[block] for block in blocks}


def spell_instructions(graph: BlockGraph, instructions: list[int]) -> dict[int, str]:
    """Return the text of each instruction, fit to be shown. A `switch` has several lines."""
    if isinstance(graph, Body) and listing_note(graph):
        texts = _describe_all(graph, instructions)
    else:
        texts = {number: graph.text(number) or "" for number in instructions}
    return {number: _tidy(text) for number, text in texts.items()}


def listing_note(graph: BlockGraph) -> str:
    """Return a sentence if the instructions are not shown as their file has them."""
    return _BITCODE_NOTE if isinstance(graph, Body) and graph.text(0) is None else ""


def _tidy(text: str) -> str:
    if len(text) <= _LINE_LENGTH and text.isprintable():
        return text
    lines = text.expandtabs(2).replace("\r", "").split("\n")
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES - 2 : -1] = ["    …"]
    return "\n".join(clip(line, _LINE_LENGTH) for line in lines)


def _describe_all(body: Body, instructions: list[int]) -> dict[int, str]:
    decoded = {number: body.decode(number) for number in instructions}
    # Bitcode does not say which instructions have a result without their types being worked out.
    used = {
        value.index
        for instruction in decoded.values()
        for value in (*instruction.operands, instruction.callee)
        if value is not None and value.kind == Kind.INSTRUCTION
    }
    return {
        number: (f"%i{number} = " if number in used else "") + _describe(body, number, instruction)
        for number, instruction in decoded.items()
    }


def edge_conditions(body: BlockGraph, block: int) -> list[str]:
    """Return when each edge of a block is taken, such as "true" or a switch's "7"."""
    degree = body.cfg.out_degree(block)
    if degree < 2 or not isinstance(body, Body):
        return [""] * degree
    terminator = body.terminator(block)
    opcode = body.opcode[terminator]
    if opcode == Op.BR:
        return ["true", "false"]
    if opcode == Op.INVOKE:
        return ["returns", "unwinds"]
    if opcode == Op.SWITCH:
        return ["default", *(_name(case) for case in body.decode(terminator).operands[1:])]
    return [""] * degree


def join_conditions(conditions: list[str]) -> str:
    """Return the conditions of one successor's edges as a phrase."""
    more = len(conditions) - _MAX_CASES
    named = ", ".join(filter(None, conditions[:_MAX_CASES]))
    return f"{named} and {more:,} more" if named and more > 0 else named


def _describe(body: Body, number: int, instruction: Instruction) -> str:
    opcode, operands = instruction.opcode, instruction.operands
    head = f"{OPCODE_NAMES[opcode]} {instruction.predicate}".rstrip()
    if opcode == Op.PHI:
        pairs = zip(operands, instruction.incoming or (), strict=True)
        return "phi " + ", ".join(f"[ {_name(v)}, %{body.label(block)} ]" for v, block in pairs)
    words = [_typed(value) for value in operands]
    if instruction.callee is not None:
        words = [f"{_name(instruction.callee)}({', '.join(words)})"]
    if opcode > Op.LAST_TERMINATOR:
        return f"{head} {', '.join(words)}".rstrip()
    cfg = body.cfg
    labels = [f"label %{body.label(cfg.target[e])}" for e in cfg.out_edges(body.block_of(number))]
    if opcode == Op.SWITCH:
        value, *cases = (f"{word}, {label}" for word, label in zip(words, labels, strict=True))
        return "\n    ".join([f"switch {value} [", *cases]) + "\n  ]"
    if opcode == Op.INVOKE:
        return f"invoke {words[0]} to {labels[0]} unwind {labels[1]}"
    return f"{head} {', '.join(words + labels)}".rstrip()


def _typed(value: Value) -> str:
    if value.type == Type.INTEGER:
        return f"i{value.bits} {_name(value)}"
    if value.type == Type.FLOAT:
        return f"{_FLOATS.get(value.bits, 'float')} {_name(value)}"
    return f"ptr {_name(value)}" if value.type == Type.POINTER else _name(value)


def _name(value: Value) -> str:
    match value.kind:
        case Kind.INSTRUCTION:
            return f"%i{value.index}"
        case Kind.ARGUMENT:
            return f"%arg{value.index}"
        case Kind.INTEGER if value.bits == 1:
            return "true" if value.number else "false"
        case Kind.INTEGER if value.bits <= 1024:  # Python refuses to print a much longer one
            return str(value.number)
        case Kind.FLOAT:
            return repr(value.real)
        case Kind.NULL:
            return "null"
        case Kind.UNDEFINED:
            return value.text
        case Kind.GLOBAL:
            return f"@{value.text}"
        case Kind.ASSEMBLY:
            return "asm"
    return "…"
