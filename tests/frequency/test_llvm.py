import random
import re

import pytest
from librt.strings import BytesWriter

from blockfreq.frequency.counts import profile_count
from blockfreq.frequency.exact import solve_exact
from blockfreq.frequency.frequencies import Flag
from blockfreq.frequency.llvm import solve_llvm
from blockfreq.numeric.scaled import write_scaled
from support.tools import needs, opt_printout
from support.weighted import as_ir, nested_loops, random_graph, solver_input


def printed(graph, header_weights=None):
    result = solve_llvm(*solver_input(graph), header_weights)
    lines = []
    for block in range(len(graph)):
        out = BytesWriter()
        write_scaled(out, result.digits[block], result.exponent[block], 5)
        lines.append((out.getvalue().decode(), str(result.integer[block])))
    return lines


def assert_same_as_opt(cases, folder):
    path = folder / "graphs.ll"
    path.write_text("".join(as_ir(f"f{k}", *case) for k, case in enumerate(cases)))
    functions = opt_printout(path).decode().split("block-frequency-info:")[1:]
    for case, text in zip(cases, functions, strict=True):
        assert printed(*case) == re.findall(r"float = (\S+), int = (\d+)", text), case


def random_case(rng, size, **shape):
    graph = random_graph(rng, size, **shape)
    chosen = rng.sample(range(size), rng.choice((0, 0, 1, size // 2)))
    return graph, {block: rng.choice((0, 1, 7, 2**20, 2**40)) for block in chosen}


@needs("opt-22")
def test_random_graphs_match_opt(tmp_path):
    rng = random.Random(1)
    cases = [
        random_case(rng, rng.randint(2, 40), backward=rng.choice((0, 0.1, 0.4))) for _ in range(300)
    ]
    assert_same_as_opt(cases, tmp_path)


@needs("opt-22")
def test_lists_too_long_to_sort_match_opt(tmp_path):
    """Past 128 targets or headers, the order of LLVM's hash tables shows in the last bits."""
    rng = random.Random(2)
    cases = [random_case(rng, 900, backward=0.45, weights=(1, 2, 3)) for _ in range(4)]
    for targets in (rng.sample(range(1, 200), 199), rng.choices(range(1, 3000), k=200)):
        switch = [(target, rng.randint(1, 999)) for target in targets]
        cases.append(([switch, *([(block + 1, 1)] for block in range(1, 3000)), []], None))
    assert_same_as_opt(cases, tmp_path)


@needs("opt-22")
def test_values_that_overflow_a_scaled_number_match_opt(tmp_path):
    cases = [(nested_loops(560, 2**31), None), (nested_loops(700, 10**8 + 7, 3), None)]
    assert_same_as_opt(cases, tmp_path)


def test_the_entry_may_be_a_loop_header():
    result = solve_llvm(*solver_input([[(0, 1), (1, 1)], [(0, 3), (2, 1)], []]))
    assert list(result.freq) == pytest.approx([8, 4, 1])


def flagged(graph, flag):
    flags = solve_llvm(*solver_input(graph)).flags
    return [block for block in range(len(graph)) if flags[block] & flag]


def test_an_endless_loop_and_those_inside_it_are_capped():
    graph = [[(1, 1), (4, 1)], [(2, 1)], [(2, 1), (3, 1)], [(1, 1)], []]
    assert flagged(graph, Flag.CAPPED) == [1, 2, 3]


def test_blocks_54_bits_colder_than_the_hottest_are_clamped():
    assert flagged(nested_loops(2, 2**30), Flag.CLAMPED) == [0, 5]
    assert flagged(nested_loops(2, 2**20), Flag.CLAMPED) == []


def test_irreducible_flow_is_flagged_until_its_exits_meet():
    cycle = [[(1, 1), (2, 1)], [(2, 3), (3, 1)], [(1, 9), (4, 1)]]
    after = [[(5, 1)], [(5, 1)], [(6, 1), (7, 1)], [], []]
    assert flagged(cycle + after, Flag.IRREDUCIBLE) == [1, 2, 3, 4]


def test_blocks_without_a_flag_are_right():
    rng = random.Random(3)
    for _ in range(150):
        graph = random_graph(rng, 25, weights=(1, 2, 5), backward=0.12, degree=2)
        ours, exact = solve_llvm(*solver_input(graph)), solve_exact(*solver_input(graph))
        for block, flags in enumerate(ours.flags):
            assert flags or ours.freq[block] == pytest.approx(exact.freq[block], rel=1e-4), graph


def test_counts_round_half_up_and_saturate():
    assert [profile_count(3, integer, 8) for integer in (0, 1, 4, 8)] == [0, 0, 2, 3]
    assert profile_count(2**63, 2**54, 2**54) == 2**63
    assert profile_count(2**63, 2**54, 1) == 2**64 - 1
