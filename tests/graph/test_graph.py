"""Graph algorithms against their definitions, on seeded random graphs."""

import random

import pytest
from librt.vecs import vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.graph.cfg import Cfg, cfg_from_successors
from blockfreq.graph.loops import is_reducible


def random_graphs(count=300):
    rng = random.Random(7)
    for _ in range(count):
        size = rng.randint(1, 12)
        yield [rng.choices(range(size), k=rng.choice((0, 1, 2, 2, 3))) for _ in range(size)]


def reach(graph, roots, without=None):
    seen = {root for root in roots if root != without}
    waiting = list(seen)
    while waiting:
        fresh = set(graph[waiting.pop()]) - seen - {without}
        seen |= fresh
        waiting += fresh
    return seen


def reverse(graph):
    return [[a for a, targets in enumerate(graph) if b in targets] for b in range(len(graph))]


def dominated(graph, roots, block):
    return reach(graph, roots) - reach(graph, roots, without=block)


def test_dominators_are_what_every_path_passes():
    for graph in random_graphs():
        tree = cfg_from_successors(graph).dominators()
        for above in range(len(graph)):
            found = {below for below in range(len(graph)) if tree.dominates(above, below)}
            assert found == dominated(graph, [0], above), graph


def test_post_dominators_cover_endless_loops_too():
    for graph in random_graphs():
        blocks = range(len(graph))
        tree = cfg_from_successors(graph).post_dominators()
        assert all(tree.dominates(len(graph), block) for block in blocks)
        exits = [block for block in blocks if not graph[block]]
        if reach(reverse(graph), exits) == set(blocks):
            for above in blocks:
                found = {below for below in blocks if tree.dominates(above, below)}
                assert found == dominated(reverse(graph), exits, above), graph


def test_natural_loops_hold_what_reaches_their_back_edges():
    for graph in random_graphs():
        expected = {}
        for header in reach(graph, [0]):
            under = dominated(graph, [0], header)
            latches = [block for block in under if header in graph[block]]
            if latches:
                expected[header] = reach(reverse(graph), latches, header) & under | {header}
        loops = cfg_from_successors(graph).loops()
        assert {loops.header[n]: set(loops.blocks(n)) for n in range(loops.count)} == expected
        for loop in range(loops.count):
            around = [h for h, blocks in expected.items() if loops.header[loop] in blocks]
            assert loops.depth[loop] == len(around)


def test_components_are_mutually_reachable_and_in_reverse_topological_order():
    for graph in random_graphs():
        component = cfg_from_successors(graph).components().component
        live = reach(graph, [0])
        assert {block for block in range(len(graph)) if component[block] != NONE} == live
        for a in live:
            for b in reach(graph, [a]):
                assert component[b] <= component[a]
                assert (component[b] == component[a]) == (a in reach(graph, [b]))


def test_reverse_postorder_takes_successors_in_operand_order():
    assert list(cfg_from_successors([[1, 2], [3], [3], [], [0]]).order().blocks) == [0, 2, 1, 3]


@pytest.mark.parametrize(
    ("graph", "expected"), [([[1], [2], [1, 3], []], True), ([[1, 2], [2], [1]], False)]
)
def test_a_cycle_with_two_entries_is_irreducible(graph, expected):
    cfg = cfg_from_successors(graph)
    assert is_reducible(cfg.successors, cfg.order(), cfg.loops()) is expected


def test_predecessors_come_last_use_first_unless_reordered():
    first_edge, target = vec[i64]([0, 3, 4, 5, 5]), vec[i64]([1, 2, 3, 3, 3])
    assert list(Cfg(first_edge, target).predecessors().of(3)) == [2, 1, 0]
    assert list(Cfg(first_edge, target, {3: [1, 2, 0]}).predecessors().of(3)) == [0, 2, 1]
