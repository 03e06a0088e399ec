"""Profiles of -fprofile-instr-generate, with llvm-cov and -fprofile-instr-use as the oracles."""

import json
import shutil

import pytest

import blockfreq as bf
from support.coverage import (
    COVERAGE_FLAGS,
    conditions_by_llvm_cov,
    counted_run,
    unmatched_conditions,
)
from support.sampled import weights_in
from support.tools import CASES, ROOT, needs, run

pytestmark = needs("clang++-22", "llvm-cov-22", "opt-22")

SOURCE = ROOT / "tests" / "programs" / "conditions.cpp"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    program = tmp_path_factory.mktemp("front-end") / "conditions"
    run("clang++-22", "-O2", *COVERAGE_FLAGS, SOURCE, "-o", program)
    counted_run(program)
    return program


@pytest.fixture(scope="module")
def raw(program):
    return program.with_suffix(".profraw")


@pytest.mark.parametrize(("suffix", "flags"), [(".profraw", "-O2"), (".profdata", "-O0")])
def test_each_condition_has_the_counts_of_llvm_cov(program, suffix, flags):
    profile = bf.load_profile(program.with_suffix(suffix))
    module = bf.load(SOURCE, flags=flags, profile=profile)
    expected = conditions_by_llvm_cov(program, program.with_suffix(".profdata"))
    assert sum(map(len, expected.values())) > 20
    for name, conditions in expected.items():
        assert unmatched_conditions(module[name], profile, conditions) == [], name


def test_annotate_writes_the_weights_of_clang(program, raw, command, tmp_path):
    ours, theirs = tmp_path / "ours.ll", tmp_path / "clang.ll"
    assert command("annotate", SOURCE, "-p", raw, "--flags=-O0", "-o", ours).status == 0
    use = f"-fprofile-instr-use={program.with_suffix('.profdata')}"
    run("clang++-22", use, "-S", "-emit-llvm", SOURCE, "-o", theirs)
    found, expected = weights_in(ours), weights_in(theirs)
    for name in ("_ZL5logici", "_Z5loopsi", "_Z5casesi", "main"):
        assert found[name][0] == expected[name][0]
        left = [*found[name][1].values()]
        for weights in expected[name][1].values():
            assert weights in left, name
            left.remove(weights)


def test_hints_are_exact(raw):
    found = bf.hints(bf.load_all(SOURCE, profile=bf.load_profile(raw)))
    numbers = [0, *range(1000)]  # the static's initialiser calls `logic` too
    later = [n for n in numbers if not (n % 3 == 0 and n % 5) and n % 7]
    trips = [min(n % 11, 8 if n % 13 else 1) for n in range(1000)]
    assert {hint.written.location.line: (hint.runs, hint.hits) for hint in found} == {
        12: (1001, sum(n % 3 == 0 for n in numbers)),
        14: (len(later), sum(n <= 100 for n in later)),
        24: (sum(trips), sum(trips) - trips.count(8)),
        49: (1000, sum(n % 9 == 5 for n in range(1000))),
    }
    assert sorted(hint.verdict for hint in found) == ["right", "wrong", "wrong", "wrong"]


def test_the_other_commands_take_it(program, raw, command, tmp_path):
    def report(name, *arguments):
        return json.loads(command(name, *arguments, "--format=json").out)

    spots = report("hot", SOURCE, "-p", raw)["spots"]
    assert {spot["demangled"]: spot["runs"] for spot in spots}["loops(int)"] == 1000
    assert report("score", SOURCE, "-p", raw)["total"]["executions"] > 10_000
    assert {each["code"] for each in report("check", SOURCE, "-p", raw)["findings"]} == {
        "wrong-hint"
    }
    blamed = report("blame", SOURCE, "-p", raw, "--passes=function(sroa)")
    assert blamed["summary"]["judged"] >= 4
    assert command("view", SOURCE, "-p", raw, "-o", tmp_path / "page.html").status == 0
    longer, _ = counted_run(type(program)(shutil.copy(program, tmp_path)), "twice")
    changes = report("diff", raw, longer, "--ir", SOURCE)["findings"]
    assert "_ZL5logici" in {each["function"] for each in changes}


def test_a_database_and_a_captured_build_take_it(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(CASES / "spin.c", tmp_path)
    words = ["clang-22", "-O1", "-fprofile-instr-generate", "spin.c", "-o", "spin"]
    run(*words)
    raw, _ = counted_run(tmp_path / "spin", "3")
    entry = {"directory": str(tmp_path), "file": "spin.c", "arguments": words}
    (tmp_path / "compile_commands.json").write_text(json.dumps([entry]))
    assert command("build", "--", "sh", "-c", "$CC -O1 spin.c -o plain").status == 0
    for files in (["compile_commands.json"], []):
        (hint,) = json.loads(command("hints", *files, "-p", raw, "--format=json").out)["hints"]
        assert (hint["runs"], hint["hits"]) == (30_000, 7_500)


def test_a_changed_function_is_stale(raw, tmp_path):
    source = tmp_path / SOURCE.name
    source.write_text(SOURCE.read_text().replace("while (sum > 9)", "if (sum > 9)"))
    profile = bf.load_profile(raw)
    module = bf.load(source, profile=profile)
    matches = [bf.analyze(module[f], profile=profile).profile_match for f in ("_Z5loopsi", "main")]
    assert matches == ["stale", "matched"]


def test_ir_and_other_counters_are_refused(raw, command):
    status, _, err = command("show", CASES / "stale-samples.ll", "-p", raw)
    assert status == 2 and "only clang can place" in err and "Give the source" in err
    status, _, err = command("show", SOURCE, "-p", raw, "-p", CASES / "wrapped-counter.profraw")
    assert status == 2 and "Give profiles of one kind" in err


@needs("rustc")
def test_rusts_coverage_is_refused_with_the_remedy(raw, command):
    status, _, err = command("show", ROOT / "tests" / "programs" / "words.rs", "-p", raw)
    assert status == 2 and "-Cinstrument-coverage" in err and "-Cprofile-generate" in err
