"""A body of LLVM IR: its graph, and the facts about instructions that analyses ask for.

This is not a full IR. Each reader subclasses `Body`, fills the flat arrays in one pass, and
decodes operands, metadata and locations only when asked.
"""

from __future__ import annotations

from typing import Final, TypeAlias

from librt.vecs import vec
from mypy_extensions import i64, u8

from blockfreq.graph.adjacency import NONE
from blockfreq.graph.cfg import Cfg
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.instructions import Instruction, Kind, Op, Value
from blockfreq.numeric.digits import U64_MAX

# A plain metadata tuple. Its items are str, int (see `metadata_integer`), float, a nested
# tuple, or None for anything else.
Metadata: TypeAlias = tuple[object, ...]


def metadata_integer(value: Value) -> int:
    """Return the value of an integer in metadata.

    LLVM widens a weight or a count with zeros, so only one of 64 bits or more keeps its sign.
    """
    return value.number if value.bits >= 64 else value.number % (1 << int(value.bits))


class Attachment:
    """The kinds of metadata on an instruction that we read, besides its location."""

    PROF: Final = 0
    IRR_LOOP: Final = 1


class Body(BlockGraph):
    """A function's blocks and its LLVM instructions.

    Instructions are numbered in file order. Debug records and `llvm.dbg.*` calls are not
    instructions, as in LLVM 22.
    """

    def __init__(
        self,
        cfg: Cfg,
        block_names: list[bytes],
        block_slots: vec[i64],
        first_instruction: vec[i64],
        opcode: vec[u8],
        traits: vec[u8],
    ) -> None:
        super().__init__(cfg, block_names, block_slots, first_instruction)
        self.opcode = opcode  # by instruction: an `Op`
        self.traits = traits  # by instruction: `Trait` bits, for call, invoke and callbr
        self.has_attachments = True  # a reader that knows of none spares the search for them

    def find_opcodes(self, *opcodes: int) -> list[int]:
        """Return the instructions that have one of these opcodes, in order."""
        is_wanted = vec[bool]([False] * 256)
        for opcode in opcodes:
            is_wanted[opcode] = True
        found: list[int] = []
        for instruction in range(i64(len(self.opcode))):
            if is_wanted[i64(self.opcode[instruction])]:
                found.append(instruction)
        return found

    def terminator(self, block: i64) -> i64:
        """Return the block's last instruction."""
        return self.first_instruction[block + 1] - 1

    def is_exception_pad(self, block: i64) -> bool:
        """Tell whether the block is one that only unwinding reaches."""
        first = self.first_instruction[block]
        while self.opcode[first] == Op.PHI:
            first += 1
        opcode = self.opcode[first]
        return opcode in (Op.LANDINGPAD, Op.CATCHPAD, Op.CLEANUPPAD, Op.CATCHSWITCH)

    def decode(self, instruction: i64) -> Instruction:
        raise NotImplementedError

    def condition(self, branch: i64) -> i64:
        """Return the instruction whose result a conditional `br` tests, or NONE."""
        tested = self.decode(branch).operands[0]
        return tested.index if tested.kind == Kind.INSTRUCTION else NONE

    def callee_name(self, call: i64) -> str:
        """Return the name of the global that is called, or "" if the callee is no global."""
        callee = self.decode(call).callee
        return callee.text if callee is not None and callee.kind == Kind.GLOBAL else ""

    def is_direct(self, call: i64) -> bool:
        """Tell whether the callee is a function of the very type that the call gives it."""
        raise NotImplementedError

    def address_doubts(self, name: str) -> int:
        """Return what `addresses.doubts_about` says of a global."""
        return 0

    def metadata(self, instruction: i64, kind: i64) -> Metadata | None:
        """Return the instruction's attachment of one `Attachment` kind."""
        return None

    def is_phi(self, instruction: i64) -> bool:
        return self.opcode[instruction] == Op.PHI

    def ends_with_jump(self, block: i64) -> bool:
        return self.opcode[self.terminator(block)] == Op.BR and self.cfg.out_degree(block) == 1

    def callee(self, instruction: i64) -> str | None:
        opcode = self.opcode[instruction]
        return self.callee_name(instruction) if opcode in (Op.CALL, Op.INVOKE) else None

    def read_header_weights(self) -> dict[int, int]:
        found: dict[int, int] = {}
        if not self.has_attachments:
            return found
        for block in range(self.cfg.block_count):
            node = self.metadata(self.terminator(block), Attachment.IRR_LOOP)
            if node is not None and len(node) > 1 and node[0] == "loop_header_weight":
                weight = node[1]
                if isinstance(weight, int):
                    found[block] = weight & U64_MAX
        return found
