"""Who calls whom how often, and what each function costs together with its callees.

A profile counts calls, and not whole stacks. So, as in gprof, a function's cost is divided among
its callers by their numbers of calls, which is exact only if all of its calls cost the same.

Recursion would count a cost many times. So the functions are put in an order, callers first, and
a call against that order carries no cost. Within a cycle, the next function is the one that has
the largest part of its calls from those already placed. O(calls log calls).
"""

from __future__ import annotations

from collections.abc import Sequence
from heapq import heapify, heappop, heappush
from itertools import accumulate

from blockfreq.graph.components import components_of
from blockfreq.program.linkage import Linkage, ModuleSummary
from blockfreq.program.summary import FunctionSummary
from blockfreq.program.totals import Program


class CallCosts:
    """The call graph of a solved program. Functions go by their place in `Program.functions`."""

    def __init__(self, program: Program, modules: Sequence[ModuleSummary[FunctionSummary]]) -> None:
        self._linkage = Linkage(modules)
        self._program = program
        first = [0, *accumulate(len(module.functions) for module in modules)]
        self._numbers = {first[f.module] + f.position: n for n, f in enumerate(program.functions)}
        self.callees: list[dict[int, float]] = []  # by caller: how often it calls each
        self.external: list[dict[str, float]] = []  # the same, for those that the input lacks
        for function in program.functions:
            summary = modules[function.module].functions[function.position]
            self._add_calls(function.module, summary, function.calls if function.is_estimate else 1)

        order = _callers_first(self.callees)
        self.rank = [0] * len(order)  # by function: its place in that order
        for rank, number in enumerate(order):
            self.rank[number] = rank
        self.entries = self._count_entries()  # by function: its calls, less the recursive ones
        self.inclusive = [function.instructions for function in program.functions]
        for caller in reversed(order):
            for callee, count in self.callees[caller].items():
                self.inclusive[caller] += self.cost_of_calls(caller, callee, count)

    def resolve(self, module: int, callee: str | int) -> int | None:
        """Return the function that a module calls by a symbol, or None if the input lacks it."""
        number = self._linkage.resolve(module, callee)
        return None if number is None else self._numbers.get(number)

    def cost_of_calls(self, caller: int, callee: int, count: float) -> float:
        """Return the part of a callee's inclusive cost that goes to `count` calls of it."""
        if not count or self.rank[caller] >= self.rank[callee]:
            return 0.0
        return self.inclusive[callee] * (count / self.entries[callee])

    def _add_calls(self, module: int, summary: FunctionSummary, scale: float) -> None:
        callees: dict[int, float] = {}
        external: dict[str, float] = {}
        for name, amount in summary.callees.items():
            callee = self.resolve(module, name)
            if callee is not None:
                callees[callee] = callees.get(callee, 0.0) + amount * scale
            elif isinstance(name, str):
                external[name] = amount * scale
        self.callees.append(callees)
        self.external.append(external)

    def _count_entries(self) -> list[float]:
        """Calls that no caller accounts for, as from a library, are entries too."""
        forward = [0.0] * len(self.rank)
        unexplained = [function.calls for function in self._program.functions]
        for caller, callees in enumerate(self.callees):
            for callee, count in callees.items():
                unexplained[callee] -= count
                if self.rank[caller] < self.rank[callee]:
                    forward[callee] += count
        # Below this part of the calls, a remainder is the rounding of estimates.
        least = (1e-6 * f.calls if f.is_estimate else 0 for f in self._program.functions)
        return [
            known + (rest if rest > noise else 0.0)
            for known, rest, noise in zip(forward, unexplained, least, strict=True)
        ]


def _callers_first(callees: list[dict[int, float]]) -> list[int]:
    made = [[callee for callee, count in calls.items() if count] for calls in callees]
    components = components_of(made)
    incoming = [0.0] * len(callees)
    for caller, calls in enumerate(callees):
        for callee, count in calls.items():
            incoming[callee] += 0.0 if callee == caller else count
    placed = [0.0] * len(callees)  # by function: its calls from those in `order`
    order = []
    for component in reversed(range(components.count)):
        waiting = set(components.members.of(component))
        best_first = [(-placed[each] / (incoming[each] or 1), each) for each in waiting]
        heapify(best_first)
        while waiting:
            _, caller = heappop(best_first)
            if caller not in waiting:
                continue
            waiting.remove(caller)
            order.append(caller)
            for callee in made[caller]:
                placed[callee] += callees[caller][callee]
                if callee in waiting:
                    heappush(best_first, (-placed[callee] / incoming[callee], callee))
    return order
