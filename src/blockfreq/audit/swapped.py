"""Counts that a flipped hint has swapped, as a callee's own count shows.

Where an `if` has an `else`, flipping its hint moves a counter from one to the other, and all still
adds up. Threads lose counts too, so the callee must have run exactly as often as the other arm.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from blockfreq.graph.reason import Reason
from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Op
from blockfreq.ir.module import Function, Module
from blockfreq.profile.measurement import Binding, Measurement

_HINTED = (Reason.HINT, Reason.METADATA, Reason.COLD)


class SwappedCounts(NamedTuple):
    """A successor whose count disagrees with that of the function that it calls."""

    block: int  # that ends in the hinted branch
    successor: int
    claimed: int  # the count that the profile gives to that successor
    callee: Function  # that the successor calls first
    calls: int


def find_swapped_counts(
    body: Body, reasons: Sequence[Reason], run: Measurement, binding: Binding
) -> Iterator[SwappedCounts]:
    """Yield each hinted branch whose counts are the wrong way round. `reasons` is by block."""
    cfg, counts = body.cfg, run.edge_counts
    if counts is None or not run.is_exact:
        return
    for block, reason in enumerate(reasons):
        if reason not in _HINTED or cfg.out_degree(block) != 2:
            continue
        for edge, other in permutations(cfg.out_edges(block)):
            if not 0 < 2 * counts[other] < counts[edge]:
                continue
            callee = _first_callee(binding.module, body, cfg.target[edge])
            if callee and binding.measure(callee, callee.read_body()).calls == counts[other]:
                yield SwappedCounts(block, cfg.target[edge], counts[edge], callee, counts[other])


def _first_callee(module: Module, body: Body, block: int) -> Function | None:
    """Return the function that a block calls first, if the module defines it."""
    calls = (i for i in body.instructions(block) if body.opcode[i] in (Op.CALL, Op.INVOKE))
    names = (name for name in map(body.callee_name, calls) if not name.startswith("llvm."))
    name = next(names, "")
    return module.symbols[name] if name in module else None
