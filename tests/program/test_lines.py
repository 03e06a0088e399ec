"""Lines and loops of inlined code."""

import pytest

import blockfreq as bf
from support.inlined import deeply_inlined


def load(folder, text):
    (folder / "deep.ll").write_text(text)
    return bf.load(folder / "deep.ll")


def test_a_line_has_the_instructions_of_all_that_was_inlined_at_it(tmp_path):
    module = load(tmp_path, deeply_inlined(1200))  # deeper than Python may recurse
    spots = bf.hot(module, by="line")
    assert [spot.location.line for spot in spots] == list(range(1, 1201))
    assert [spot.instructions for spot in spots] == pytest.approx(range(64 * 1200, 0, -64))
    assert sorted(s.location.line for s in bf.hot(module, by="loop")) == list(range(1, 1201))


def test_a_recursive_call_counts_once_at_its_line(tmp_path):
    spots = bf.hot(load(tmp_path, deeply_inlined(4).replace("line: 3,", "line: 1,")), by="line")
    assert {spot.location.line: spot.instructions for spot in spots} == {1: 256, 2: 192, 4: 64}


def test_the_first_line_of_a_function_runs_once_for_each_call(tmp_path):
    text = deeply_inlined(1).replace('"f0",', '"f0", line: 7,')
    text = text.replace(
        "br label %b0", "br i1 undef, label %b0, label %x\nx:\n  unreachable, !dbg !3"
    )
    spots = bf.hot(load(tmp_path, text + "\n!3 = !DILocation(line: 7, scope: !10)"), by="line")
    assert {spot.location.line: spot.runs for spot in spots}[7] == 1
