"""Every block's and edge's count, from the counters that clang gives to statements.

1. A block with a counter has that count, and so has the edge into it, if there is only one.
2. What enters a block leaves it, so a condition's other side is the rest. This is the arithmetic of
   llvm-cov (`CounterCoverageMappingBuilder` in clang's CoverageMappingGen.cpp). Like it, we take
   every call to return, unless it cannot.
3. A `switch` that ends cleanup code follows the numbers that were stored for it (cleanups.py).
4. A branch of clang's own making, such as the guard of a static or the null test of a `delete`,
   has no counter. It is split by a guess, and its successors soon join again.
5. Only then is a counter read backwards, as that of a label is for a computed `goto`.

A count is `estimated` if another guess in step 4 would change it. Time is linear, but for step 5.
Known flaw, also llvm-cov's: after a call that exits or throws, counts are too high by those calls
until the next counter.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.body import Body
from blockfreq.ir.instructions import Op, Trait
from blockfreq.predict.probabilities import predict
from blockfreq.profile.front_end.cleanups import stores_by_edge, switched_slot
from blockfreq.profile.measurement import Measurement


def derive_counts(body: Body, counters: dict[int, list[int]], result: Measurement) -> None:
    """Fill in the counts of blocks and edges, given the values of each block's counters."""
    guess = cache(lambda: list(predict(body).prob))
    stores = cache(lambda slot: stores_by_edge(body, slot, counters))
    flow = _Flow(body, counters, stores, lambda edges: [guess()[edge] for edge in edges])
    result.block_counts = [count or 0 for count in flow.inflow]
    result.edge_counts = [count or 0 for count in flow.of_edge]
    result.estimated = flow.guessed
    if flow.guessed:

        def least_likely(edges: list[int]) -> list[int]:
            chosen = min(reversed(edges), key=guess().__getitem__)
            return [int(edge == chosen) for edge in edges]

        other = _Flow(body, counters, stores, least_likely).of_edge
        changed = (edge for edge, count in enumerate(flow.of_edge) if count != other[edge])
        result.estimated |= {flow.source[edge] for edge in changed}


