"""A function's instructions as text: the file's own, or for bitcode a description in that style."""

from __future__ import annotations

from blockfreq.ir.body import Body
from blockfreq.ir.instructions import OPCODE_NAMES, Instruction, Kind, Op, Type, Value

DESCRIPTION_NOTE = (
    "Described from bitcode: values are numbered by position, and some types and flags are left "
    "out. For the exact text, view what llvm-dis makes of it."
)

_FLOATS = {16: "half", 32: "float", 64: "double", 80: "x86_fp80", 128: "fp128"}
_MAX_CASES = 4  # that are named for one way out of a switch


def spell_instructions(body: Body, instructions: list[int]) -> dict[int, str]:
    """Return the text of each instruction. That of a `switch` has several lines."""
    if not is_described(body):
        return {number: body.text(number) or "" for number in instructions}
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


def is_described(body: Body) -> bool:
    return body.text(0) is None


def edge_conditions(body: Body, block: int) -> list[str]:
    """Return when each edge of a block is taken, such as "true" or a switch's "7"."""
    terminator = body.terminator(block)
    opcode, degree = body.opcode[terminator], body.cfg.out_degree(block)
    if opcode == Op.BR and degree == 2:
        return ["true", "false"]
    if opcode == Op.INVOKE:
        return ["returns", "unwinds"]
    if opcode == Op.SWITCH:
        return ["default", *(_name(case) for case in body.decode(terminator).operands[1:])]
    return [""] * degree


def join_conditions(conditions: list[str]) -> str:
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
