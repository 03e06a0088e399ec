"""A function of machine code: its blocks in layout order, and what the back end believes."""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from blockfreq.graph.cfg import Cfg
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.debug import Location
from blockfreq.ir.machine.listing import Listing
from blockfreq.numeric.probability import DENOMINATOR, ratio

UNKNOWN_PROB: Final = 0xFFFF_FFFF


@final
class Blocks:
    """A function's blocks, as a reader gathers them. Each is given its edges before the next."""

    def __init__(self) -> None:
        self.numbers = vec[i64]()  # by block: what its file calls it
        self.names: list[bytes] = []  # by block: that of its IR block, if it has one with a name
        self.ir_blocks: list[bytes | None] = []  # by block: that name, or else that block's number
        self.first_instruction = vec[i64]()
        self.first_edge = vec[i64]()
        self.target = vec[i64]()  # by edge
        self.prob = vec[i64]()  # by edge
        self.even: set[int] = set()  # the blocks for whose edges no probabilities were given

    def add_block(self, number: i64, instruction: i64, name: bytes, ir_block: bytes | None) -> None:
        self.numbers = append(self.numbers, number)
        self.names.append(name)
        self.ir_blocks.append(ir_block)
        self.first_instruction = append(self.first_instruction, instruction)
        self.first_edge = append(self.first_edge, len(self.target))

    def add_edge(self, target: i64, prob: i64) -> None:
        self.target = append(self.target, target)
        self.prob = append(self.prob, prob)

    def normalize(self) -> None:
        """Make the last block's probabilities add up to one, but for rounding.

        This matches `BranchProbability::normalizeProbabilities` in LLVM 22's BranchProbability.h.
        """
        prob = self.prob
        first = self.first_edge[len(self.first_edge) - 1]
        end: i64 = len(prob)
        total: i64 = 0
        unknown: i64 = 0
        for edge in range(first, end):
            if prob[edge] == UNKNOWN_PROB:
                unknown += 1
            else:
                total += prob[edge]
        if total == 0:
            self.even.add(len(self.numbers) - 1)
        for edge in range(first, end):
            if prob[edge] == UNKNOWN_PROB:
                prob[edge] = max(0, DENOMINATOR - total) // unknown
            elif total == 0 and not unknown:
                prob[edge] = ratio(1, end - first)
            elif total > DENOMINATOR or (total < DENOMINATOR and not unknown):
                prob[edge] = (int(prob[edge]) * DENOMINATOR + int(total) // 2) // int(total)

    def resolve_targets(self) -> i64:
        """Turn each target from a number into a block. Return the first edge with none, or -1."""
        block_of = {self.numbers[block]: block for block in range(len(self.numbers))}
        for edge in range(len(self.target)):
            block = block_of.get(self.target[edge])
            if block is None:
                return edge
            self.target[edge] = block
        return -1


@final
class MachineGraph(BlockGraph):
    """A block may be empty. Debug values, labels and unwind directives are not instructions."""

    def __init__(self, blocks: Blocks, instruction_count: i64, listing: Listing) -> None:
        super().__init__(
            Cfg(append(blocks.first_edge, len(blocks.target)), blocks.target),
            blocks.names,
            blocks.numbers,
            append(blocks.first_instruction, instruction_count),
        )
        self.is_machine_code = True
        self.ir_blocks = blocks.ir_blocks
        self.prob = blocks.prob
        self.even = blocks.even
        self.header_weights: dict[int, int] = {}  # by block, of irreducible loops
        self.extents: list[range] = []  # by block, from a map: its addresses
        self.integers: list[int] = []  # by block, from a map: the frequency that LLVM wrote there
        self._listing = listing

    def label(self, block: i64) -> str:
        """Return `bb.3.for.body`, as MIR heads a block, or `BB3`, as llvm-objdump does."""
        if self.extents:
            return f"BB{self.block_slots[block]}"
        name = self.block_names[block].decode("utf-8", "surrogateescape")
        return f"bb.{self.block_slots[block]}.{name}" if name else f"bb.{self.block_slots[block]}"

    def extent(self, block: i64) -> range | None:
        return self.extents[block] if self.extents else None

    def read_header_weights(self) -> dict[int, int]:
        return self.header_weights

    def recorded_integers(self) -> list[int]:
        return self.integers

    def text(self, instruction: i64) -> str | None:
        return self._listing.text(instruction)

    def location(self, instruction: i64) -> Location | None:
        return self._listing.location(instruction)

    def line(self, instruction: i64) -> int | None:
        return self._listing.line(instruction)

    def address(self, instruction: i64) -> int | None:
        return self._listing.address(instruction)

    def callee(self, instruction: i64) -> str | None:
        return self._listing.callee(instruction)
