"""Everything that a reader tells of a module, as plain data that two readers must agree on."""

from blockfreq.ir.body import Attachment
from blockfreq.ir.instructions import OPCODE_NAMES, Kind, Op

CALLS = (Op.CALL, Op.INVOKE, Op.CALLBR)


def value_facts(value):
    text = "" if value.kind in (Kind.CONSTANT, Kind.OTHER) else value.text  # a reader's own words
    return value.kind, value.type, value.bits, value.index, value.number, repr(value.real), text


def instruction_facts(body, instruction):
    opcode = body.opcode[instruction]
    decoded = body.decode(instruction)
    facts = {
        "opcode": (OPCODE_NAMES[opcode], OPCODE_NAMES[decoded.opcode]),
        "operands": [value_facts(value) for value in decoded.operands],
        "predicate": decoded.predicate,
        "incoming": decoded.incoming,
        "prof": body.metadata(instruction, Attachment.PROF),
        "irr_loop": body.metadata(instruction, Attachment.IRR_LOOP),
        "location": body.location(instruction),
    }
    if opcode in CALLS:
        facts["callee"] = value_facts(decoded.callee), body.callee_name(instruction)
        facts["traits"] = body.traits[instruction], body.is_direct(instruction)
    if opcode == Op.BR and decoded.operands:
        facts["condition"] = body.condition(instruction)
    return facts


def function_facts(function):
    """Yield facts one at a time, each with where it belongs, so that a difference is short."""
    name = function.name
    yield name, function.is_unnamed, function.linkage, function.is_declaration
    if not name.startswith("llvm."):  # LLVM gives intrinsics their attributes itself
        yield name, {key: value for key, value in function.attributes.items() if key != "memory"}
    if function.is_declaration:
        return
    yield name, function.read_metadata("prof"), function.read_subprogram()
    body = function.read_body()
    for block in range(body.cfg.block_count):
        yield name, body.label(block), body.block_names[block], list(body.cfg.successors.of(block))
        yield name, body.label(block), list(body.cfg.predecessors().of(block))
        for instruction in body.instructions(block):
            yield name, body.label(block), instruction, instruction_facts(body, instruction)


def module_facts(module, declarations=True):
    yield module.source_filename, module.triple, module.aliases
    yield module.read_named_metadata("llvm.module.flags")
    for function in module.symbols.values() if declarations else module.functions:
        yield from function_facts(function)
