"""An analysis as a networkx graph."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from blockfreq.analysis.views import Analysis
from blockfreq.support.extras import needs_extra

if TYPE_CHECKING:
    import networkx


def analysis_graph(analysis: Analysis) -> networkx.MultiDiGraph[Hashable]:
    """Attributes are plain values, and absent where unknown, so that GraphML can hold them."""
    with needs_extra("networkx", "to_networkx"):
        import networkx

    graph: networkx.MultiDiGraph[Hashable] = networkx.MultiDiGraph()
    graph.graph.update(name=analysis.name, entry=analysis.entry.name)
    for block in analysis:
        place = block.location and str(block.location)
        graph.add_node(block.name)
        graph.nodes[block.name].update(
            _known(frequency=block.frequency, count=block.count, location=place)
        )
    for edge in analysis.edges:
        facts = _known(
            weight=analysis.shares[edge.id],
            probability=edge.probability,
            frequency=edge.frequency,
            count=edge.count,
            reason=str(edge.reason),
        )
        graph.add_edges_from([(edge.source.name, edge.target.name, facts)])
    return graph


def _known(**facts: object) -> dict[str, object]:
    return {name: value for name, value in facts.items() if value is not None}
