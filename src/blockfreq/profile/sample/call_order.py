"""The order in which LLVM 22 annotates functions: callers first, by the profile's own call graph.

Outside cycles any such order gives the same counts. Inside one it decides which samples reach a
function in time, so we follow LLVM: the heaviest spanning tree of the cycle, breadth first.

This matches `buildFunctionOrder` in SampleProfile.cpp, with `ProfiledCallGraph` and
`scc_member_iterator`.
"""

from __future__ import annotations

from collections.abc import Iterable

from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.graph.cfg import cfg_from_successors
from blockfreq.graph.components import find_components
from blockfreq.profile.sample.records import FunctionSamples


def top_down_order(
    records: Iterable[FunctionSamples], further_names: Iterable[str], is_hashed: bool
) -> list[str]:
    """Return every name that the records mention, and the further ones."""
    calls = _call_counts(records)
    for name in further_names:
        calls.setdefault(name, {})
    names = sorted(calls, key=int) if is_hashed else sorted(calls)
    node_of = {name: node for node, name in enumerate(names)}
    callees = [
        sorted([(node_of[callee], count) for callee, count in calls[name].items()])
        for name in names
    ]
    graph = cfg_from_successors([[callee for callee, _ in edges] for edges in callees])
    components = find_components(graph.successors, vec[i64](range(len(names))))
    order: list[int] = []
    for component in range(components.count - 1, -1, -1):
        members = [int(node) for node in components.members.of(component)]
        order += members if len(members) == 1 else _order_cycle(members, callees)
    return [names[node] for node in order]


def _call_counts(records: Iterable[FunctionSamples]) -> dict[str, dict[str, int]]:
    """Return the calls by caller and callee. Every callee is a key of the outer map too."""
    calls: dict[str, dict[str, int]] = {}
    for function in records:
        for record in function.with_inlined():
            made = calls.setdefault(record.name, {})
            for targets in record.targets.values():
                for name, count in targets.items():
                    made[name] = made.get(name, 0) + count
                    if name not in calls:
                        calls[name] = {}
            for inlined in record.callees.values():
                for name, callee in inlined.items():
                    made[name] = made.get(name, 0) + callee.estimate_head()
    return calls


def _order_cycle(members: list[int], callees: list[list[tuple[int, int]]]) -> list[int]:
    group = {node: node for node in members}
    edges = [
        (count, caller, callee)
        for caller in members
        for callee, count in callees[caller]
        if callee in group
    ]
    edges.sort(key=lambda edge: -edge[0])
    tree: dict[int, list[int]] = {node: [] for node in members}
    callers_left = dict.fromkeys(members, 0)
    for _, caller, callee in edges:
        ours, theirs = _representative(group, caller), _representative(group, callee)
        if ours != theirs:
            group[ours] = theirs
            tree[caller].append(callee)
            callers_left[callee] += 1

    order = list(dict.fromkeys([caller for _, caller, _ in edges if callers_left[caller] == 0]))
    position = 0
    while position < len(order):
        for callee in sorted(tree[order[position]]):
            callers_left[callee] -= 1
            if callers_left[callee] == 0:
                order.append(callee)
        position += 1
    return order


def _representative(group: dict[int, int], node: int) -> int:
    while group[node] != node:
        group[node] = group[group[node]]
        node = group[node]
    return node
