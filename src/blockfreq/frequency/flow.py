"""Exact flow through a weighted graph: for control-flow graphs and for call graphs.

A node's flow is what is injected there, plus each predecessor's flow times the gain of its edge.
Strongly connected components are solved in topological order, so only cycles need elimination.
"""

from __future__ import annotations

import math
from typing import final

from librt.vecs import append, vec
from mypy_extensions import i64, u8

from blockfreq.frequency.elimination import Elimination
from blockfreq.graph.adjacency import Adjacency
from blockfreq.graph.components import Components, find_components
from blockfreq.numeric.wide import Wide, WideVector, narrow, over, plus, times, widen


@final
class Flow:
    """What passes through each node."""

    def __init__(self, count: i64) -> None:
        self.wide = WideVector(count)
        # By node: it is on a cycle whose flow grows without bound. Its flow is infinite, and so is
        # that of the nodes that it leads to, which are not marked.
        self.diverges = vec[u8]([0] * count)

    def amount(self, node: i64) -> float:
        """Return the flow as a float, which is also infinite beyond 1.8e308."""
        return narrow(self.wide.get(node))


def solve_flow(
    graph: Adjacency, gain: vec[float], injected: vec[float], conserving: bool = False
) -> Flow:
    """Return the flow, given a `gain` by edge and what is `injected` by node. None is negative.

    A node's gains may add up to more than 1, as calls per call do. With `conserving` they are
    finite weights instead, by which it splits its flow, and no digits are lost in stiff loops.
    """
    if any(factor == 0.0 for factor in gain):
        graph, gain = _without_zeros(graph, gain)
    flow = Flow(graph.count)
    roots = vec[i64]()
    for node in range(graph.count):
        if injected[node] > 0.0:
            roots = append(roots, node)
            flow.wide.set(node, widen(injected[node], 0))
    _Solver(graph, gain, conserving, find_components(graph, roots), flow).run()
    return flow


def _without_zeros(graph: Adjacency, gain: vec[float]) -> tuple[Adjacency, vec[float]]:
    """Return the graph without the edges whose gain is 0, so that they close no cycle."""
    first = graph.first[:]
    target = graph.item[:]
    kept = gain[:]
    count: i64 = 0
    for node in range(graph.count):
        for edge in range(graph.first[node], graph.first[node + 1]):
            if gain[edge] > 0.0:
                target[count] = graph.item[edge]
                kept[count] = gain[edge]
                count += 1
        first[node + 1] = count
    return Adjacency(first, target[:count]), kept[:count]


@final
class _Solver:
    def __init__(
        self,
        graph: Adjacency,
        gain: vec[float],
        conserving: bool,
        components: Components,
        flow: Flow,
    ) -> None:
        self.graph = graph
        self.gain = gain
        self.conserving = conserving
        self.components = components
        self.flow = flow
        self.place = vec[i64]([0] * graph.count)  # by node: its number within its component

    def run(self) -> None:
        members = self.components.members
        component = members.count
        while component:
            component -= 1
            start = members.first[component]
            end = members.first[component + 1]
            if end - start > 1 or self._leads_to_itself(members.item[start]):
                self._solve_cycle(members.item[start:end])
            for index in range(start, end):
                self._pass_on(members.item[index])

    def _leads_to_itself(self, node: i64) -> bool:
        for edge in range(self.graph.first[node], self.graph.first[node + 1]):
            if self.graph.item[edge] == node:
                return True
        return False

    def _divisor(self, node: i64) -> Wide:
        """Return what a node's gains are relative to."""
        if not self.conserving or self.graph.degree(node) == 0:
            return 1.0, 0
        total: Wide = (0.0, 0)
        for edge in range(self.graph.first[node], self.graph.first[node + 1]):
            total = plus(total, widen(self.gain[edge], 0))
        return total

    def _pass_on(self, node: i64) -> None:
        """Inject a solved node's flow into the later components."""
        component = self.components.component
        per_gain = over(self.flow.wide.get(node), self._divisor(node))
        for edge in range(self.graph.first[node], self.graph.first[node + 1]):
            target = self.graph.item[edge]
            if component[target] != component[node]:
                self.flow.wide.add(target, times(per_gain, widen(self.gain[edge], 0)))

    def _solve_cycle(self, nodes: vec[i64]) -> None:
        component = self.components.component
        system = Elimination(len(nodes), self.conserving)
        for place in range(len(nodes)):
            self.place[nodes[place]] = place
        for place in range(len(nodes)):
            node = nodes[place]
            system.flow.set(place, self.flow.wide.get(node))
            divisor = self._divisor(node)
            for edge in range(self.graph.first[node], self.graph.first[node + 1]):
                target = self.graph.item[edge]
                gain = over(widen(self.gain[edge], 0), divisor)
                if component[target] == component[node]:
                    system.connect(place, self.place[target], gain)
                else:
                    system.leak.add(place, gain)
        is_bounded = system.solve()
        for place in range(len(nodes)):
            if is_bounded:
                self.flow.wide.set(nodes[place], system.flow.get(place))
            else:
                self.flow.wide.set(nodes[place], (math.inf, 0))
                self.flow.diverges[nodes[place]] = 1
