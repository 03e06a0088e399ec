"""The flow of calls among the functions that have no recorded count. totals.py has the method."""

from __future__ import annotations

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import Adjacency
from blockfreq.graph.components import find_components
from blockfreq.ir.module import LOCAL_LINKAGES
from blockfreq.program.linkage import EXPORTED, Linkage
from blockfreq.program.recursion import solve_calls
from blockfreq.program.summary import FunctionSummary

# A static or inline function that nothing calls by name was emitted because its address is taken.
# An exported one is more often just unused, so it is a less likely target of a call by pointer.
_EXPORTED_WEIGHT: Final = 1 / 32


class CallGraph:
    """A node for each function, and a last one through which unknown indirect calls pass."""

    def __init__(self, linkage: Linkage[FunctionSummary]) -> None:
        self._linkage = linkage
        self._indirect_node: i64 = len(linkage.functions)
        self._edges: list[dict[int, float]] = [{} for _ in range(self._indirect_node + 1)]
        # Static functions that a dropped copy or a dead block calls are not there as callbacks.
        self._called_by_dead_code: set[int] = set()
        for caller, function in enumerate(linkage.functions):
            edges = self._edges[caller]
            prevails = linkage.prevails(caller)
            for name, amount in function.callees.items():
                callee = linkage.resolve(linkage.home[caller], name)
                if callee is None:
                    continue
                if prevails and amount > 0.0:
                    edges[callee] = edges.get(callee, 0.0) + amount
                elif callee != caller and linkage.functions[callee].linkage in LOCAL_LINKAGES:
                    self._called_by_dead_code.add(callee)

    def solve(self, roots: list[int], with_callbacks: bool) -> tuple[list[float], list[bool]]:
        """Return, by function, its estimated calls and whether its recursion was bounded."""
        functions = self._linkage.functions
        injected = vec[float]([0.0] * (self._indirect_node + 1))
        for root in roots:
            injected[root] = 1.0
        if not any(function.calls for function in functions):
            self._guess_indirect_calls(injected, with_callbacks)
        for caller, function in enumerate(functions):
            if function.calls is not None:
                for callee, amount in self._edges[caller].items():
                    injected[callee] += amount
                self._edges[caller] = {}

        graph, gain = _pack(self._edges)
        return solve_calls(graph, gain, injected)

    def _guess_indirect_calls(self, injected: vec[float], with_callbacks: bool) -> None:
        linkage = self._linkage
        functions = linkage.functions
        address_taken = {
            linkage.resolve(linkage.home[caller], name)
            for caller, function in enumerate(functions)
            for name in function.callbacks
        }
        weights: dict[int, float] = {}
        for callee in self._never_called_by_name(injected):
            is_exported = functions[callee].linkage in EXPORTED
            weights[callee] = _EXPORTED_WEIGHT if is_exported else 1.0
            if with_callbacks and (callee in address_taken or not is_exported):
                injected[callee] = 1.0
        total = sum(weights.values())
        self._edges[self._indirect_node] = {
            callee: part / total for callee, part in weights.items()
        }
        for caller, function in enumerate(functions):
            if function.indirect and self._linkage.prevails(caller):
                self._edges[caller][self._indirect_node] = function.indirect

    def _never_called_by_name(self, injected: vec[float]) -> list[int]:
        """Return the functions that are no roots, and have no callers outside their own cycle."""
        graph, _ = _pack(self._edges)
        components = find_components(graph, vec[i64](range(graph.count)))
        component = components.component
        is_called = [False] * components.count
        for caller in range(graph.count):
            if injected[caller] > 0.0 or caller in self._called_by_dead_code:
                is_called[component[caller]] = True
            for callee in graph.of(caller):
                if component[callee] != component[caller]:
                    is_called[component[callee]] = True
        return [
            node
            for node in range(self._indirect_node)
            if not is_called[component[node]] and self._linkage.prevails(node)
        ]


def _pack(edges: list[dict[int, float]]) -> tuple[Adjacency, vec[float]]:
    first = vec[i64]([0])
    target = vec[i64]()
    gain = vec[float]()
    for leaving in edges:
        for callee, amount in leaving.items():
            if amount > 0.0:  # a call that is never made joins no cycle
                target = append(target, callee)
                gain = append(gain, amount)
        first = append(first, len(target))
    return Adjacency(first, target), gain
