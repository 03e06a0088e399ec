"""What a picture of one function shows: boxes, arrows and loop outlines, not yet placed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from blockfreq.analysis.views import Analysis, Block, Loop
from blockfreq.graph.reason import Reason
from blockfreq.ir.demangle import short_name
from blockfreq.report.drawing.colours import level_of
from blockfreq.report.drawing.wording import TIMES, short_number, short_percent

# Graphviz recurses on nested clusters, and deeper outlines would not be told apart anyway.
_DEEPEST_OUTLINE = 8


class Box(NamedTuple):
    """A block. Its texts are the user's own, so each format must escape them."""

    name: str
    caption: str
    amount: str
    level: int


class Arrow(NamedTuple):
    """All the edges from one block to another."""

    source: int
    target: int
    edges: list[int]
    probability: float
    reason: Reason
    heat: float  # from 0 to 1, as a share of the hottest block
    is_back: bool

    @property
    def label(self) -> tuple[str, ...]:
        """Its probability and the reason, or nothing where there is no other way."""
        if self.reason is Reason.UNCONDITIONAL:
            return ()
        return short_percent(self.probability), self.reason.value

    @property
    def thickness(self) -> float:
        return round(1 + 3 * math.sqrt(self.heat), 1)


class LoopCluster(NamedTuple):
    """A loop, with those of the picture's blocks that are in no outlined loop inside it."""

    header: int
    depth: int
    blocks: list[int]
    label: str


class Sketch:
    """One analysis, as a picture tells it."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.captions: Mapping[int, str] = {}  # by block, to replace the second line of its box
        self.amounts: list[float] = [
            (block.count or 0) if analysis.is_measured else block.frequency for block in analysis
        ]
        self._loop_labels: dict[int, str] = {}
        self._peak = max(filter(math.isfinite, self.amounts), default=0) or 1

    @property
    def basis(self) -> str:
        """What the numbers in the boxes are."""
        measurement = self.analysis.measurement
        if measurement is not None and self.analysis.is_measured:
            return "measured counts" if measurement.is_exact else "counts from samples"
        is_guess = any(reason.is_guess for reason in self.analysis.probabilities.reason)
        return "estimated runs per call" if is_guess else "runs per call"

    @cached_property
    def hottest_first(self) -> list[int]:
        return sorted(range(len(self.amounts)), key=lambda block: -self.amounts[block])

    def heat(self, amount: float) -> tuple[str, int]:
        """Return how a count or a frequency is written, and its level on the scale."""
        sign = "" if self.analysis.is_measured else TIMES
        return sign + short_number(amount), level_of(amount, self._peak)

    def box(self, block: int) -> Box:
        caption = self.captions.get(block) or self._usual_caption(block)
        return Box(self.analysis.graph.label(block), caption, *self.heat(self.amounts[block]))

    def arrows(self, block: int) -> list[Arrow]:
        """Return the ways out of a block, in the order of their first edges."""
        cfg = self.analysis.graph.cfg
        rank = cfg.order().rank
        by_target: dict[int, list[int]] = {}
        for edge in cfg.out_edges(block):
            by_target.setdefault(cfg.target[edge], []).append(edge)
        reason = self.analysis.probabilities.reason[block]
        arrows = []
        for target, edges in by_target.items():
            probability = min(1.0, math.fsum(self.analysis.shares[edge] for edge in edges))
            heat = min(1.0, self.amounts[block] / self._peak * probability) if probability else 0
            is_back = 0 <= rank[target] <= rank[block]
            arrows.append(Arrow(block, target, edges, probability, reason, heat, is_back))
        return arrows

    def outlines(self, blocks: Sequence[int]) -> list[LoopCluster]:
        """Return the loops around any of `blocks`, each straight before those inside it."""
        loops = self.analysis.graph.cfg.loops()
        outlined = list(range(loops.count))  # by loop: itself, or the deepest outline around it
        for loop in range(loops.count):
            if loops.depth[loop] > _DEEPEST_OUTLINE:
                outlined[loop] = outlined[loops.parent[loop]]
        members: dict[int, list[int]] = {}
        for block in blocks:
            if loops.innermost[block] >= 0:
                loop = outlined[loops.innermost[block]]
                members.setdefault(loop, []).append(block)
                while (loop := loops.parent[loop]) >= 0:
                    members.setdefault(loop, [])
        return [
            LoopCluster(loops.header[loop], loops.depth[loop], members[loop], self.loop_label(loop))
            for loop in sorted(members)
        ]

    def loop_label(self, loop: int) -> str:
        """Return a phrase with the loop's trips for each time that it is entered."""
        if loop not in self._loop_labels:
            self._loop_labels[loop] = self._describe_loop(loop)
        return self._loop_labels[loop]

    def _describe_loop(self, loop: int) -> str:
        view = Loop(self.analysis, loop)
        if {"capped", "infinite"}.intersection(view.header.flags):
            return "endless loop"
        if not self.amounts[view.header.id]:
            return "loop"
        return f"loop {TIMES}{short_number(view.trips)}"

    def _usual_caption(self, block: int) -> str:
        """Where the block is in the source, or failing that, what it calls."""
        location = Block(self.analysis, block).location
        if location is not None:
            return str(location).rpartition("/")[2]
        graph = self.analysis.graph
        for callee in map(graph.callee, graph.instructions(block)):
            if callee and not callee.startswith("llvm."):
                return "::".join(short_name(callee).split("::")[-2:]) + "()"
        return ""


def nest(outlines: Sequence[LoopCluster]) -> Iterator[tuple[int, LoopCluster, int]]:
    """Yield each outline with its index, and how many clusters end after its own blocks."""
    for index, outline in enumerate(outlines):
        next_depth = outlines[index + 1].depth if index + 1 < len(outlines) else 1
        yield index, outline, outline.depth - next_depth + 1
