"""What follows from the runs of blocks: each edge's share, and the trips of loops."""

from __future__ import annotations

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.graph.cfg import Cfg
from blockfreq.graph.probabilities import NO_WEIGHT, Probabilities


def edge_shares(cfg: Cfg, probabilities: Probabilities, use_weights: bool) -> list[float]:
    """Return, by edge, its part of its source's runs: by raw weights, if asked and present."""
    parts = probabilities.weight[:]
    shares: list[float] = []
    for block in range(cfg.block_count):
        total = 0.0
        for edge in range(cfg.first_edge[block], cfg.first_edge[block + 1]):
            if not use_weights or parts[edge] == NO_WEIGHT:
                parts[edge] = float(probabilities.prob[edge])
            total += parts[edge]
        for edge in range(cfg.first_edge[block], cfg.first_edge[block + 1]):
            shares.append(parts[edge] / total)
    return shares


class TripCounter:
    """Computes the runs of a cycle's header for each entry to it; 0 if it is never entered.

    `runs` is by block. Edges take their `counts` where there are some, or else their `shares`.
    `calls` is how often the function is entered, in the unit of `runs`.
    """

    def __init__(
        self,
        cfg: Cfg,
        runs: vec[float],
        shares: list[float],
        counts: list[int] | None,
        calls: float,
    ) -> None:
        self._cfg = cfg
        self._runs = runs
        self._shares = shares
        self._counts = counts
        self._calls = calls

    def of_loops(self) -> list[float]:
        """Return the trips of each natural loop. O(edges)."""
        cfg = self._cfg
        loops = cfg.loops()
        entries = [self._calls if header == 0 else 0.0 for header in loops.header]
        for source in range(cfg.block_count):
            for edge in range(cfg.first_edge[source], cfg.first_edge[source + 1]):
                loop = loops.innermost[cfg.target[edge]]
                is_header = loop != NONE and loops.header[loop] == cfg.target[edge]
                if is_header and not loops.contains(loop, source):
                    entries[loop] += self._taken(source, edge)
        return [self._trips(loops.header[loop], amount) for loop, amount in enumerate(entries)]

    def of_cycle(self, header: i64, blocks: set[int]) -> float:
        """Return the trips of any cycle, also one with several entries."""
        cfg = self._cfg
        sources = {source for block in blocks for source in cfg.predecessors().of(block)}
        entries = self._calls if 0 in blocks else 0.0
        for source in sorted(sources - blocks):
            for edge in cfg.out_edges(source):
                if cfg.target[edge] in blocks:
                    entries += self._taken(source, edge)
        return self._trips(header, entries)

    def _taken(self, source: i64, edge: i64) -> float:
        if self._counts is not None:
            return float(self._counts[edge])
        return self._runs[source] * self._shares[edge] if self._shares[edge] else 0.0

    def _trips(self, header: i64, entries: float) -> float:
        return self._runs[header] / entries if entries else 0.0


def as_runs(counts: list[int]) -> vec[float]:
    return vec[float]([float(count) for count in counts])
