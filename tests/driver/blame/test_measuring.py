"""`blame` with a run, against the plain method and against counts worked out from the sources."""

import json
import shutil

import pytest

import blockfreq as bf
from blockfreq.report.ledger import ledger_lines
from blockfreq.report.terminal import Style
from support.snapshots import plain_ledger
from support.tools import CASES, ROOT, blockfreq, needs

pytestmark = needs("opt-22", "clang-22")

KINDS = CASES / "blame"
COUNT_DOWN = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
volatile int sink;
__attribute__((noinline)) void work(int n) { while (n--) sink = n; }
int main(int c, char **v) { %s }
"""


def program(tmp_path, body):
    (tmp_path / "main.c").write_text(COUNT_DOWN % body)
    return tmp_path / "main.c"


def errors(ledger):
    return {row.pass_name: row.error for row in ledger.passes}


def test_an_overlap_check_that_always_fails_is_the_vectorisers_guess():
    command = "blame", KINDS / "miss-vector-memcheck.c", "--run", "", "--format", "json"
    result = blockfreq(*command, check=False, input=b"")
    report = json.loads(result.stdout)
    row, (finding,) = report["passes"][0], report["findings"]
    assert (result.returncode, row["pass"], finding["pass"]) == (1, *["LoopVectorizePass"] * 2)
    assert (row["causes"].keys(), finding["measured"]) == ({"guess"}, 4001 - 3)
    assert row["blocks"][0]["measured"] == 500 * (4001 - 3)
    assert row["blocks"][0]["location"].endswith("miss-vector-memcheck.c:5")
    assert sum(row["error"] for row in report["passes"]) == pytest.approx(report["error"])
    assert {"start", "other"} <= {row["pass"] for row in report["passes"]}


def test_the_ledger_is_that_of_a_run_after_every_pass(tmp_path):
    source, profiled = KINDS / "wrong-pass-strncmp.c", tmp_path / "profiled.ll"
    bf.record(source, input="").save(tmp_path / "run.profdata")
    blockfreq("annotate", source, "-p", tmp_path / "run.profdata", "-o", profiled)
    passes = "function(aggressive-instcombine,jump-threading,gvn,simplifycfg,loop(loop-rotate))"
    error, expected = plain_ledger(profiled, passes, tmp_path)
    ledger = bf.blame(source, passes, run="").ledger
    assert ledger.error == pytest.approx(error)
    assert ledger.passes[0].pass_name == "AggressiveInstCombinePass"
    found = errors(ledger)
    assert found == {name: pytest.approx(expected.get(name, 0), abs=0.003) for name in found}


def test_loop_passes_are_measured_though_opts_log_shows_no_change(tmp_path):
    # Both exits are taken, which LoopRotate gets wrong. It keeps all of the function's analyses.
    body = (
        "for (int i = 0; i < 999; i++) for (int k = 0; k < i % 3 + c - 1; k++) {"
        " sink = k; if (i % 5 == c) break; work(k); }"
    )
    source, profiled = program(tmp_path, body), tmp_path / "profiled.ll"
    passes = "function(loop-mssa(loop-rotate,licm),simplifycfg)"
    bf.record(source, input="").save(tmp_path / "run.profdata")
    blockfreq("annotate", source, "-p", tmp_path / "run.profdata", "-o", profiled)
    _, expected = plain_ledger(profiled, passes, tmp_path)
    found = errors(bf.blame(source, passes, run="").ledger)
    assert found["LoopRotatePass"] == pytest.approx(expected["LoopRotatePass"], abs=0.003)
    assert found["LoopRotatePass"] > 0.01


def test_a_callees_average_is_context_and_no_bug(tmp_path):
    source = tmp_path / "main.c"
    source.write_text(
        "volatile int sink, yes = 1, no;\n"
        "__attribute__((noinline)) void pay(void) { sink++; }\n"
        "void step(int c) { if (c) { pay(); pay(); } }\n"
        "int main(void) { for (int i = 0; i < 1000; i++) { step(yes); step(no); } }\n"
    )
    findings = bf.blame(
        source, "require<profile-summary>,cgscc(inline)", run="", flags="-mllvm -disable-preinline"
    )
    row = findings.ledger.passes[0]
    assert (findings, row.pass_name, row.causes.keys()) == ([], "InlinerPass", {"context"})
    assert {(block.believed, block.measured) for block in row.blocks} == {(500, 1000), (500, 0)}


def test_a_block_that_splits_a_wrong_edge_is_no_new_fault():
    findings = bf.blame(KINDS / "tree-walk.c", run="")
    (row,) = (row for row in findings.ledger.passes if row.pass_name == "LoopSimplifyPass")
    assert (row.error > 0.01, row.causes.keys()) == (True, {"inherited"})
    assert row.origins == {"LoopRotatePass": pytest.approx(row.error)}
    lines = ledger_lines(findings.ledger, Style())
    (line,) = (line for line in lines if "LoopSimplifyPass" in line)
    assert "LoopRotatePass's error, moved by 3 sound passes" in line
    assert {finding.pass_name for finding in findings} == {"LoopRotatePass", "LoopUnrollPass"}


def test_a_coroutine_is_resumed_more_often_than_it_is_called():
    findings = bf.blame(KINDS / "coro-gen.cpp", run="", flags="-std=c++20", static=True)
    (finding,) = (finding for finding in findings if finding.code == "entry-count-wrong")
    assert (finding.pass_name, finding.after) == ("CoroSplitPass", 10)
    assert finding.before == pytest.approx(10_010, rel=0.01)


@needs("make")
def test_a_captured_build_is_measured_and_left_as_it_was(tmp_path, monkeypatch):
    for folder in ("make", "sources"):
        shutil.copytree(ROOT / "tests/projects" / folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    bf.build("make count")
    bf.run("./count 1000")
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}
    ledger = bf.blame(passes="function(loop(loop-rotate),simplifycfg)").ledger
    assert errors(ledger)["start"] == pytest.approx(0, abs=1e-6)
    assert sum(errors(ledger).values()) == pytest.approx(ledger.error)
    assert before == {path.name: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}


def test_the_counters_of_hints_are_no_part_of_the_program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program(tmp_path, "if (__builtin_expect(c > 1, 0)) puts(*v); work(1000);")
    executed = []
    for hints in (False, True):
        bf.build("cc -O2 main.c -o main", hints=hints)
        bf.run("./main")
        executed.append([row.instructions for row in bf.hot(bf.load_build())])
    assert executed[0] == executed[1]
    findings = bf.blame(passes="instcombine")
    assert findings.ledger.error == pytest.approx(0, abs=1e-3)
    assert sum("without --hints" in text for text in findings.warnings) == 1


def test_a_captured_workload_needs_its_standard_input_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program(tmp_path, "while (getchar() != EOF) work(10);")
    bf.build("cc -O2 main.c -o main")
    blockfreq("run", "./main", input=b"text" * 100)
    command = "blame", "--passes=instcombine", "--format=json"
    report = json.loads(blockfreq(*command, input=b"text" * 100).stdout)
    assert report["error"] == pytest.approx(0, abs=1e-6)
    assert ["done other work" in text for text in bf.blame(passes="instcombine").warnings] == [True]


def test_a_workload_that_does_not_repeat_itself(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    body = (
        'FILE *f = fopen("runs", "a"); fputc(0, f); work(1000 * ftell(f)); printf("%ld", ftell(f));'
    )
    findings = bf.blame(program(tmp_path, body), "instcombine", run="")
    assert findings.ledger.noise == pytest.approx((3000 - 2000) / 2000, rel=0.01)
    assert sum("does not repeat itself" in text for text in findings.warnings) == 1
    assert sum("prints something else" in text for text in findings.warnings) == 1


@pytest.mark.parametrize(
    ("body", "message"),
    [("return 3;", "exited with status 3"), ("pause();", "did not end within 0.5 seconds")],
)
def test_a_workload_that_never_worked(body, message, tmp_path):
    with pytest.raises(bf.BlockfreqError, match=f"before any pass, the workload {message}"):
        bf.blame(program(tmp_path, body), run="", timeout=0.5 if "pause" in body else 60)


@pytest.mark.parametrize(
    ("effect", "message"),
    [('puts("folded")', "printed something else"), ("abort()", "signal 6"), ("pause()", "not end")],
)
def test_the_pass_after_which_a_workload_goes_wrong_is_named(effect, message, tmp_path):
    # `__builtin_constant_p` makes a program whose behaviour rightly depends on a pass.
    body = (
        f"extern int n; if (__builtin_constant_p(n)) {effect}; work(9); }} int n = 1; void f() {{"
    )
    passes = "function(instcombine),internalize<preserve-gv=main>,globalopt,function(sccp)"
    with pytest.raises(bf.BlockfreqError, match=rf"after GlobalOptPass on .*workload.* {message}"):
        bf.blame(program(tmp_path, body), passes, run="")
