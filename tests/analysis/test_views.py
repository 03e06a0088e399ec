"""The views, on cases whose right values can be worked out by hand."""

import math

import pytest

import blockfreq as bf
from support.tools import CASES


def analysis_of(case, name="f", **options):
    return bf.analyze(bf.load(CASES / case)[name], **options)


def test_parallel_edges_keep_their_own_probabilities():
    analysis = analysis_of("unnamed-blocks.ll")
    edges = analysis.entry.edges
    assert [edge.target.name for edge in edges] == ["4", "3", "3", "3", "2"]
    assert [edge.probability for edge in edges] == pytest.approx([0.05, 0.1, 0.3, 0.5, 0.05])
    assert {block.name: block.frequency for block in analysis} == pytest.approx(
        {"1": 1, "2": 0.05, "3": 0.9, "4": 1}
    )
    assert edges[3].branch_probability == bf.BranchProbability(1, 2)
    assert [block.name for block in analysis["4"].predecessors] == ["1", "2", "3"]
    assert analysis["4"].dominator == analysis.entry


def test_loops_and_counts():
    analysis = analysis_of("vector-rare-store.ll", solver="exact")
    (loop,) = analysis.loops
    assert [block.name for block in loop.blocks] == ["loop", "keep", "latch"]
    assert (loop.header.name, loop.depth, loop.parent) == ("loop", 1, None)
    assert loop.trips == pytest.approx(1024)
    assert analysis["keep"].loop == loop
    assert analysis["keep"].count == 80
    assert analysis["loop"].edges[0].frequency == pytest.approx(8)
    assert [block.name for block in analysis.hottest(3)] == ["loop", "latch", "keep"]


def test_an_endless_loop_is_flagged_by_both_solvers():
    assert analysis_of("server-loop.ll", "no_exit")["work"].flags == ("capped",)
    work = analysis_of("server-loop.ll", "no_exit", solver="exact")["work"]
    assert (work.frequency, work.flags) == (math.inf, ("infinite",))


def test_locations():
    analysis = analysis_of("stale-samples.ll")
    assert [str(block.location) for block in analysis] == [f"pick.c:{n}" for n in (13, 14, 16, 17)]
    assert analysis.entry.edges[0].location.line == 13


def test_a_predictor_yields_to_weights_and_may_pass():
    asked = []

    def predictor(block, successors):
        asked.append((block, successors))
        return [1, 3]

    analysis = analysis_of("server-loop.ll", "fatal_exit", predictor=predictor)
    assert asked == [("retry", ["fatal", "work"])]
    assert (analysis["retry"].edges[0].probability, analysis["retry"].reason) == (0.25, "predictor")
    passed = analysis_of("server-loop.ll", "fatal_exit", predictor=lambda *_: None)
    assert passed["retry"].reason == "noreturn"


def test_wrong_names_and_choices_are_named():
    module = bf.load(CASES / "unnamed-blocks.ll")
    with pytest.raises(KeyError, match="does not define a function named 'g'"):
        module["g"]
    with pytest.raises(bf.BlockfreqError, match="no block named 'nowhere'"):
        bf.analyze(module["f"])["nowhere"]
    with pytest.raises(ValueError, match="unknown solver 'best'"):
        bf.analyze(module["f"], solver="best")
