"""Taken jumps and machine blocks' counts, against programs whose branches go known ways."""

import json
import shutil

import pytest

import blockfreq as bf
from blockfreq.audit.machine.layout import Candidate, choose_fall_throughs
from blockfreq.profile.callgrind.counts import ObjectCounts, Transfer
from blockfreq.profile.callgrind.profile import CallgrindProfile
from blockfreq.report.json import render_json
from support.fuzzing import fuzz
from support.machine import SHAPES, build, on_x86
from support.tools import blockfreq, needs, run

pytestmark = [needs("clang-22", "valgrind", "llvm-objdump-22", "llvm-symbolizer-22"), on_x86]

CALLGRIND = ("valgrind", "-q", "--tool=callgrind", "--dump-instr=yes", "--collect-jumps=yes")
# Each test of `x` is true for 900 of 1,000 calls.
SOURCE = """\
#define F(name) __attribute__((noinline)) void name(int x)
volatile int a, b;
F(guessed) { if (x == 0) { a = 1; a = 2; } else { b = 1; } b = b * a; }
F(hinted) { if (__builtin_expect(x == 0, 0)) { a = 1; a = 2; } else { b = 1; } b = b * a; }
F(mended) { if (__builtin_expect(x == 0, 1)) { a = 1; a = 2; } else { b = 1; } b = b * a; }
int main(void) {
#pragma clang loop unroll(disable)
  for (int i = 0; i < 1000; i++) { guessed(i % 10 == 0); hinted(i % 10 == 0); mended(i % 10 == 0); }
}
"""


def counted(program):
    """Run callgrind as a user does, on a copy without the DWARF 5 that an old one cannot read."""
    copy = program.with_suffix(".copy")
    run("llvm-objcopy-22", "--strip-debug", program, copy)
    run(*CALLGRIND, f"--callgrind-out-file={program}.out", copy)
    return bf.load_profile(f"{program}.out")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    source = tmp_path_factory.mktemp("jumps") / "ways.c"
    source.write_text(SOURCE)
    return build(source, source.with_suffix(""), "-mllvm", "-tail-dup-placement=false")


@pytest.fixture(scope="module")
def profile(program):
    return counted(program)


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return build(SHAPES, tmp_path_factory.mktemp("shapes") / "shapes")


@pytest.mark.parametrize(
    ("function", "line", "count", "cause"),
    [("guessed", 3, 900, "wrong-guess"), ("hinted", 4, 900, "wrong-hint")],
)
def test_a_misjudged_branch_is_the_cause(program, profile, function, line, count, cause):
    jumps = bf.jumps(bf.load(program), profile, functions=function)
    jump = jumps[0]
    assert (jump.count, jump.cause, jump.cause_location.line) == (count, cause, line)
    assert jump.measured == 0.9 and jump.believed < 0.5
    assert jumps.saved > 0


def test_the_estimate_is_what_the_right_hint_saves(program, profile):
    hinted, mended = (
        bf.jumps(bf.load(program), profile, functions=f) for f in ("hinted", "mended")
    )
    assert (hinted.taken, mended.taken) == (1800, 200)
    assert (hinted.saved, mended.saved) == (1600, 0)
    assert mended.by_cause == {"layout": 200}


def test_a_loop_must_jump(program, profile):
    (jump,) = bf.jumps(bf.load(program), profile, functions="main")
    assert (jump.count, jump.cause) == (999, "layout")


def test_a_branch_that_lost_its_weights(tmp_path):
    """The function has an entry count, so the build had a profile."""
    ir = run("clang-22", "-O2", "-S", "-emit-llvm", "-xc", "-", "-o", "-", input=SOURCE.encode())
    head, name, rest = ir.stdout.partition(b"@guessed(")
    counted_ir = head + name + rest.replace(b" {\n", b" !prof !99 {\n", 1)
    (tmp_path / "a.ll").write_bytes(counted_ir + b'!99 = !{!"function_entry_count", i64 1000}\n')
    program = build(tmp_path / "a.ll", tmp_path / "lost", "-Xclang", "-disable-llvm-passes")
    assert (
        bf.jumps(bf.load(program), counted(program), functions="guessed")[0].cause == "lost-weight"
    )


