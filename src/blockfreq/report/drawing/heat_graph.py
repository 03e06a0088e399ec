"""What a picture of one function shows: nodes, arcs and loop clusters, not yet placed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from blockfreq.analysis.views import Analysis, Block, Loop
from blockfreq.graph.reason import Reason
from blockfreq.report.drawing.colours import level_of
from blockfreq.report.drawing.labels import TIMES, short_number, short_percent
from blockfreq.report.names import block_title, split_name

# Graphviz recurses on nested clusters, and deeper clusters would not be told apart anyway.
_MAX_CLUSTER_DEPTH = 8


class Node(NamedTuple):
    """A block. Its texts are the user's own, so each format must escape them."""

    name: str
    caption: str
    amount: str
    level: int
    is_fold: bool = False  # it stands for many blocks


class Arc(NamedTuple):
    """All the edges from one block to another."""

    source: int
    target: int
    edges: list[int]
    probability: float
    reason: Reason | None  # None where there is no probability to give, as when nothing ran
    heat: float  # from 0 to 1, as a share of the hottest block
    is_back: bool

    @property
    def label(self) -> tuple[str, ...]:
        """Its probability and the reason, or nothing where there is no choice."""
        if self.reason is None or self.reason is Reason.UNCONDITIONAL:
            return ()
        return short_percent(self.probability), self.reason.value

    @property
    def thickness(self) -> float:
        return round(1 + 3 * math.sqrt(self.heat), 1)


class LoopCluster(NamedTuple):
    """A loop, with those of the picture's blocks that are in no cluster inside it."""

    header: int
    depth: int
    blocks: list[int]
    label: str


class HeatGraph:
    """The graph of one analysis, with each block's heat. If it is measured, all is from counts."""

    counts_edges = True  # so that an edge without heat is one that is never taken

    def __init__(self, analysis: Analysis, amounts: Sequence[float] | None = None) -> None:
        """`amounts` is the heat of each block, by default its count or else its frequency."""
        self.analysis = analysis
        self.captions: Mapping[int, str] = {}  # by block, to replace the second line of its node
        if amounts is None and analysis.measurement is not None:
            amounts = analysis.measurement.block_counts
        self.amounts = list(analysis.frequencies.freq if amounts is None else amounts)
        self._arcs: dict[int, list[Arc]] = {}
        self._loop_labels: dict[int, str] = {}
        self._peak = max(filter(math.isfinite, self.amounts), default=0) or 1

    @property
    def basis(self) -> str:
        """What the numbers in the nodes are."""
        measurement = self.analysis.measurement
        if measurement is not None and self.analysis.is_measured:
            return "measured counts" if measurement.is_exact else "counts from samples"
        is_guess = any(reason.is_guess for reason in self.analysis.probabilities.reason)
        return "estimated runs per call" if is_guess else "runs per call"

    @cached_property
    def hottest_first(self) -> list[int]:
        return sorted(range(len(self.amounts)), key=lambda block: -self.amounts[block])

    @cached_property
    def costliest_block(self) -> int:
        """The block that `hot --by block` ranks first."""
        return max(range(len(self.amounts)), key=self.cost)

    def cost(self, block: int) -> float:
        return self.amounts[block] * float(self.analysis.graph.size(block))

    def amount_of_cases(self, branch: int, cases: list[list[int]]) -> float:
        """Return the heat of some cases of a branch together, given the blocks of each."""
        inside = {block for case in cases for block in case}
        share = sum(arc.probability for arc in self.arcs(branch) if arc.target in inside)
        return self.amounts[branch] * share if share else 0

    def spell(self, amount: float) -> str:
        return ("" if self.analysis.is_measured else TIMES) + short_number(amount)

    def heat(self, amount: float) -> tuple[str, int]:
        """Return how a count or a frequency is written, and its level on the scale."""
        return self.spell(amount), level_of(amount, self._peak)

    def name(self, block: int) -> str:
        return block_title(self.analysis.graph.label(block))

    def caption(self, block: int) -> str:
        return self.captions.get(block) or self._default_caption(block)

    def node(self, block: int) -> Node:
        return Node(self.name(block), self.caption(block), *self.heat(self.amounts[block]))

    def arcs(self, block: int) -> list[Arc]:
        """Return an arc for each successor of a block, in the order of their first edges."""
        if block not in self._arcs:
            self._arcs[block] = self._make_arcs(block)
        return self._arcs[block]

    def _make_arcs(self, block: int) -> list[Arc]:
        cfg = self.analysis.graph.cfg
        rank = cfg.order().rank
        out_edges = cfg.out_edges(block)
        by_target: dict[int, list[int]] = {}
        for edge in out_edges:
            by_target.setdefault(cfg.target[edge], []).append(edge)
        shares, reason = self._branch(block, out_edges)
        arcs = []
        for target, edges in by_target.items():
            probability = min(1.0, math.fsum(shares[edge - out_edges.start] for edge in edges))
            heat = min(1.0, self.amounts[block] / self._peak * probability) if probability else 0
            is_back = 0 <= rank[target] <= rank[block]
            arcs.append(Arc(block, target, edges, probability, reason, heat, is_back))
        return arcs

    def _branch(self, block: int, edges: range) -> tuple[list[float], Reason | None]:
        """Return the share of each of a block's edges, and where these come from."""
        analysis, measurement = self.analysis, self.analysis.measurement
        shares = analysis.shares[edges.start : edges.stop]
        reason = analysis.probabilities.reason[block]
        if measurement is None or not analysis.is_measured:
            return shares, reason
        counts = (measurement.edge_counts or [])[edges.start : edges.stop]
        total = sum(counts)
        if len(edges) == 1 and self.amounts[block]:
            return shares, reason
        if not total or block in measurement.estimated:
            return shares, None
        return [count / total for count in counts], Reason.PROFILE

    def clusters(self, blocks: Sequence[int]) -> list[LoopCluster]:
        """Return the loops around any of `blocks`, each straight before those inside it."""
        loops = self.analysis.graph.cfg.loops()
        shown_as = list(range(loops.count))  # by loop: itself, or the deepest cluster around it
        for loop in range(loops.count):
            if loops.depth[loop] > _MAX_CLUSTER_DEPTH:
                shown_as[loop] = shown_as[loops.parent[loop]]
        members: dict[int, list[int]] = {}
        for block in blocks:
            if loops.innermost[block] >= 0:
                loop = shown_as[loops.innermost[block]]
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
        if not self.analysis.is_measured and {"capped", "infinite"} & set(view.header.flags):
            return "endless loop"
        if not self.amounts[view.header.id]:
            return "loop"
        return f"loop {TIMES}{short_number(view.trips)}"

    def _default_caption(self, block: int) -> str:
        """Return where the block is in the source, or failing that, what it calls."""
        location = Block(self.analysis, block).location
        if location is not None:
            return str(location).rpartition("/")[2]
        graph = self.analysis.graph
        for callee in map(graph.callee, graph.instructions(block)):
            if callee and not callee.startswith("llvm."):
                return f"{split_name(callee)}()"
        return ""


def nest(clusters: Sequence[LoopCluster]) -> Iterator[tuple[int, LoopCluster, int]]:
    """Yield each cluster with its index, and how many clusters end after its own blocks."""
    for index, cluster in enumerate(clusters):
        next_depth = clusters[index + 1].depth if index + 1 < len(clusters) else 1
        yield index, cluster, cluster.depth - next_depth + 1
