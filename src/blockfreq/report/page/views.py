"""The ways in which the page can show one function."""

from __future__ import annotations

from typing import TYPE_CHECKING

from blockfreq.analysis.analyze import static_guess
from blockfreq.analysis.views import Analysis
from blockfreq.report.drawing.heat_graph import HeatGraph
from blockfreq.report.drawing.time_graph import TimeGraph

if TYPE_CHECKING:
    from blockfreq.profile.perf.times import Times


def choose_views(
    analysis: Analysis, new: Analysis | None, times: Times | None
) -> dict[str, HeatGraph]:
    """Return a graph for each view that has numbers: "measured", "new" and "guess", in that order.

    `new` is the analysis by a second profile, and `times` are those of a profile of time.
    """
    views: dict[str, HeatGraph] = {}
    samples = None if analysis.measurement is None else analysis.measurement.time
    if times is not None and samples is not None:
        views["measured"] = TimeGraph(analysis, times, samples)
    elif analysis.is_measured:
        views["measured"] = HeatGraph(analysis)
    if new is not None and new.is_measured:
        views["new"] = HeatGraph(new)
    return views | {"guess": HeatGraph(static_guess(analysis) if views else analysis)}
