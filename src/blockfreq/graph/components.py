"""Strongly connected components, by Tarjan's algorithm with an explicit stack."""

from __future__ import annotations

from typing import final

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE, Adjacency


@final
class Components:
    """Components are numbered as they complete, so edges lead only to equal or lower numbers."""

    def __init__(self, component: vec[i64], members: Adjacency) -> None:
        self.component = component  # by node; NONE if no root reaches it
        self.members = members  # by component, last discovered first, as in LLVM's scc_iterator
        self.count: i64 = members.count


def components_of(successors: list[list[int]]) -> Components:
    """Return the components of all nodes, given the successors of each."""
    return find_components(adjacency_of(successors), vec[i64](range(len(successors))))


def adjacency_of(successors: list[list[int]]) -> Adjacency:
    first = vec[i64]([0] * (len(successors) + 1))
    for node, targets in enumerate(successors):
        first[node + 1] = first[node] + len(targets)
    return Adjacency(first, vec[i64]([target for targets in successors for target in targets]))


def find_components(graph: Adjacency, roots: vec[i64]) -> Components:
    """Return the components of the nodes that `roots` reach. O(nodes + edges)."""
    count = graph.count
    first = graph.first
    target = graph.item
    number = vec[i64]([NONE] * count)
    low = vec[i64]([0] * count)
    next_edge = vec[i64]([0] * count)
    parent = vec[i64]([NONE] * count)
    component = vec[i64]([NONE] * count)
    pending = vec[i64]([0] * count)
    first_member = vec[i64]([0] * (count + 1))
    member = vec[i64]([0] * count)
    visited: i64 = 0
    depth: i64 = 0
    placed: i64 = 0
    found: i64 = 0
    for root in roots:
        node: i64 = root if number[root] == NONE else NONE
        while node != NONE:
            if number[node] == NONE:
                number[node] = visited
                low[node] = visited
                visited += 1
                next_edge[node] = first[node]
                pending[depth] = node
                depth += 1
            edge = next_edge[node]
            if edge < first[node + 1]:
                next_edge[node] = edge + 1
                successor = target[edge]
                if number[successor] == NONE:
                    parent[successor] = node
                    node = successor
                elif component[successor] == NONE and number[successor] < low[node]:
                    low[node] = number[successor]
                continue
            if low[node] == number[node]:
                while component[node] == NONE:
                    depth -= 1
                    component[pending[depth]] = found
                    member[placed] = pending[depth]
                    placed += 1
                found += 1
                first_member[found] = placed
            above = parent[node]
            if above != NONE and low[node] < low[above]:
                low[above] = low[node]
            node = above
    return Components(component, Adjacency(first_member[: found + 1], member[:placed]))
