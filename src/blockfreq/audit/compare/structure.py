"""What is cheap to learn of a function, and enough to clear most passes."""

from __future__ import annotations

from typing import final

from mypy_extensions import i64

from blockfreq.ir.body import Attachment, Body
from blockfreq.ir.instructions import Op


@final
class StructuralKey:
    """A function's graph and `!prof` attachments, and where its calls and stores are."""

    def __init__(self, body: Body, has_entry_count: bool) -> None:
        cfg = body.cfg
        self.shape: list[object] = [has_entry_count, list(cfg.first_edge), list(cfg.target)]
        self.effects = [0] * cfg.block_count  # by block: its calls and stores
        self.loads = [0] * cfg.block_count  # by block
        self.callees: dict[str, int] = {}  # by name, or "" if indirect: how many calls there are
        self.call_profiles: list[object] = []
        self.weights: set[object] = set()  # the `!prof` of each branch that has weights
        self.call_order: list[str] = []
        self.call_blocks: list[int] = []  # in the same order
        self.opcodes = list(body.opcode)
        for block in range(cfg.block_count):
            for instruction in range(body.first_instruction[block], body.terminator(block) + 1):
                self._add(body, block, instruction)

    def covers(self, later: StructuralKey) -> bool:
        """Tell whether a later version has the same graph and weights, and no more work.

        Unrolling can leave both graph and weights as they were, but it adds work to a block.
        """
        if self.shape != later.shape or self.call_profiles != later.call_profiles:
            return False
        for block in range(len(self.effects)):
            if later.effects[block] > self.effects[block]:
                return False
            if later.loads[block] >= 2 * self.loads[block] > 0:
                return False
        return True

    def _add(self, body: Body, block: i64, instruction: i64) -> None:
        opcode = i64(body.opcode[instruction])
        if opcode == Op.STORE:
            self.effects[block] += 1
        elif opcode == Op.LOAD:
            self.loads[block] += 1
        elif opcode == Op.CALL:
            self.effects[block] += 1
            self._add_call(body, block, instruction)
            if (profile := body.metadata(instruction, Attachment.PROF)) is not None:
                self.call_profiles.append(profile)
        elif opcode == Op.SELECT:
            self._add_branch(body, instruction)
            # It has no edges, so only its arms show that it was turned round.
            for arm in body.decode(instruction).operands[1:]:
                self.shape.append((arm.kind, arm.number))
        elif Op.BR <= opcode <= Op.INVOKE and body.cfg.out_degree(block) > 1:
            self._add_branch(body, instruction)
            if opcode == Op.INVOKE:
                self._add_call(body, block, instruction)

    def _add_call(self, body: Body, block: i64, instruction: i64) -> None:
        name = body.callee_name(instruction)
        self.call_order.append(name)
        self.call_blocks.append(block)
        self.callees[name] = self.callees.get(name, 0) + 1

    def _add_branch(self, body: Body, instruction: i64) -> None:
        profile = body.metadata(instruction, Attachment.PROF)
        self.shape.append(profile)
        if profile and profile[0] == "branch_weights":
            self.weights.add(profile)
