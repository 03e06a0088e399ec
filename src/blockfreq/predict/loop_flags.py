"""The rule for a branch in a loop that, once taken, sets what turns it the other way next time.

    while (...) { if (first) { first = false; ... } }

LLVM 22 calls this `computeUnlikelySuccessors`, and halves the weight of such a successor.
"""

from __future__ import annotations

from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Instruction, Kind, Op, Value


def flag_setting_slots(body: Body, block: i64, compare: Instruction) -> i64:
    """Return a bit for each slot of a `br` in a natural loop that sets such a flag."""
    loops = body.cfg.loops()
    loop = loops.innermost[block]
    tested = compare.operands[0]
    if not compare.operands[1].is_constant():
        return 0
    steps: list[Instruction] = []  # the binary operators between a phi and the compare
    while tested.kind == Kind.INSTRUCTION and len(steps) < len(body.opcode):
        opcode = body.opcode[tested.index]
        is_step = Op.FIRST_BINARY <= opcode <= Op.LAST_BINARY
        if not (is_step or opcode == Op.PHI):
            break
        if not loops.contains(loop, body.block_of(tested.index)):
            break
        if opcode == Op.PHI:
            return _follow_phis(body, block, tested.index, steps, compare)
        step = body.decode(tested.index)
        if not step.operands[1].is_constant():
            break
        steps.append(step)
        tested = step.operands[0]
    return 0


def may_set_flag(body: Body, block: i64) -> bool:
    """A quick test, from the graph alone: does a successor in the loop lead to a phi?"""
    cfg = body.cfg
    loop = cfg.loops().innermost[block]
    if loop == NONE:
        return False
    for slot in range(cfg.first_edge[block], cfg.first_edge[block + 1]):
        successor = cfg.target[slot]
        if cfg.loops().contains(loop, successor):
            for edge in range(cfg.first_edge[successor], cfg.first_edge[successor + 1]):
                if body.opcode[body.first_instruction[cfg.target[edge]]] == Op.PHI:
                    return True
    return False


def _follow_phis(
    body: Body, block: i64, phi: i64, steps: list[Instruction], compare: Instruction
) -> i64:
    cfg = body.cfg
    loops = cfg.loops()
    if_true = cfg.target[cfg.first_edge[block]]
    if_false = cfg.target[cfg.first_edge[block] + 1]
    slots: i64 = 0
    waiting: list[int] = [phi]
    seen: set[int] = {phi}
    while waiting:
        merge = body.decode(waiting.pop())
        for value, source in zip(merge.operands, merge.incoming or [], strict=True):
            if not loops.contains(loops.innermost[block], source):
                continue
            if value.kind == Kind.INSTRUCTION:
                if body.opcode[value.index] == Op.PHI and value.index not in seen:
                    seen.add(value.index)
                    waiting.append(value.index)
            elif value.is_constant() and source in (if_true, if_false):
                outcome = _outcome(body, value, steps, compare)
                if outcome is not None and source == (if_false if outcome else if_true):
                    slots |= (1 if source == if_true else 0) | (2 if source == if_false else 0)
    return slots


def _outcome(
    body: Body, value: Value, steps: list[Instruction], compare: Instruction
) -> bool | None:
    from blockfreq.predict.folding import fold_binary, fold_compare  # seldom needed

    for step in reversed(steps):
        folded = fold_binary(step.opcode, value, step.operands[1])
        if folded is None:
            return None
        value = folded
    return fold_compare(body, compare.opcode, compare.predicate, value, compare.operands[1])
