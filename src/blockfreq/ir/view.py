"""A body seen as a pass would leave it, without copying or changing it."""

from __future__ import annotations

from mypy_extensions import i64

from blockfreq.ir.body import Body, Metadata
from blockfreq.ir.debug import Location
from blockfreq.ir.instructions import Instruction


class BodyView(Body):
    """A body that forwards every query to `base`. Subclasses override what their pass changes."""

    def __init__(self, base: Body) -> None:
        super().__init__(
            base.cfg,
            base.block_names,
            base.block_slots,
            base.first_instruction,
            base.opcode,
            base.traits,
        )
        self.base = base
        self.has_locations = base.has_locations

    def label(self, block: i64) -> str:
        return self.base.label(block)

    def decode(self, instruction: i64) -> Instruction:
        return self.base.decode(instruction)

    def condition(self, branch: i64) -> i64:
        return self.base.condition(branch)

    def callee_name(self, call: i64) -> str:
        return self.base.callee_name(call)

    def is_direct(self, call: i64) -> bool:
        return self.base.is_direct(call)

    def address_doubts(self, name: str) -> int:
        return self.base.address_doubts(name)

    def metadata(self, instruction: i64, kind: i64) -> Metadata | None:
        return self.base.metadata(instruction, kind)

    def location(self, instruction: i64) -> Location | None:
        return self.base.location(instruction)

    def text(self, instruction: i64) -> str | None:
        return self.base.text(instruction)

    def line(self, instruction: i64) -> int | None:
        return self.base.line(instruction)
