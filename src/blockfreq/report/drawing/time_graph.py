"""A graph whose heat is the time that was sampled in each block."""

from __future__ import annotations

from typing import TYPE_CHECKING

from blockfreq.analysis.views import Analysis
from blockfreq.graph.reason import Reason
from blockfreq.report.drawing.heat_graph import HeatGraph
from blockfreq.support.formatting import format_amount

if TYPE_CHECKING:
    from blockfreq.profile.perf.times import Times


class TimeGraph(HeatGraph):
    """Time says nothing of how a branch went, so no edge has a probability and no loop trips."""

    counts_edges = False

    def __init__(self, analysis: Analysis, times: Times, samples: list[float]) -> None:
        super().__init__(analysis, samples)
        self.times = times

    @property
    def basis(self) -> str:
        return "sampled time"

    def cost(self, block: int) -> float:
        return self.amounts[block]

    def amount_of_cases(self, branch: int, cases: list[list[int]]) -> float:
        return sum(self.amounts[block] for case in cases for block in case)

    def spell(self, amount: float) -> str:
        """Return some samples as seconds, unless their event is no clock."""
        if self.times.seconds is None:
            return format_amount(amount)
        seconds = amount * self.times.seconds / self.times.sample_count
        return f"{format_amount(seconds)} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"

    def loop_label(self, loop: int) -> str:
        return "loop"

    def _branch(self, block: int, edges: range) -> tuple[list[float], Reason | None]:
        return [0.0] * len(edges), None
