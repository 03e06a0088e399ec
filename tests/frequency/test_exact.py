import math
import random
import sys
from fractions import Fraction

import pytest
from librt.vecs import vec

from blockfreq.frequency.counts import block_count
from blockfreq.frequency.exact import solve_exact
from blockfreq.frequency.flow import solve_flow
from blockfreq.frequency.frequencies import Flag
from blockfreq.graph.cfg import cfg_from_successors
from blockfreq.graph.probabilities import NO_WEIGHT
from support.weighted import nested_loops, random_graph, solver_input


def reached(graph, start):
    found = [start]
    for block in found:
        found += {target for target, weight in graph[block] if weight} - set(found)
    return set(found)


def by_fractions(graph):
    """Gauss-Jordan elimination over fractions. A block that is sure to recur is infinite."""
    reach = {block: reached(graph, block) for block in reached(graph, 0)}
    endless = {b for b in reach if graph[b] and all(b in reach[other] for other in reach[b])}
    blocks = sorted(set(reach) - endless)
    rows = {block: {block: Fraction(1), "in": Fraction(block == 0)} for block in blocks}
    for source in blocks:
        total = sum(weight for _, weight in graph[source])
        for target, weight in graph[source]:
            if target in rows:
                rows[target][source] = rows[target].get(source, 0) - Fraction(weight, total)
    for block in blocks:
        pivot = rows[block] = {
            key: value / rows[block][block] for key, value in rows[block].items()
        }
        for row in rows.values():
            if row is not pivot and (factor := row.get(block)):
                row.update({key: row.get(key, 0) - factor * value for key, value in pivot.items()})
    values = {block: rows[block]["in"] for block in blocks} | dict.fromkeys(endless, math.inf)
    return [values.get(block, 0) for block in range(len(graph))]


def exact(graph):
    return solve_exact(*solver_input(graph))


def close_to(values):
    return pytest.approx([float(value) for value in values], rel=1e-12, abs=0)


@pytest.mark.parametrize("weights", [(0, 1, 2, 3, 1000), (1, 5, 10**9)])
def test_random_graphs_match_fractions(weights):
    rng = random.Random(3)
    for _ in range(60):
        graph = random_graph(rng, rng.randint(2, 50), weights)
        expected = by_fractions(graph)
        result = exact(graph)
        assert list(result.freq) == close_to(expected), graph
        assert list(result.flags) == [Flag.INFINITE * (value == math.inf) for value in expected]


def test_stiff_nested_loops_keep_their_digits():
    graph = nested_loops(8, 10**9 - 1)
    assert list(exact(graph).freq) == close_to(by_fractions(graph))


def test_values_beyond_floats_spoil_nothing_else():
    result = exact(nested_loops(100, 10**9 - 1))
    assert [result.freq[block] for block in (0, 1, 34, 201)] == close_to([1, 1e9, 1e306, 1])
    assert result.freq[100] == math.inf
    assert not any(result.flags)
    assert (result.digits[100] << result.exponent[100]) / 10**900 == pytest.approx(1, rel=1e-12)


def test_a_way_out_rarer_than_any_float_is_still_taken():
    chain = [[(1, 1), (block + 1, 1)] for block in range(1, 1201)]
    assert exact([[(1, 1)], *chain, []]).freq[1201] == pytest.approx(1, rel=1e-12)


def test_probabilities_stand_in_for_missing_weights():
    cfg, probabilities = solver_input([[(1, 1)], [(1, 999_999), (2, 1)], []])
    assert solve_exact(cfg, probabilities).freq[1] == pytest.approx(10**6, rel=1e-12)
    probabilities.weight = vec[float]([NO_WEIGHT] * 3)
    assert solve_exact(cfg, probabilities).freq[1] == pytest.approx(2**31 / 2147, rel=1e-12)


def test_the_entry_may_be_in_a_loop():
    assert list(exact([[(0, 1), (1, 1)], [(0, 3), (2, 1)], []]).freq) == close_to([8, 4, 1])
    assert list(exact([[(0, 1)]]).freq) == [math.inf]


def test_counts_do_not_pass_through_the_integers():
    result = exact(nested_loops(3, 2**20 - 1))
    assert [block_count(result, block, 8) for block in range(4)] == [8, 2**23, 2**43, 2**63]
    assert block_count(exact([[(1, 1)], [(1, 1)]]), 1, 8) is None


def tangle(size, degree, weights):
    """Return a graph with no sparse part, and one exit."""
    rng = random.Random(4)
    graph = [
        [(target, rng.choice(weights)) for target in rng.sample(range(size), degree)]
        for _ in range(size)
    ]
    graph[7].append((size, 1))
    return [*graph, []]


def assert_balanced(graph, freq):
    inflow = [1.0] + [0.0] * (len(graph) - 1)
    for source, edges in enumerate(graph):
        total = sum(weight for _, weight in edges)
        for target, weight in edges:
            inflow[target] += freq[source] * weight / total
    assert list(freq) == close_to(inflow)
    assert freq[-1] == pytest.approx(1, rel=1e-12)


def test_a_dense_core_matches_fractions():
    graph = tangle(24, 18, (1, 9, 10**8))
    assert list(exact(graph).freq) == close_to(by_fractions(graph))


def test_a_core_too_stiff_for_plain_floats_is_still_solved():
    graph = tangle(24, 18, (1, 9))
    cfg, probabilities = solver_input(graph)
    probabilities.weight[cfg.first_edge[8] - 1] = 1e-320
    assert solve_exact(cfg, probabilities).freq[24] == pytest.approx(1, rel=1e-12)


def test_a_large_core_goes_to_numpy():
    pytest.importorskip("numpy")
    graph = tangle(720, 30, (1, 9, 10**6))
    assert_balanced(graph, exact(graph).freq)
    assert "blockfreq.frequency.dense_numpy" in sys.modules


def calls(successors, gains, injected):
    graph = cfg_from_successors(successors).successors
    flow = solve_flow(graph, vec[float](gains), vec[float](injected))
    return [flow.amount(node) for node in range(graph.count)], list(flow.diverges)


def test_gains_may_exceed_one():
    amounts, diverges = calls([[1], [2, 3], [1], []], [10.0, 1e9, 2.0, 5e-10], [1.0, 0.0, 0.0, 3.0])
    assert amounts == close_to([1, 20, 2e10, 43])
    assert not any(diverges)


@pytest.mark.parametrize("gain", [0.5, 0.75, math.inf])
def test_runaway_recursion_is_marked(gain):
    amounts, diverges = calls(
        [[1], [2], [1, 3], [], [4]], [1.0, 2.0, gain, 1.0, 9.0], [1.0] + [0.0] * 4
    )
    assert amounts == [1, math.inf, math.inf, math.inf, 0]
    assert diverges == [0, 1, 1, 0, 0]
