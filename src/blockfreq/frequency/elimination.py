"""The flow through one strongly connected component, by eliminating a node at a time.

Taking out node k joins each predecessor to each successor, with the gain of going through k any
number of times: a division by 1 - (the gain from k to itself). That subtraction is where a loop of
10**9 trips would lose nine digits. Where flow is conserved, the same number is the sum of all that
leaves k, and we use that, after Grassmann, Taksar and Heyman ("Regenerative analysis and steady
state distributions for Markov chains", 1985). Then nothing is ever subtracted.

Pivots are taken cheapest first (sparse.py). A reducible graph never gains an edge. An irreducible
one can end in a dense core, which costs the cube of its size (dense.py).
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, u8

from blockfreq.frequency.dense import solve_dense
from blockfreq.frequency.sparse import PivotQueue, SparseMatrix
from blockfreq.graph.adjacency import NONE
from blockfreq.numeric.wide import Wide, WideVector, narrow, over, plus, times, widen
from blockfreq.support.errors import InvalidValueError
from blockfreq.support.limits import MAX_DENSE_CORE, MAX_FILL_EDGES
from blockfreq.support.signals import check_signals

# Gains that are not conserved come rounded, so one this close to 1 may as well be 1.
_MIN_ESCAPE: Final = 1e-12
# The core starts where even the cheapest pivot has this many predecessors and successors,
_MIN_CORE_DEGREE: Final = 10
# and they are at least one in so many of the nodes that are left.
_CORE_SPARSENESS: Final = 64


@final
class Elimination:
    """The linear system of one component. Fill in `flow`, `leak` and edges, then call `solve`."""

    def __init__(self, count: i64, conserving: bool) -> None:
        self.flow = WideVector(count)  # what is injected; after `solve`, all that passes through
        self.leak = WideVector(count)  # the gain out of the component; only if conserving
        self._conserving = conserving
        self._matrix = SparseMatrix(count)
        self._own_gain = WideVector(0 if conserving else count)  # from a node to itself
        self._escape = WideVector(count)  # by eliminated node: 1 - its own gain
        self._is_eliminated = vec[u8]([0] * count)
        self._queue = PivotQueue(count)
        self._row = vec[i64]([0] * count)  # scratch: the live edges out of the pivot

    def connect(self, source: i64, target: i64, gain: Wide) -> None:
        if source != target:
            self._matrix.add(source, target, gain)
        elif not self._conserving:
            self._own_gain.add(source, gain)

    def solve(self) -> bool:
        """Replace `flow` by the solution. Return False if the flow grows without bound."""
        matrix = self._matrix
        count: i64 = len(self._is_eliminated)
        if self._conserving and all(leak == 0.0 for leak in self.leak.value):
            return False
        for node in range(count):
            self._requeue(node)
        order = vec[i64](capacity=count)
        may_go_dense = self._conserving
        max_edges: i64 = 3 * len(matrix.source) + MAX_FILL_EDGES
        while len(order) < count:
            node = self._queue.pop()
            degree = min(matrix.in_degree[node], matrix.out_degree[node])
            left = count - len(order)
            if degree > 1 or left & 0xFFF == 0:
                check_signals()
            if may_go_dense and degree >= _MIN_CORE_DEGREE and degree * _CORE_SPARSENESS > left:
                if self._solve_core():
                    break
                may_go_dense = False
            if not self._eliminate(node):
                return False
            if len(matrix.source) > max_edges:
                raise _too_dense(count)
            order = append(order, node)
        for position in range(len(order)):
            self._substitute(order[len(order) - 1 - position])
        return True

    def _requeue(self, node: i64) -> None:
        self._queue.update(node, self._matrix.in_degree[node], self._matrix.out_degree[node])

    def _eliminate(self, node: i64) -> bool:
        matrix = self._matrix
        row = self._row
        width: i64 = 0
        escape = self.leak.get(node)
        edge = matrix.first_out[node]
        while edge != NONE:
            if not self._is_eliminated[matrix.target[edge]]:
                escape = plus(escape, matrix.gain.get(edge))
                row[width] = edge
                width += 1
            edge = matrix.next_out[edge]
        if not self._conserving:
            rest = 1.0 - narrow(self._own_gain.get(node))
            escape = (rest if rest > _MIN_ESCAPE else 0.0), 0
        if escape[0] == 0.0:
            return False
        self._escape.set(node, escape)
        self._is_eliminated[node] = 1
        edge = matrix.first_in[node]
        while edge != NONE:
            if not self._is_eliminated[matrix.source[edge]]:
                self._bypass(matrix.source[edge], over(matrix.gain.get(edge), escape), node, width)
            edge = matrix.next_in[edge]
        passing = over(self.flow.get(node), escape)
        for index in range(width):
            target = matrix.target[row[index]]
            self.flow.add(target, times(passing, matrix.gain.get(row[index])))
            matrix.in_degree[target] -= 1
            self._requeue(target)
        return True

    def _bypass(self, source: i64, visits: Wide, node: i64, width: i64) -> None:
        """Connect `source` to the successors of `node`, which its flow visits `visits` times."""
        matrix = self._matrix
        for index in range(width):
            edge = self._row[index]
            self.connect(source, matrix.target[edge], times(visits, matrix.gain.get(edge)))
        self.leak.add(source, times(visits, self.leak.get(node)))
        matrix.out_degree[source] -= 1
        self._requeue(source)

    def _substitute(self, node: i64) -> None:
        """Compute a node's flow from that of the nodes which were eliminated after it."""
        matrix = self._matrix
        arriving = self.flow.get(node)
        edge = matrix.first_in[node]
        while edge != NONE:
            source = matrix.source[edge]
            if not self._is_eliminated[source]:
                arriving = plus(arriving, times(self.flow.get(source), matrix.gain.get(edge)))
            edge = matrix.next_in[edge]
        self.flow.set(node, over(arriving, self._escape.get(node)))
        self._is_eliminated[node] = 0

    def _solve_core(self) -> bool:
        """Solve all that is left at once. Return False if plain floats cannot hold it."""
        matrix = self._matrix
        nodes = vec[i64](
            [node for node in range(len(self._is_eliminated)) if not self._is_eliminated[node]]
        )
        size: i64 = len(nodes)
        if size > MAX_DENSE_CORE:
            raise _too_dense(len(self._is_eliminated))
        place = vec[i64]([NONE] * len(self._is_eliminated))
        for index in range(size):
            place[nodes[index]] = index
        gain = vec[float]([0.0] * (size * size))
        for edge in range(len(matrix.source)):
            source = place[matrix.source[edge]]
            target = place[matrix.target[edge]]
            if source != NONE and target != NONE:
                gain[source * size + target] = narrow(matrix.gain.get(edge))
        leak = vec[float]([narrow(self.leak.get(node)) for node in nodes])
        flows = solve_dense(gain, leak, vec[float]([narrow(self.flow.get(node)) for node in nodes]))
        if flows is None:
            return False
        for index in range(size):
            self.flow.set(nodes[index], widen(flows[index], 0))
        return True


def _too_dense(count: i64) -> InvalidValueError:
    return InvalidValueError(
        f"a cycle of {count:,} nodes is too tangled to solve exactly; use the llvm solver"
    )
