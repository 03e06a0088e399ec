import math
from decimal import Decimal
from fractions import Fraction

import pytest

import blockfreq as bf

SOLVERS = ["llvm", "exact", "llvm2014"]
LOOP = [("in", "body"), ("body", "body"), ("body", "out")]


def frequencies(edges, entry=None, **options):
    analysis = bf.analyze(bf.Function.from_edges(edges, entry), **options)
    return {block.name: block.frequency for block in analysis}


@pytest.mark.parametrize("solver", SOLVERS)
def test_any_hashable_labels_work_with_every_solver(solver):
    odd = frozenset({1})
    edges = [(1, "1", 1), (1, (2, 3), 3), ("1", None), ((2, 3), None), (None, odd), ("", odd)]
    expected = {1: 1, "1": 0.25, (2, 3): 0.75, None: 1, odd: 1, "": 0}
    assert frequencies(iter(edges), solver=solver) == pytest.approx(expected)


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_entry_can_be_named_and_can_have_predecessors(solver):
    edges = [("b", "a", 3), ("b", "out", 1), ("a", "b")]
    assert frequencies(edges, "a", solver=solver) == pytest.approx({"a": 4, "b": 4, "out": 1})


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("stay", "leave"),
    [
        (9, 1),
        (0.9, 0.1),
        (9 * 10**400, 10**400),
        (9e307, 1e307),
        (9e-320, 1e-320),
        (9 * 2**70, 2.0**70),
        (Fraction(3), Fraction(1, 3)),
        (Decimal("4.5"), Decimal("0.5")),
    ],
    ids=range(8),
)
def test_weights_of_any_kind_and_size(solver, stay, leave):
    edges = [("in", "body"), ("body", "body", stay), ("body", "out", leave)]
    assert frequencies(edges, solver=solver)["body"] == pytest.approx(10)


def test_numpy_rows_and_scalars():
    np = pytest.importorskip("numpy")
    assert frequencies(np.array([[0, 1, 1], [1, 1, 9], [1, 2, 1]]))[1] == pytest.approx(10)
    assert frequencies([(0, 1, np.float32(1)), (0, 2, np.uint64(3))])[2] == pytest.approx(0.75)


def test_without_weights_llvm_guesses_and_with_zeros_it_splits_evenly():
    assert frequencies(LOOP)["body"] == pytest.approx(32)
    assert frequencies([("a", "b", 0), ("a", "c", 0)], solver="exact")["b"] == 0.5


def test_a_graph_may_be_one_block():
    assert frequencies([], "only") == {"only": 1}


def test_a_predictor_decides_the_branches_without_weights():
    asked = []

    def predictor(block, successors):
        asked.append((block, successors))
        return [99, 1] if block == "body" else None

    edges = [*LOOP, ("out", "x", 1), ("out", "y", 3), ("y", "p"), ("y", "q")]
    found = frequencies(edges, solver="exact", predictor=predictor)
    assert [found[name] for name in ("body", "y", "p")] == pytest.approx([100, 0.75, 0.375])
    assert asked == [("body", ["body", "out"]), ("y", ["p", "q"])]


@pytest.mark.parametrize(
    "weight", [-1, -(10**400), math.nan, math.inf, "3", 1j, None], ids=range(7)
)
def test_a_bad_weight_names_its_edge(weight):
    with pytest.raises(bf.InvalidValueError, match="edge 'a' -> 'c'"):
        bf.Function.from_edges([("a", "b", 1), ("a", "c", weight)])
    with pytest.raises(bf.InvalidValueError, match="edge 'body' -> 'out'"):
        frequencies(LOOP, predictor=lambda *_: [1, weight])


@pytest.mark.parametrize("answer", [[1], [1, 2, 3], 0.5, "12", {0: 5, 1: 5}, {1, 2}])
def test_a_predictor_must_give_one_value_per_successor(answer):
    with pytest.raises(bf.InvalidValueError, match="block 'body'"):
        frequencies(LOOP, predictor=lambda *_: answer)


@pytest.mark.parametrize(
    ("edges", "entry", "words"),
    [
        (LOOP, "start", "entry 'start'"),
        (LOOP, ["in"], "entry"),
        ([], None, "without edges"),
        ([("a",)], None, r"edge \('a',\)"),
        (["ab"], None, "edge 'ab'"),
        ([7], None, "edge 7"),
        ([(["a"], "b")], None, "not hashable"),
        ({("a", "b"): 3}, None, "not a mapping"),
    ],
)
def test_a_malformed_graph_is_refused(edges, entry, words):
    with pytest.raises(bf.InvalidValueError, match=words):
        bf.Function.from_edges(edges, entry)