class _Flow:
    """`weigh` gives the odds of some edges of one branch that nothing counts."""

    def __init__(
        self,
        body: Body,
        counters: dict[int, list[int]],
        stores: Callable[[int], dict[int, list[int]]],
        weigh: Callable[[list[int]], list[int]],
    ) -> None:
        cfg = self._cfg = body.cfg
        self._body, self._counters, self._stores, self._weigh = body, counters, stores, weigh
        blocks = range(cfg.block_count)
        self.inflow: list[int | None] = [None] * cfg.block_count
        self.of_edge: list[int | None] = [None] * cfg.edge_count
        self.guessed: set[int] = set()
        self.source = [block for block in blocks for _ in cfg.out_edges(block)]
        self._into: list[list[int]] = [[] for _ in blocks]  # by block, its incoming edges
        for edge in range(cfg.edge_count):
            self._into[cfg.target[edge]].append(edge)
        self._unknown_into = [len(edges) for edges in self._into]
        self._ready: list[int] = []  # blocks whose inflow is known, and whose edges may not be
        self._blocked: list[int] = []  # those that wait for step 5
        self._solve()

    def _solve(self) -> None:
        order = list(self._cfg.order().blocks)
        for block in set(range(self._cfg.block_count)).difference(order):
            self._share(list(self._cfg.out_edges(block)), 0)
        for block, values in self._counters.items():
            self._enter(block, values[0])
            if len({self.source[edge] for edge in self._into[block]}) == 1:
                self._share(self._unknown(self._into[block]), values[0])
        self._flow()
        for block in order:
            if self.inflow[block] is None:  # it heads a loop of clang's own making
                self._enter(block, self._known(self._into[block]))
                self._flow()

    def _flow(self) -> None:
        while self._ready or self._blocked:
            if self._ready:
                self._leave(self._ready.pop())
            elif not any([self._read_backwards(block) for block in self._blocked]):  # noqa: C419
                self._apportion(self._blocked.pop(0))
            else:
                self._ready += self._blocked
                self._blocked = []

    def _enter(self, block: int, count: int) -> None:
        self.inflow[block] = count
        self._ready.append(block)

    def _leave(self, block: int) -> None:
        """Send a block's flow along those of its edges that have no count yet."""
        edges = self._unknown(self._cfg.out_edges(block))
        rest, last = self._rest(block), self._body.terminator(block)
        if len(edges) < 2 or not rest:
            self._share(edges, rest)
        elif self._body.opcode[last] == Op.INVOKE:
            throws = bool(self._body.traits[last] & Trait.NORETURN)
            self._share(edges, rest, [not throws, throws])
        elif stored := self._stored(block, edges):
            for edge, count in zip(edges, stored, strict=True):
                self._set(edge, count)
        elif any(self._cfg.target[edge] in self._counters for edge in edges):
            self._blocked.append(block)
        else:
            self._guess(block, edges)

    def _stored(self, block: int, edges: list[int]) -> list[int] | None:
        slot = switched_slot(self._body, block)
        stores = {} if slot is None else self._stores(slot)
        counts = [sum(map(self._outflow, stores.get(edge, ()))) for edge in edges]
        return counts if any(counts) else None

    def _guess(self, block: int, edges: list[int]) -> None:
        """A loop without counters is taken to run once, so that all its flow leaves it again."""
        loops = self._cfg.loops()
        loop = loops.innermost[block]
        exits = [loop != NONE and not loops.contains(loop, self._cfg.target[e]) for e in edges]
        self.guessed.add(block)
        self._share(edges, self._rest(block), [*exits] if any(exits) else self._weigh(edges))

    def _read_backwards(self, block: int) -> bool:
        """Count each edge from this block that is the last unknown way into a counted one."""
        found = False
        for target in {self._cfg.target[edge] for edge in self._cfg.out_edges(block)}:
            edges = self._unknown(self._into[target])
            if target in self._counters and {self.source[edge] for edge in edges} == {block}:
                self._share(edges, self._missing(target))
                found = True
        return found

    def _apportion(self, block: int) -> None:
        """Share a counter among the branches that lead to it, as in `if (a ? b : c)`."""
        targets = [self._cfg.target[edge] for edge in self._unknown(self._cfg.out_edges(block))]
        target = next((target for target in targets if target in self._counters), None)
        if target is not None:
            edges = self._unknown(self._into[target])
            sources = [self.source[edge] for edge in edges]
            self.guessed.update(sources)
            self._share(edges, self._missing(target), [self._rest(source) for source in sources])
        self._ready.append(block)

    def _share(self, edges: list[int], count: int, odds: list[int] | None = None) -> None:
        """Divide a count among edges, evenly if there are no odds."""
        odds = odds if odds and any(odds) else [1] * len(edges)
        left = sum(odds)
        for edge, odd in zip(edges, odds, strict=True):
            part = (2 * count * odd + left) // (2 * left) if odd else 0
            self._set(edge, part)
            count, left = count - part, left - odd

    def _set(self, edge: int, count: int) -> None:
        target = self._cfg.target[edge]
        self.of_edge[edge] = count
        self._unknown_into[target] -= 1
        if not self._unknown_into[target] and self.inflow[target] is None:
            self._enter(target, self._known(self._into[target]))

    def _outflow(self, block: int) -> int:
        values = self._counters.get(block)
        return values[-1] if values else self.inflow[block] or 0

    def _rest(self, block: int) -> int:
        """Threads lose increments, so a counter can exceed the flow that leads to it."""
        return max(0, self._outflow(block) - self._known(self._cfg.out_edges(block)))

    def _missing(self, block: int) -> int:
        return max(0, self._counters[block][0] - self._known(self._into[block]))

    def _known(self, edges: range | list[int]) -> int:
        return sum(self.of_edge[edge] or 0 for edge in edges)

    def _unknown(self, edges: range | list[int]) -> list[int]:
        return [edge for edge in edges if self.of_edge[edge] is None]
