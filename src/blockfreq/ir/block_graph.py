"""A function's graph, with all that solvers and most reports need, and no LLVM instructions."""

from __future__ import annotations

from collections.abc import Hashable

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.graph.cfg import Cfg
from blockfreq.ir.debug import Location


def as_text(raw: bytes) -> str:
    """Return a name from a file. Bytes that are not UTF-8 become surrogates."""
    try:
        return raw.decode()  # compiled, this is several times as fast as with `errors`
    except UnicodeDecodeError:
        return raw.decode("utf-8", "surrogateescape")


class BlockGraph:
    """A control-flow graph whose blocks have labels, and perhaps instructions of some kind."""

    def __init__(
        self, cfg: Cfg, block_names: list[bytes], block_slots: vec[i64], first_instruction: vec[i64]
    ) -> None:
        self.cfg = cfg
        self.block_names = block_names  # by block, unescaped; empty if it has no name
        self.block_slots = block_slots  # by block: the number LLVM gives it if it has no name
        self.first_instruction = first_instruction  # by block, and one more for the end
        self.is_machine_code = False
        self.has_locations = True  # a reader that knows of none spares the search for them

    def label(self, block: i64) -> str:
        """Return the block's name, or its number if it has none."""
        name = self.block_names[block]
        return as_text(name) if len(name) else str(self.block_slots[block])

    def key(self, block: i64) -> Hashable:
        """Return what users call the block: its label, or their own value in their own graph."""
        return self.label(block)

    def size(self, block: i64) -> i64:
        """Return how many instructions the block has."""
        return self.first_instruction[block + 1] - self.first_instruction[block]

    def extent(self, block: i64) -> range | None:
        """Return the addresses of a block in a program."""
        return None

    def instructions(self, block: i64) -> range:
        return range(self.first_instruction[block], self.first_instruction[block + 1])

    def block_of(self, instruction: i64) -> i64:
        low: i64 = 0
        high = self.cfg.block_count
        while high - low > 1:
            middle = (low + high) >> 1
            if self.first_instruction[middle] <= instruction:
                low = middle
            else:
                high = middle
        return low

    def is_phi(self, instruction: i64) -> bool:
        return False

    def ends_with_jump(self, block: i64) -> bool:
        """Tell whether the block's last instruction does nothing but go to its one successor."""
        return False

    def callee(self, instruction: i64) -> str | None:
        """Return the symbol that is called, "" for a call by pointer, or None for no call."""
        return None

    def read_header_weights(self) -> dict[int, int]:
        """Return the `irr_loop` weight of each block that has one."""
        return {}

    def recorded_integers(self) -> list[int]:
        """Return by block the integer frequencies that LLVM wrote beside the graph, if it did."""
        return []

    def location(self, instruction: i64) -> Location | None:
        return None

    def block_location(self, block: i64) -> Location | None:
        """Return the first location in a block that names a line.

        Phis are passed over, since theirs is where a variable was declared.
        """
        for instruction in range(self.first_instruction[block], self.first_instruction[block + 1]):
            location = None if self.is_phi(instruction) else self.location(instruction)
            if location is not None and location.line:
                return location
        return None

    def branch_location(self, block: i64) -> Location | None:
        """Return the location of a block's terminator, or else the last in it to name a line."""
        instruction = self.first_instruction[block + 1]
        while instruction > self.first_instruction[block]:
            instruction -= 1
            location = self.location(instruction)
            if location is not None and location.line:
                return location
        return None

    def block_locations(self) -> list[Location | None]:
        """Return every `block_location`, or an empty list where the reader knows of none."""
        count: i64 = self.cfg.block_count if self.has_locations else i64(0)
        return [self.block_location(block) for block in range(count)]

    def branch_locations(self) -> list[Location | None]:
        """Return the same of every `branch_location`."""
        count: i64 = self.cfg.block_count if self.has_locations else i64(0)
        return [self.branch_location(block) for block in range(count)]

    def text(self, instruction: i64) -> str | None:
        """Return the instruction as a text file or a disassembler spells it."""
        return None

    def line(self, instruction: i64) -> int | None:
        """Return the instruction's line in its file, where the file is text."""
        return None
