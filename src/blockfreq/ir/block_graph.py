"""A function's graph, with all that solvers and most reports need, and no LLVM instructions."""

from __future__ import annotations

from collections.abc import Hashable

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.graph.cfg import Cfg
from blockfreq.ir.debug import Location


class BlockGraph:
    """A control-flow graph whose blocks have labels, sizes and perhaps source locations."""

    def __init__(
        self, cfg: Cfg, block_names: list[bytes], block_slots: vec[i64], first_instruction: vec[i64]
    ) -> None:
        self.cfg = cfg
        self.block_names = block_names  # by block, unescaped; empty if it has no name
        self.block_slots = block_slots  # by block: the number LLVM gives it if it has no name
        self.first_instruction = first_instruction  # by block, and one more for the end

    def label(self, block: i64) -> str:
        """Return the block's name, or its number if it has none."""
        name = self.block_names[block]
        return name.decode("utf-8", "surrogateescape") if name else str(self.block_slots[block])

    def key(self, block: i64) -> Hashable:
        """Return what users call the block: its label, or their own value in their own graph."""
        return self.label(block)

    def size(self, block: i64) -> i64:
        """Return how many instructions the block has."""
        return self.first_instruction[block + 1] - self.first_instruction[block]

    def block_location(self, block: i64) -> Location | None:
        """Return where the block's code begins in the source."""
        return None

    def branch_location(self, block: i64) -> Location | None:
        """Return where the block's branch is in the source."""
        return None
