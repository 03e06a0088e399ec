"""Programs that are really built and run, against opt-22 and against their own counts."""

import re
from collections import Counter

import pytest

import blockfreq as bf
from support.counters import build_and_run, measure_all, opt_annotation, our_annotation
from support.tools import CASES, ROOT, needs, run

PROGRAMS = ROOT / "tests" / "programs"

pytestmark = needs("clang-22", "clang++-22", "opt-22", "llvm-profdata-22")


def has_rust_22():
    return b"LLVM version: 22" in run("rustc", "-vV").stdout


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        ("tally.c", ["-O2"]),
        ("tally.c", ["-O0", "-g"]),
        ("tally.c", ["-O1", "-fno-builtin", "-mllvm", "-pgo-instrument-entry"]),
        ("escapes.cpp", ["-O2", "-std=c++20"]),
        ("race.c", ["-O2", "-pthread"]),
        pytest.param("words.rs", ["-Copt-level=1"], marks=needs("rustc")),
    ],
)
def test_every_form_of_a_real_profile_gives_the_weights_of_opt(source, flags, tmp_path):
    if source.endswith(".rs") and not has_rust_22():
        pytest.skip("needs a rustc with LLVM 22")
    ir, raw, _ = build_and_run(PROGRAMS / source, tmp_path, *flags)
    indexed, text, saved = (tmp_path / name for name in ("indexed", "text", "saved"))
    run("llvm-profdata-22", "merge", raw, "-o", indexed)
    run("llvm-profdata-22", "merge", "--text", raw, "-o", text)
    bf.load_profile(raw).save(saved)
    module = bf.load(ir)

    forms = {bf.annotate(module, bf.load_profile(path)) for path in (raw, indexed, text, saved)}

    assert len(forms) == 1
    ours = our_annotation(forms.pop(), tmp_path / "annotated.ll")
    assert ours == opt_annotation(ir, indexed) == opt_annotation(ir, saved)
    for name, measurement in measure_all(module, bf.load_profile(raw)).items():
        assert (name, measurement.match, measurement.misfits) == (name, "matched", [])


@pytest.fixture(scope="module")
def tally(tmp_path_factory):
    return build_and_run(PROGRAMS / "tally.c", tmp_path_factory.mktemp("tally"), "-O2")


def test_counts_equal_those_that_the_program_keeps_itself(tally):
    ir, raw, output = tally
    module = bf.load(ir)
    measurements = measure_all(module, bf.load_profile(raw))
    counted = Counter()
    for function in module:
        body = function.read_body()
        for index in range(len(body.opcode)):
            if seen := re.search(r"@note\(i32 noundef (\d+)\)", body.text(index)):
                counted[seen[1]] += measurements[function.name].block_counts[body.block_of(index)]

    assert len(counted) == 14
    assert counted == {mark: int(count) for mark, count in map(str.split, output.splitlines())}


def test_indirect_calls_name_their_targets(tally):
    ir, raw, _ = tally
    targets = measure_all(bf.load(ir), bf.load_profile(raw))["main"].call_targets
    assert list(targets.values()) == [[("twice", 2250), ("negate", 750)]]


def test_clang_takes_a_saved_profile_with_its_value_profiles(tally, tmp_path):
    _, raw, _ = tally
    bf.load_profile(raw, raw).save(tmp_path / "ours")
    run("llvm-profdata-22", "merge", raw, raw, "-o", tmp_path / "theirs")
    command = ["clang-22", "-O2", "-S", "-emit-llvm", "-Werror", PROGRAMS / "tally.c", "-o", "-"]

    ours, theirs = (
        run(*command, f"-fprofile-use={tmp_path / n}").stdout for n in ("ours", "theirs")
    )

    assert ours == theirs
    assert b'"function_entry_count", i64 6000' in ours


def test_opt_optimises_with_what_annotate_writes(tally, tmp_path):
    ir, raw, _ = tally
    (tmp_path / "annotated.ll").write_text(bf.annotate(bf.load(ir), bf.load_profile(raw)))
    pipeline = "-passes=default<O2>,require<profile-summary>,function(print<block-freq>)"
    printout = run("opt-22", "-disable-output", pipeline, tmp_path / "annotated.ll").stderr
    assert re.search(rb"info: classify\n.*count = 3000\n", printout)


def test_a_hint_that_was_flipped_after_the_run_is_a_misfit(tmp_path):
    _, raw, _ = build_and_run(CASES / "hint-flip.c", tmp_path, "-O2", "-DHINT=1")
    profile = bf.load_profile(raw.rename(tmp_path / "old"))
    misfits = {}
    for hint in (1, 0):
        ir, _, _ = build_and_run(CASES / "hint-flip.c", tmp_path, "-O2", f"-DHINT={hint}")
        misfits[hint] = measure_all(bf.load(ir), profile)["pick"].misfits
    assert misfits == {1: [], 0: [(0, -800)]}
