"""Counters that were placed by an LLVM newer than those we have been held against.

Placement follows the static guess, which any release may change, and the hash does not cover it.
LLVM 23 agrees with 22, but later sources find loops another way. So where we ran such a compiler,
we also keep its IR from after the pass, and see that each counter stands where we would put it.
Without that proof, a function that branches is not read at all.
"""

from __future__ import annotations

import re
from functools import cached_property
from typing import Final

from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Op
from blockfreq.ir.load import read_modules
from blockfreq.ir.module import Function, Module
from blockfreq.profile.instrumented.placement import Placement
from blockfreq.support.version import NEWEST_KNOWN_LLVM

# rustc takes up a new LLVM in every fourth release, and 1.99 has LLVM 23.
_FIRST_UNKNOWN_RUSTC: Final = 103
_COMPILER: Final = r"(?:clang|flang) version (?P<llvm>\d+)\S*|rustc version 1\.(?P<rustc>\d+)\S*"


class PlacementCheck:
    """Judges one module's functions. For a known compiler it has no doubts, and costs nothing."""

    def __init__(self, module: Module) -> None:
        self._path = module.path
        self._proof = module.origin and module.origin.instrumented
        self._compiler = _unknown_compiler(module)
        self.refusal: str | None = None  # the last doubt that was raised

    def doubt(self, function: Function, placement: Placement) -> str | None:
        """Return why the function's counters cannot be read as `placement` has them, or None."""
        if not (self._proof or self._compiler):
            return None
        graph = placement.graph
        if all(graph.out_degree(block) <= 1 for block in range(graph.block_count)):
            return None
        if self._proof:
            module = self._instrumented
            if function.name in module and _agree(placement, module[function.name].read_body()):
                return None
            self.refusal = (
                f"the compiler placed the counters on other edges than LLVM {NEWEST_KNOWN_LLVM} "
                "does. Record with that release or an older one"
            )
        else:
            self.refusal = (
                f"{self._compiler} is newer than LLVM {NEWEST_KNOWN_LLVM}, and may have placed the "
                "counters on other edges. Give the source in place of its IR, to have this checked"
            )
        return self.refusal

    @cached_property
    def _instrumented(self) -> Module:
        return read_modules(self._proof or b"", self._path)[0]


def _unknown_compiler(module: Module) -> str | None:
    idents = (item for node in module.read_named_metadata("llvm.ident") for item in node)
    for match in filter(None, (re.search(_COMPILER, str(ident)) for ident in idents)):
        llvm, rustc = int(match["llvm"] or 0), int(match["rustc"] or 0)
        if llvm > NEWEST_KNOWN_LLVM or rustc >= _FIRST_UNKNOWN_RUSTC:
            return match[0]
    return None


def _agree(placement: Placement, instrumented: Body) -> bool:
    """Tell whether the compiler's graph has the same split edges and counters as ours."""
    ours, theirs = placement.graph.as_cfg(), instrumented.cfg
    counters_of: dict[int, list[int]] = {}  # by node
    for counter, node in enumerate(placement.counter_nodes):
        counters_of.setdefault(node, []).append(counter)
    block_of = {0: 0}  # by node
    waiting = [0]
    while waiting:
        node = waiting.pop()
        block = block_of[node]
        if ours.out_degree(node) != theirs.out_degree(block):
            return False
        if counters_of.get(node, []) != _counters_in(instrumented, block):
            return False
        for next_node, next_block in zip(
            ours.successors.of(node), theirs.successors.of(block), strict=True
        ):
            if next_node not in block_of:
                waiting.append(next_node)
            if block_of.setdefault(next_node, next_block) != next_block:
                return False
    return True


def _counters_in(body: Body, block: int) -> list[int]:
    return sorted(
        body.decode(index).operands[3].number
        for index in body.instructions(block)
        if body.opcode[index] == Op.CALL and body.callee_name(index) == "llvm.instrprof.increment"
    )
