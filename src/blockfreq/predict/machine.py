"""The probabilities that machine code carries. The back end has no rules of its own to guess by."""

from __future__ import annotations

from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.graph.probabilities import Probabilities
from blockfreq.graph.reason import Reason
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.machine.graph import MachineGraph


def apply_machine_probs(result: Probabilities, graph: BlockGraph) -> None:
    """Give each edge the back end's probability, except where a profile has decided its block."""
    assert isinstance(graph, MachineGraph)
    cfg, given = graph.cfg, graph.prob
    rank = cfg.order().rank
    for block in range(cfg.block_count):
        if result.reason[block] is Reason.PROFILE:
            continue
        first: i64 = cfg.first_edge[block]
        end: i64 = cfg.first_edge[block + 1]
        total: i64 = 0
        for edge in range(first, end):
            result.prob[edge] = given[edge]
            total += given[edge]
        if end - first < 2:
            continue
        if block in graph.even or total == 0:
            result.reason[block] = Reason.DEAD if rank[block] == NONE else Reason.UNIFORM
            continue
        result.reason[block] = Reason.DEAD if rank[block] == NONE else Reason.MACHINE
        for edge in range(first, end):
            result.weight[edge] = float(given[edge])
