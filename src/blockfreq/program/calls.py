"""Who calls whom how often, and what each function costs together with its callees.

A profile counts calls, and not whole stacks. So, as in gprof, a function's cost is divided among
its callers by their numbers of calls, which is exact only if all of its calls cost the same.

Recursion would count a cost many times. So the functions are put in an order, callers first, and
a call against that order carries no cost. Within a cycle, the next function is the one that has
the largest part of its calls from those already placed. O(calls log calls).

Where a few calls into a cycle carry much of the program, dividing is no better than chance: one
call of an interpreter's `protected_call` runs the script, and nine others run finalizers. Such a
function stays undivided. Its cost goes to its immediate dominator in the call graph, through which
all of its calls are certain to have come.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cache
from heapq import heapify, heappop, heappush
from itertools import accumulate

from blockfreq.graph.cfg import Cfg
from blockfreq.graph.components import Components, adjacency_of, components_of
from blockfreq.program.linkage import Linkage, ModuleSummary
from blockfreq.program.summary import FunctionSummary
from blockfreq.program.totals import Program

_MAX_DIVIDED_SHARE = 0.005  # of the program, in an average call of a function in a cycle


class CallCosts:
    """The call graph of a solved program. Functions go by their place in `Program.functions`."""

    def __init__(
        self,
        program: Program,
        modules: Sequence[ModuleSummary[FunctionSummary]],
        divides_all: bool = False,
    ) -> None:
        self._linkage = Linkage(modules)
        self._program = program
        first = [0, *accumulate(len(module.functions) for module in modules)]
        self._numbers = {first[f.module] + f.position: n for n, f in enumerate(program.functions)}
        self.callees: list[dict[int, float]] = []  # by caller: how often it calls each
        self.external: list[dict[str, float]] = []  # the same, for those that the input lacks
        self.resolve = cache(self._resolve)  # most calls go to a few functions
        for function in program.functions:
            summary = modules[function.module].functions[function.position]
            self._add_calls(function.module, summary, function.calls if function.is_estimate else 1)

        made = [[callee for callee, count in calls.items() if count] for calls in self.callees]
        components = components_of(made)
        order = _callers_first(self.callees, made, components)
        self.rank = [0] * len(order)  # by function: its place in that order
        for rank, number in enumerate(order):
            self.rank[number] = rank
        self.incoming = [0.0] * len(order)  # by function: its calls from all its callers
        for callees in self.callees:
            for callee, count in callees.items():
                self.incoming[callee] += count
        self._from_outside = self._count_outside_calls()
        self.entries = list(self._from_outside)  # by function: its calls, less the recursive ones
        for caller, callees in enumerate(self.callees):
            for callee, count in callees.items():
                self.entries[callee] += count if self.rank[caller] < self.rank[callee] else 0
        self.undivided: dict[int, int | None] = {}  # by function: its dominator, if it has one
        self.inclusive: list[float] = []
        self._add_up(order)
        if not divides_all and (undivided := self._find_undivided(made, components)):
            self.undivided = undivided
            self._add_up(order)

    def cost_of_calls(self, caller: int, callee: int, count: float) -> float:
        """Return the part of a callee's inclusive cost that goes to `count` calls of it."""
        if not count or self.rank[caller] >= self.rank[callee] or callee in self.undivided:
            return 0.0
        return self.inclusive[callee] * (count / self.entries[callee])

    def _resolve(self, module: int, callee: str | int) -> int | None:
        """Return the function that a module calls by a symbol, or None if the input lacks it."""
        number = self._linkage.resolve(module, callee)
        return None if number is None else self._numbers.get(number)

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

    def _count_outside_calls(self) -> list[float]:
        """Return by function the calls that no caller accounts for, as those from a library."""
        functions = self._program.functions
        unexplained = (f.calls - known for f, known in zip(functions, self.incoming, strict=True))
        # Below this part of the calls, a remainder is the rounding of estimates.
        least = (1e-6 * f.calls if f.is_estimate else 0 for f in functions)
        return [rest if rest > noise else 0 for rest, noise in zip(unexplained, least, strict=True)]

    def _add_up(self, order: list[int]) -> None:
        self.inclusive = [function.instructions for function in self._program.functions]
        for caller in reversed(order):
            for callee, count in self.callees[caller].items():
                self.inclusive[caller] += self.cost_of_calls(caller, callee, count)
            if (dominator := self.undivided.get(caller)) is not None:
                self.inclusive[dominator] += self.inclusive[caller]

    def _find_undivided(
        self, made: list[list[int]], components: Components
    ) -> dict[int, int | None]:
        rank = self.rank
        callers = Counter(to for at, each in enumerate(made) for to in each if to != at)
        limit = _MAX_DIVIDED_SHARE * sum(each.instructions for each in self._program.functions)
        cycles = (list(components.members.of(each)) for each in range(components.count))
        chosen = [
            number
            for cycle in cycles
            for number in (cycle if len(cycle) > 1 else ())
            if callers[number] > 1 and self.inclusive[number] > limit * self.entries[number]
        ]
        if not chosen:
            return {}
        # Node 0 stands for the outside, so each function's node is its number plus one.
        successors = [[n for n, calls in enumerate(self._from_outside) if calls], *made]
        edges = adjacency_of([[callee + 1 for callee in each] for each in successors])
        graph = Cfg(edges.first, edges.item)
        dominators = {number: graph.dominators().parent[number + 1] - 1 for number in chosen}
        return {n: up if up >= 0 and rank[up] < rank[n] else None for n, up in dominators.items()}


def _callers_first(
    callees: list[dict[int, float]], made: list[list[int]], components: Components
) -> list[int]:
    incoming = [0.0] * len(callees)
    for caller, calls in enumerate(callees):
        for callee, count in calls.items():
            if callee != caller:
                incoming[callee] += count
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
