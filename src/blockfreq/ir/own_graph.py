"""A user's own graph, as a function whose blocks have labels of any kind and no instructions."""

from __future__ import annotations

import math
import numbers
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from fractions import Fraction
from typing import Any, final

from librt.vecs import extend, vec
from mypy_extensions import i64

from blockfreq.graph.cfg import cfg_from_successors
from blockfreq.graph.probabilities import NO_WEIGHT
from blockfreq.ir.block_graph import BlockGraph
from blockfreq.ir.module import Function
from blockfreq.support.errors import InvalidValueError


@final
class OwnGraph(BlockGraph):
    """A graph of the user's labels and edge weights.

    Blocks are in the order in which the edges first name them, but the entry is first.
    """

    def __init__(
        self, keys: list[Hashable], successors: list[list[int]], edge_weights: vec[float]
    ) -> None:
        super().__init__(
            cfg_from_successors(successors),
            [str(key).encode("utf-8", "backslashreplace") for key in keys],
            vec[i64](range(len(keys))),
            vec[i64]([0] * (len(keys) + 1)),
        )
        self.keys = keys  # by block: the user's label
        # By edge. A block has finite weights with a positive sum, or NO_WEIGHT on every edge.
        self.edge_weights = edge_weights

    def key(self, block: i64) -> Hashable:
        return self.keys[block]


@final
class OwnFunction(Function):
    def __init__(self, name: str, graph: OwnGraph) -> None:
        super().__init__(None, name)
        self._graph = graph

    def read_graph(self) -> BlockGraph:
        return self._graph


def function_from_networkx(graph: Any, entry: Hashable | None, weight: str) -> Function:
    """Return a function with the nodes and edges of a directed networkx graph."""
    if not (hasattr(graph, "is_directed") and graph.is_directed()):
        raise InvalidValueError(f"expected a networkx DiGraph or MultiDiGraph, not {graph!r}")
    entry = graph.graph.get("entry") if entry is None else entry
    return function_from_edges(graph.edges(data=weight), entry, str(graph.name or "graph"), graph)


def function_from_edges(
    edges: Iterable[Any], entry: Hashable | None, name: str, nodes: Iterable[Hashable] = ()
) -> Function:
    """Do the work of `Function.from_edges`. `nodes` come first, and need no edges."""
    if isinstance(edges, dict):  # iterating would drop its values in silence
        raise InvalidValueError(
            "give the edges as (source, target[, weight]) tuples, not a mapping"
        )
    leaving: dict[Hashable, list[tuple[Hashable, object]]] = {node: [] for node in nodes}
    for edge in edges:
        source, target, weight = _unpack(edge)
        leaving.setdefault(source, []).append((target, weight))
        leaving.setdefault(target, [])
    keys = list(leaving)
    if not keys and entry is None:
        raise InvalidValueError("a graph without edges needs entry= to name its one block")
    if entry is not None:
        if not _is_hashable(entry) or (keys and entry not in leaving):
            raise InvalidValueError(f"the entry {entry!r} is in none of the edges")
        keys = list(dict.fromkeys([entry, *keys]))
    number = {key: block for block, key in enumerate(keys)}
    successors: list[list[int]] = []
    edge_weights = vec[float]()
    for key in keys:
        targets = [target for target, _ in leaving.get(key, [])]
        weights = [weight for _, weight in leaving.get(key, [])]
        successors.append([number[target] for target in targets])
        if all(weight is None for weight in weights):
            edge_weights = extend(edge_weights, [NO_WEIGHT] * len(targets))
        else:
            edge_weights = extend(edge_weights, checked_weights(key, targets, weights))
    return OwnFunction(str(name), OwnGraph(keys, successors, edge_weights))


def _unpack(edge: Any) -> tuple[Hashable, Hashable, object]:
    parts = listed(edge)
    if parts is None or len(parts) not in (2, 3):
        raise InvalidValueError(
            f"edge {edge!r} is not (source, target) or (source, target, weight)"
        )
    if not (_is_hashable(parts[0]) and _is_hashable(parts[1])):
        raise InvalidValueError(f"edge {edge!r} has a label that is not hashable")
    return parts[0], parts[1], parts[2] if len(parts) == 3 else None


def listed(items: Any) -> list[Any] | None:
    """Return a user's items in order, or None if iterating would not give what they meant."""
    if isinstance(items, str | bytes | Mapping | Set) or not isinstance(items, Iterable):
        return None
    return list(items)


def _is_hashable(label: object) -> bool:
    try:
        hash(label)
    except TypeError:
        return False
    return True


def checked_weights(source: object, targets: Sequence[object], weights: list[Any]) -> list[float]:
    """Return one block's weights as floats in the same ratio. All zeros mean an even split."""
    values = [_checked(source, targets[index], weight) for index, weight in enumerate(weights)]
    largest = max(values, default=0)
    if largest == 0:
        return [1.0] * len(values)
    if 1e-200 < largest < 1e200:
        return [float(value) for value in values]
    return [float(Fraction(value) / Fraction(largest)) for value in values]


def _checked(source: object, target: object, weight: Any) -> Any:
    """Return a weight as an int or a Fraction if it is one, since it may not fit in a float."""
    value = weight
    if isinstance(weight, numbers.Integral):
        value = int(weight)
    elif not isinstance(weight, Fraction):
        is_number = hasattr(weight, "__float__") and not isinstance(weight, str | bytes)
        value = float(weight) if is_number else math.nan
    if 0 <= value < math.inf:
        return value
    edge = f"edge {source!r} -> {target!r}"
    if weight is None:
        raise InvalidValueError(f"{edge} needs a weight, as another edge from that block has one")
    raise InvalidValueError(f"{edge} has the weight {weight!r}; give a finite number, 0 or more")
