"""What a module's function bodies refer to."""

from __future__ import annotations

from typing import Final, final

from librt.threading import Lock
from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.bitcode.attributes import Attributes
from blockfreq.ir.bitcode.bitstream import END, Cursor
from blockfreq.ir.bitcode.codes import MetadataCode
from blockfreq.ir.bitcode.constants import Constants
from blockfreq.ir.bitcode.metadata import Nodes
from blockfreq.ir.bitcode.types import Types
from blockfreq.ir.block_graph import as_text

# Beside the `Trait` bits of a callee: LLVM 22 makes its calls debug records, not instructions.
DEBUG_INTRINSIC: Final = 128


@final
class Tables:
    def __init__(self) -> None:
        # Reading moves cursors that the whole module shares. So each method of `Module`, `Function`
        # and `Body` that reads holds this lock, and calls no other such method meanwhile.
        self.lock = Lock()
        self.types = Types()
        self.attributes = Attributes()
        self.names: list[str] = []  # by global, as are the next three
        self.function_type = vec[i64]()  # NONE unless it is a function
        self.callee_traits = vec[i64]()
        self.address_doubts = vec[i64]()
        self._doubts_by_name: dict[str, int] | None = None
        self.constants = Constants(self.types, self.names, None)
        self.nodes: Nodes | None = None
        self.kinds: dict[str, int] = {}  # the file's own ids for the kinds of attachment
        self.prof_kind: i64 = NONE
        self.irr_loop_kind: i64 = NONE

    def doubts_of(self, name: str) -> int:
        if self._doubts_by_name is None:
            self._doubts_by_name = dict(zip(self.names, list(self.address_doubts), strict=True))
        return self._doubts_by_name.get(name, 0)

    def read_kinds(self, block: Cursor) -> None:
        while (code := block.next()) != END:
            if code == MetadataCode.KIND:
                self.kinds[as_text(block.text(1))] = block.field(0)
        self.prof_kind = self.kinds.get("prof", NONE)
        self.irr_loop_kind = self.kinds.get("irr_loop", NONE)