def test_blocks_and_edges_have_the_runs_own_counts(shapes):
    modules = bf.load_all(shapes, run="")
    analyses = {f.name: bf.analyze(f, profile=modules.profile) for f in next(modules)}
    calls = {name: analyses[name].entry_count for name in ("catches", "dispatch", "irreducible")}
    assert calls == {"catches": 160, "dispatch": 80, "irreducible": 160}
    table = max(analyses["dispatch"], key=lambda block: len(block.edges))
    assert sorted(edge.count for edge in table.edges) == [10, 10, 10, 10, 10, 20]
    assert sorted(edge.count for edge in analyses["catches"].entry.edges) == [16, 144]
    for analysis in analyses.values():
        for block in analysis.blocks[1:]:
            assert block.count == sum(e.count for e in analysis.edges if e.target == block)


def test_show_has_the_belief_beside_the_truth(program, profile):
    analysis = bf.analyze(bf.load(program)["hinted"], profile=profile)
    blocks = json.loads(render_json(analysis))["blocks"]
    assert {(1000, 1000), (100, 1000), (900, 0)} == {
        (b["count"], b["believed_count"]) for b in blocks
    }
    assert [(b["address"], b["size_in_bytes"]) for b in blocks] == [
        (block.address, block.size_in_bytes) for block in analysis
    ]
    assert {"believed", "bytes", hex(analysis.entry.address)} <= set(str(analysis).split())


def test_the_command_builds_and_runs_sources(program):
    printed = blockfreq("jumps", f"{program}.c", "--run", "", "--format=json", "-n", "1")
    report = json.loads(printed.stdout)
    assert [(jump["function"], jump["count"]) for jump in report["jumps"]] == [("main", 999)]
    assert report["taken"] == sum(cause["count"] for cause in report["causes"]) > 999


def test_a_run_of_another_build_is_refused_with_its_line(program, profile, shapes, tmp_path):
    other = shutil.copy(shapes, tmp_path / "ways.copy")
    with pytest.raises(bf.InputError, match="another program or build") as caught:
        bf.jumps(bf.load(other), profile)
    line = program.with_suffix(".out").read_text().splitlines()[caught.value.line - 1]
    assert line.startswith(("jump=", "jcnd="))
    with pytest.raises(bf.InputError, match="a run of other code"):
        bf.jumps(bf.load(shapes), profile)


def test_a_program_without_a_map_is_not_run(tmp_path):
    run("clang-22", "-xc", "-", "-o", tmp_path / "plain", input=b"int main() { for (;;); }")
    with pytest.raises(bf.InputError, match="-fbasic-block-address-map"):
        bf.load_all(tmp_path / "plain", run="")


def test_the_hottest_edges_fall_through_but_never_in_a_ring():
    edges = [(1, 0, 1), (9, 1, 2), (8, 2, 1), (5, 1, 3), (2, 2, 3)]
    candidates = [Candidate(weight, edge, *ends) for edge, (weight, *ends) in enumerate(edges)]
    assert choose_fall_throughs(candidates) == {0, 1, 4}


def test_fuzz_counts_that_fit_no_run(program, profile):
    module, ran = bf.load(program), profile.objects[str(program.with_suffix(".copy"))]

    def mutate(counts, rng):
        mutant = ObjectCounts()
        mutant.add(counts)
        for table in rng.choices([mutant.runs, mutant.jumps, mutant.calls], k=3):
            key = rng.choice(list(table))
            count = rng.choice([0, 1, table.pop(key), 2**64])
            if isinstance(key, Transfer):
                key = Transfer(key.source, key.target + rng.choice([0, 0, 0, 1]))
                mutant.places[key] = "mutant", 1
            table[key] = count
        return [mutant]

    def use(mutants):
        repr(bf.jumps(module, CallgrindProfile({str(program): mutants[0]}, "mutant")))

    taken, refused = fuzz(use, [ran], 60, mutate)
    assert taken and refused
