"""The flow through a call graph, with a bound on recursion that would never end.

Where a cycle diverges, each of its functions has its calls back into the cycle scaled down to just
under one per call. That keeps their proportions, and whatever they call outside it.

Small cycles are solved exactly. A large program also has a strongly connected component (SCC) of
thousands of functions, for which elimination could take the cube of its size. So the edges inside
it are set aside, its flow is found by Gauss-Seidel sweeps, and the result is injected instead.
"""

from __future__ import annotations

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from blockfreq.frequency.flow import solve_flow
from blockfreq.graph.adjacency import Adjacency
from blockfreq.graph.components import find_components

# A long chain of calls from loops can pass the range of a float. This leaves room for the sums.
MAX_CALLS: Final = 1e200
# A cycle that diverges is bounded to 32 calls for each entry, as LLVM gives a loop 32 trips.
_MAX_GAIN: Final = 31 / 32
_MIN_LARGE_SCC: Final = 500
_TOLERANCE: Final = 1e-9
_MAX_SWEEPS: Final = 700  # `_MAX_GAIN` to this power is below the tolerance


def solve_calls(
    graph: Adjacency, gain: vec[float], injected: vec[float]
) -> tuple[list[float], list[bool]]:
    """Return each node's flow, and whether its cycle was bounded. The arguments are changed."""
    components = find_components(graph, vec[i64](range(graph.count)))
    component = components.component
    large_sccs = [
        _LargeScc(graph, gain, component, components.members.of(number))
        for number in reversed(range(int(components.count)))
        if components.members.degree(number) >= _MIN_LARGE_SCC
    ]
    is_bounded = [False] * graph.count
    while True:
        flow = solve_flow(graph, gain, injected)
        diverging = [n for n in range(graph.count) if flow.diverges[n] and not is_bounded[n]]
        calls = [min(flow.amount(node), MAX_CALLS) for node in range(graph.count)]
        for node in diverging:
            is_bounded[node] = True
            _bound(gain, _inner_edges(graph, component, node))
        if diverging:
            continue
        if not large_sccs:
            return calls, is_bounded
        large_sccs.pop(0).solve(calls, injected, is_bounded)


def _inner_edges(graph: Adjacency, component: vec[i64], node: i64) -> list[int]:
    edges = range(graph.first[node], graph.first[node + 1])
    return [edge for edge in edges if component[graph.item[edge]] == component[node]]


def _bound(gain: vec[float], edges: list[int]) -> None:
    total = sum([gain[edge] for edge in edges])
    if total > _MAX_GAIN:
        for edge in edges:
            gain[edge] *= _MAX_GAIN / total


class _LargeScc:
    """One component, whose edges are taken out of a graph by setting their gains to 0."""

    def __init__(
        self, graph: Adjacency, gain: vec[float], component: vec[i64], members: vec[i64]
    ) -> None:
        self._nodes = list(members)[::-1]  # callers mostly before callees, which speeds the sweeps
        place = {node: index for index, node in enumerate(self._nodes)}
        self._first = vec[i64]([0])
        self._target = vec[i64]()
        self._gain = vec[float]()
        for node in self._nodes:
            for edge in _inner_edges(graph, component, node):
                self._target = append(self._target, place[graph.item[edge]])
                self._gain = append(self._gain, gain[edge])
                gain[edge] = 0.0
            self._first = append(self._first, len(self._target))

    def solve(self, calls: list[float], injected: vec[float], is_bounded: list[bool]) -> None:
        """Add the calls within the component to `injected`, given the `calls` from outside."""
        inflow = [calls[node] for node in self._nodes]
        inner, has_converged = self._sweep(inflow)
        if not has_converged:
            for index, node in enumerate(self._nodes):
                is_bounded[node] = True
                _bound(self._gain, list(range(self._first[index], self._first[index + 1])))
            inner, _ = self._sweep(inflow)
        for index, node in enumerate(self._nodes):
            injected[node] += inner[index]

    def _sweep(self, inflow: list[float]) -> tuple[vec[float], bool]:
        first, target, gain = self._first, self._target, self._gain
        count: i64 = len(inflow)
        residual = vec[float](inflow)
        inner = vec[float]([0.0] * count)
        negligible = _TOLERANCE * sum(inflow)
        for _ in range(_MAX_SWEEPS):
            moved = 0.0
            for node in range(count):
                amount = residual[node]
                residual[node] = 0.0
                moved += amount
                for edge in range(first[node], first[node + 1]):
                    residual[target[edge]] += amount * gain[edge]
                    inner[target[edge]] += amount * gain[edge]
            if moved <= negligible:
                return inner, True
            if not moved < 1e50 * negligible:
                break
        return inner, False
