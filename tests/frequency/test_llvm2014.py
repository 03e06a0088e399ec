"""No LLVM of 2014 can be run, so the expected values are worked out from the algorithm's rules."""

import random

import pytest

from blockfreq.frequency.exact import solve_exact
from blockfreq.frequency.frequencies import Flag
from blockfreq.frequency.llvm import solve_llvm
from blockfreq.frequency.llvm2014 import solve_llvm2014
from blockfreq.numeric.scaled_number import ScaledNumber
from support.weighted import nested_loops, random_graph, solver_input


def solve(graph):
    return solve_llvm2014(*solver_input(graph))


def printed(result):
    return [
        ScaledNumber(digits, exponent).to_string(result.precision)
        for digits, exponent in zip(result.digits, result.exponent, strict=True)
    ]


def diamond(left, right):
    return [[(1, left), (2, right)], [(3, 1)], [(3, 1)], []]


def test_thirds_are_exact_to_the_last_bit():
    # 2**64 - 1 divides by 3, and a mass m stands for (m + 1) / 2**64.
    result = solve(diamond(1, 2))
    assert list(result.digits) == [1, (2**64 - 1) // 3 + 1, (2**64 - 1) // 3 * 2 + 1, 1]
    assert printed(result) == ["1.0", "0.3333333333", "0.6666666667", "1.0"]


def test_dithering_loses_no_mass():
    fan = [(target, 1) for target in range(1, 8)]
    result = solve([fan, *[[(8, 1)]] * 7, []])
    masses = [digits - 1 for digits in result.digits[1:8]]
    assert sum(masses) == 2**64 - 1
    assert max(masses) - min(masses) == 1


def test_a_quotient_rounds_up_twice():
    # The exit mass is 2**64 / 3 + 2 / 3, so the scale is 3 - 6 / 2**64: 3 * 2**62 - 1.5 at 64 bits,
    # and a hair more. Rounding once would give 3 * 2**62 - 1.
    result = solve(nested_loops(1, 2))
    assert (result.digits[1], result.exponent[1]) == (3 * 2**62, -62)


def test_the_coldest_block_gets_eight_unless_the_spread_is_too_wide():
    assert list(solve(diamond(1, 1)).integer) == [16, 8, 8, 16]
    assert list(solve(nested_loops(4, 10**6)).integer[:5]) == [8 << 12 * k for k in range(5)]
    assert list(solve(nested_loops(5, 10**6)).integer[:6]) == [1 << 12 * k for k in range(6)]
    assert solve(nested_loops(6, 10**6)).integer[6] == 2**64 - 1


def test_a_zero_weight_counts_as_one():
    assert printed(solve(diamond(0, 3)))[1:3] == ["0.25", "0.75"]


def test_weights_past_32_bits_are_shifted_and_rounded():
    # The sum has 34 bits, so each weight is shifted by 3: 12 becomes 2, and 3 is raised to 1.
    result = solve([[(1, 2**32), (1, 2**32), (2, 12), (3, 3)], [], [], []])
    assert list(result.freq[2:]) == pytest.approx([2 / (2**30 + 3), 1 / (2**30 + 3)], rel=1e-8)


def test_loops_stop_at_4096_trips():
    graph = nested_loops(1, 999_999)
    result = solve(graph)
    assert list(result.freq) == [1, 4096, 4096, 1]
    assert list(result.flags) == [0, Flag.CAPPED, Flag.CAPPED, 0]
    assert solve_llvm(*solver_input(graph)).freq[1] == pytest.approx(10**6, rel=1e-3)
    assert not any(solve(nested_loops(1, 4094)).flags)


def test_forward_mass_ignores_back_edges():
    # Block 1 sends 1/4 back, yet all of its mass on. Block 2 sends 1/2 back: 1 / (1 - 3/4) trips.
    result = solve([[(1, 1)], [(1, 1), (2, 3)], [(1, 1), (3, 1)], []])
    assert printed(result) == ["1.0", "4.0", "4.0", "1.0"]


def test_an_irreducible_back_edge_is_skipped():
    # 1 gets 1/2 and gives 3/4 of it to 2, whose way back to 1 is dropped.
    result = solve([[(1, 1), (2, 1)], [(2, 3), (3, 1)], [(1, 3), (3, 1)], []])
    assert printed(result) == ["1.0", "0.5", "0.875", "1.0"]
    assert list(result.flags) == [0, Flag.IRREDUCIBLE, Flag.IRREDUCIBLE, 0]


def test_inside_a_loop_it_adds_mass_that_goes_no_further():
    # Per trip, 2 has 1/2 and 3 has 3/4, of which 3/8 comes too late to 2. 4 gets 5/8; half returns.
    cycle = [[(2, 1), (3, 1)], [(3, 1), (4, 1)], [(2, 1), (4, 1)], [(1, 1), (5, 1)]]
    trips = 1 / (1 - 5 / 16)
    expected = [1, trips, trips * 7 / 8, trips * 3 / 4, trips * 5 / 8, 1]
    assert list(solve([[(1, 1)], *cycle, []]).freq) == pytest.approx(expected, rel=1e-12)


def test_the_entry_may_be_a_loop_header():
    assert printed(solve([[(1, 1)], [(0, 3), (2, 1)], []])) == ["4.0", "4.0", "1.0"]


def test_it_is_right_where_no_flaw_applies():
    rng = random.Random(1)
    graphs = [random_graph(rng, 30, weights=(1, 2, 7), backward=0) for _ in range(30)]
    for graph in [*graphs, nested_loops(5, 99, 7)]:
        exact = solve_exact(*solver_input(graph))
        assert list(solve(graph).freq) == pytest.approx(list(exact.freq), rel=1e-9)
