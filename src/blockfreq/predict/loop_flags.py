"""The rule for a successor in a loop that sets a flag, so that it is not taken the next time.

    while (...) { if (first) { first = false; ... } }

It matches `computeUnlikelySuccessors` in LLVM 22's Analysis/BranchProbabilityInfo.cpp, which halves
the weight of such a successor.

A state machine tests one phi at each of its branches, so a loop's phis are read only once. Where
each branch tests the next phi of one long chain, finding what feeds it is quadratic, as in LLVM.
"""

from __future__ import annotations

from typing import final

from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Instruction, Kind, Op, Value


def may_set_flag(body: Body, block: i64) -> bool:
    """Tell whether a successor in the block's loop leads to a phi, as the rule requires."""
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


@final
class LoopFlags:
    """The rule for one natural loop, with what it has read of the loop's phis."""

    def __init__(self, body: Body, loop: i64) -> None:
        self._body = body
        self._loop = loop
        self._steps: dict[int, Instruction] = {}
        self._inputs: dict[int, list[int]] = {}  # by phi: the phis that reach it from the loop
        self._constants: dict[int, list[tuple[int, Value]]] = {}  # by source block, with the phi
        self._latest_phi: i64 = NONE
        self._latest_reaching: set[int] = set()

    def unlikely_successors(self, block: i64, compare: Instruction) -> i64:
        """Return a bit for each successor of a `br` that sets such a flag."""
        steps: list[Instruction] = []
        phi = self._phi_behind(compare, steps)
        if phi == NONE:
            return 0
        self._read_phis(phi)
        cfg = self._body.cfg
        if_true = cfg.target[cfg.first_edge[block]]
        if_false = cfg.target[cfg.first_edge[block] + 1]
        slots: i64 = 0
        for source in (if_true, if_false):
            for merge, value in self._constants.get(source, []):
                outcome = _fold_condition(self._body, value, steps, compare)
                is_avoided = outcome is not None and source == (if_false if outcome else if_true)
                if is_avoided and merge in self._reaching_phis(phi):
                    slots |= (1 if source == if_true else 0) | (2 if source == if_false else 0)
        return slots

    def _phi_behind(self, compare: Instruction, steps: list[Instruction]) -> i64:
        """Return the phi that is tested, or NONE. The operators in between are added to `steps`."""
        body = self._body
        user = compare
        while user.operands[1].is_constant() and len(steps) < len(body.opcode):
            if user.operands[0].kind != Kind.INSTRUCTION:
                break
            tested = user.operands[0].index
            opcode = body.opcode[tested]
            if opcode != Op.PHI and not Op.FIRST_BINARY <= opcode <= Op.LAST_BINARY:
                break
            if not body.cfg.loops().contains(self._loop, body.block_of(tested)):
                break
            if opcode == Op.PHI:
                return tested
            if tested not in self._steps:
                self._steps[tested] = body.decode(tested)
            user = self._steps[tested]
            steps.append(user)
        return NONE

    def _read_phis(self, first: i64) -> None:
        body = self._body
        loops = body.cfg.loops()
        worklist: list[int] = [first]
        while worklist:
            phi = worklist.pop()
            if phi in self._inputs:
                continue
            inputs: list[int] = []
            merge = body.decode(phi)
            for value, source in zip(merge.operands, merge.incoming or [], strict=True):
                if not loops.contains(self._loop, source):
                    continue
                if value.is_constant():
                    self._constants.setdefault(source, []).append((phi, value))
                elif value.kind == Kind.INSTRUCTION and body.opcode[value.index] == Op.PHI:
                    inputs.append(value.index)
            self._inputs[phi] = inputs
            worklist += inputs

    def _reaching_phis(self, phi: i64) -> set[int]:
        """Return the phis whose values can reach this one, itself included."""
        if phi != self._latest_phi:
            self._latest_phi = phi
            self._latest_reaching = found = {int(phi)}
            worklist: list[int] = [phi]
            while worklist:
                for incoming in self._inputs[worklist.pop()]:
                    if incoming not in found:
                        found.add(incoming)
                        worklist.append(incoming)
        return self._latest_reaching


def _fold_condition(
    body: Body, value: Value, steps: list[Instruction], compare: Instruction
) -> bool | None:
    """Return the compare's result when the phi has this constant value, or None if unknown."""
    from blockfreq.predict.folding import fold_binary, fold_compare  # seldom needed

    for step in reversed(steps):
        folded = fold_binary(step.opcode, value, step.operands[1])
        if folded is None:
            return None
        value = folded
    return fold_compare(body, compare.opcode, compare.predicate, value, compare.operands[1])
