import json
import random

import pytest

import blockfreq as bf
from support.tools import CASES, blockfreq

ONE = 2**31
LATCH = [("latch", "head", 9), ("latch", "out", 1)]


def analysis_of(edges, **options):
    return bf.analyze(bf.Function.from_edges([("in", "head"), *edges]), **options)


def only_loop(edges, **options):
    (loop,) = bf.vector_loops(analysis_of(edges), **options)
    return loop


def column(loop, field):
    return {row.block.name: getattr(row, field) for row in loop.blocks}


def test_the_rare_store_as_json_and_as_text():
    path = CASES / "vector-rare-store.ll"
    (loop,) = json.loads(blockfreq("vector", path, "--format", "json").stdout)["loops"]
    assert (loop["function"], loop["header"], loop["cross_check"]) == ("f", "loop", True)
    assert [
        (b["name"], b["numerator"], b["divisor"], b["flat_divisor"]) for b in loop["blocks"]
    ] == [
        ("loop", ONE, 1, 1),
        ("keep", 2**24, 128, 2),
        ("latch", ONE, 1, 1),
    ]
    rows = [line.split() for line in blockfreq("vector", path).stdout.decode().splitlines()]
    assert ["keep", "0.78%", "0x01000000", "128", "2"] in rows


def test_a_file_without_loops_says_so():
    process = blockfreq("vector", CASES / "unnamed-blocks.ll")
    assert (process.stdout, b"no loops" in process.stderr) == (b"", True)


def test_probabilities_multiply_and_divisors_round_to_nearest():
    branches = [("head", "a", 2), ("head", "latch", 3), ("a", "b", 1), ("a", "c", 2), ("a", "z", 0)]
    loop = only_loop([*branches, ("b", "latch"), ("c", "latch"), ("z", "latch"), *LATCH])
    shares = {"head": 1, "a": 2 / 5, "b": 2 / 15, "c": 4 / 15, "z": 0, "latch": 1}
    assert column(loop, "probability") == pytest.approx(shares, abs=1e-9)
    divisors = column(loop, "divisor")
    assert [divisors[name] for name in ("a", "c", "z", "latch")] == [3, 4, None, 1]
    assert loop.cross_check is True


def test_what_follows_a_branch_without_weights_is_a_guess_or_unknown():
    edges = [("head", "a", 1), ("head", "b", 3), ("a", "latch"), ("b", "c"), ("b", "latch")]
    edges += [("c", "latch"), *LATCH]
    loop = only_loop(edges)
    assert [name for name, is_guess in column(loop, "is_guess").items() if is_guess] == ["c"]
    assert column(loop, "numerator")["c"] == ONE * 3 // 8
    strict = only_loop(edges, weights_only=True)
    known = {"head": ONE, "a": ONE // 4, "b": ONE * 3 // 4}
    assert column(strict, "numerator") == known | {"c": None, "latch": None}
    assert strict.cross_check is True


def test_a_loop_left_from_its_header_has_no_cross_check_and_no_mask():
    loop = only_loop([("head", "body"), ("head", "out"), ("body", "head")])
    body = loop.blocks[1]
    assert (body.numerator, body.is_guess, body.flat_divisor) == (ONE * 31 // 32, True, 1)
    assert loop.cross_check is None


def test_blocks_that_can_run_twice_in_an_iteration_are_unknown():
    cycle = [("head", "a"), ("head", "b"), ("a", "b"), ("b", "a"), ("b", "latch")]
    numerators = column(only_loop([*cycle, *LATCH]), "numerator")
    assert numerators == {"head": ONE, "a": None, "b": None, "latch": None}


def test_only_innermost_loops_are_listed():
    inner = [("head", "one"), ("one", "one"), ("one", "two"), ("two", "two"), ("two", "latch")]
    assert [loop.header.name for loop in bf.vector_loops(analysis_of([*inner, *LATCH]))] == [
        "one",
        "two",
    ]


@pytest.mark.parametrize("solver", ["llvm", "exact", "llvm2014"])
def test_the_cross_check_holds_on_random_bodies(solver):
    rng = random.Random(1)
    for _ in range(40):
        size = rng.randint(2, 20)
        edges = [("head", 0), (size, "latch"), *LATCH]
        for block in range(size):
            targets = [block + 1, *rng.choices(range(block + 1, size + 1), k=rng.choice((0, 1, 2)))]
            edges += [(block, target, rng.choice((1, 3, 1000))) for target in targets]
        assert bf.vector_loops(analysis_of(edges, solver=solver))[0].cross_check is True


@pytest.mark.parametrize(("error", "verdict"), [(3, True), (4, False), (2**24, False)])
def test_the_cross_check_fails_on_a_wrong_probability(error, verdict):
    """The tolerance is one unit for each of the loop's three blocks."""
    analysis = bf.analyze(bf.load(CASES / "vector-rare-store.ll")["f"])
    taken, other = analysis["loop"].edges
    analysis.probabilities.prob[taken.id] += error
    analysis.probabilities.prob[other.id] -= error
    assert bf.vector_loops(analysis)[0].cross_check is verdict
