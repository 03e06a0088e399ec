"""The inputs on which hints were once misjudged, and what `check` says beside `hints`."""

import json
import shutil
from pathlib import Path

import pytest

import blockfreq as bf
from support.tools import CASES, ROOT, blockfreq, needs, run

pytestmark = needs("clang-22")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(CASES / "hints", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def places(findings):
    return [(str(finding.location), finding.code) for finding in findings]


def check_recorded(source):
    return bf.check(bf.load(source), bf.record(source))


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("braces.cpp", [6]),
        ("goto-scope.cpp", [9]),
        pytest.param("cold-lost.rs", [7, 11], marks=needs("rustc")),
    ],
)
def test_a_lost_hint_needs_no_run(source, lines):
    module = bf.load(source)
    hints = bf.hints(module)
    assert [(h.location.line, h.verdict, h.is_lost) for h in hints] == [
        (line, "lost", True) for line in lines
    ]
    assert places(bf.check(module)) == [(f"{source}:{line}", "hint-lost") for line in lines]


def test_a_misplaced_attribute_is_not_taken_for_the_loop_around_it():
    Path("m.cpp").write_text(
        """void f(); bool g();
        void a() { while (g()) { f(); [[unlikely]] if (g()) f(); } }
        void b() { while (g()) { do [[likely]] { f(); } while (g()); } }
        void c() { while (g()) { f(); [[unlikely]] f(); } }"""
    )
    found = bf.check(bf.load("m.cpp", flags="-std=c++20 -O2"))
    before_if, on_do, in_braces = (f.message for f in sorted(found, key=lambda f: f.location.line))
    assert "only on the body of an `if`" in before_if
    assert "on a `do` loop" in on_do
    assert "inside the braces" in in_braces


def test_no_hint_is_advised_that_would_be_weak():
    Path("g.c").write_text(
        """volatile int a, b; int *volatile slots[100];
        int main(void) {
          for (int i = 0; i < 25; i++) slots[i] = (int *)&a;
          for (int i = 0; i < 1000; i++) if (slots[i % 100]) a++; else b = i;
          for (int i = 0; i < 1000; i++) if (slots[24 + i % 50]) a++; else b = i;
        }"""
    )
    advised = {f.location.line: "mark it unlikely" in f.message for f in check_recorded("g.c")}
    assert advised == {4: False, 5: True}


@needs("rustc")
def test_rust_is_advised_the_hint_that_it_has():
    Path("g.rs").write_text(
        """use std::hint::black_box;
        fn main() {
            for i in 0..1000u32 {
                if black_box(i / 999) == 0 { black_box(i); } else { black_box(1u8); }
            }
        }"""
    )
    [finding] = check_recorded("g.rs")
    assert finding.message.endswith("or call `std::hint::cold_path()` where it is false.")


def test_check_names_all_the_tests_that_were_merged():
    [finding] = check_recorded("merged-returns.c")
    assert "`x < 0` (merged-returns.c:4) and `y > 9` (merged-returns.c:5)" in finding.message
    assert "Reverse" not in finding.message


def test_a_branch_of_clangs_own_gets_no_advice():
    assert check_recorded("cleanup-branch.c") == []


@needs("rustc")
def test_a_branch_of_a_library_is_judged_at_the_users_hint():
    assert places(check_recorded("cold-closure.rs")) == [("cold-closure.rs:7", "wrong-hint")]


def test_a_macro_stands_once_with_its_uses():
    result = blockfreq("hints", "macro.c", "--run", "", "--format=json", check=False)
    rows = [
        (h["location"], h["column"], h["verdict"], h["runs"], h["hits"], h["uses"])
        for h in json.loads(result.stdout)["hints"]
    ]
    assert [row[:5] for row in rows] == [
        ("refill.h:5", 11, "wrong", 1000, 0),
        ("refill.h:3", 9, "right", 1_001_000, 1_000_000),
    ]
    assert [(use["location"], use["verdict"], use["runs"], use["hits"]) for use in rows[1][5]] == [
        ("macro.c:7", "wrong", 1000, 0),
        ("macro.c:9", "right", 1_000_000, 1_000_000),
    ]
    assert (result.returncode, b"fits no function" in result.stderr) == (1, False)
    assert places(check_recorded("macro.c")) == [("refill.h:5", "wrong-hint")]


def test_the_caret_stands_under_the_condition_after_wide_characters():
    output = blockfreq("check", "sarif-column.c", "--run", "", check=False).stdout.decode()
    message, line, caret = output.splitlines()[:3]
    assert "`x % 10 == 3` is marked likely, but was true 10% of the time" in message
    wide = sum(ord(letter) > 0x3000 for letter in line)
    assert caret.endswith("^~~~~~~~~~~") and caret.index("^") == line.index("x % 10") + wide


def test_following_the_advice_never_brings_the_opposite_advice():
    text = (ROOT / "examples" / "fields.c").read_text()
    Path("fields.c").write_text(text)
    recorded = bf.record("fields.c", output="old.profdata")
    run("llvm-profdata-22", "merge", "old.profdata", "-o", "merged.profdata")
    assert places(bf.check(bf.load("fields.c"), recorded)) == [("fields.c:22", "wrong-hint")]

    Path("fields.c").write_text(text.replace("unlikely(c == ',')", "__builtin_expect(c == ',', 1)"))
    module = bf.load("fields.c")
    for profile in (recorded, *map(bf.load_profile, ["old.profdata", "merged.profdata"])):
        assert places(bf.check(module, profile)) == [("fields.c:17", "profile-misfit")]
        assert [hint.verdict for hint in bf.hints(module, profile)] == ["unmeasured"]

    new = bf.record("fields.c", output="new.profdata")
    assert bf.check(module, new) == []
    both = bf.load_profile("old.profdata", "new.profdata")
    assert places(bf.check(module, both)) == [("fields.c:17", "profile-misfit")]


PROGRAM = """#include <stdlib.h>
#define unlikely(x) __builtin_expect(!!(x), 0)
volatile int a, b;
__attribute__((noinline)) void step(int x, int limit) {
  if (unlikely(x < limit)) a++; else b = x;
  if (unlikely(x < 0)) exit(1);
}
int main(int c, char **v) { for (int x = 0; x < 1000; x++) step(x, atoi(v[1])); }
"""


def test_the_same_code_built_again_with_hints_keeps_its_runs():
    Path("p.c").write_text(PROGRAM)
    bf.build("cc -O2 p.c -o p", hints=True)
    bf.run("./p 10")
    assert not bf.build("cc -O2 p.c -o p", hints=True).warnings
    assert [hint.runs for hint in bf.hints(bf.load_build())] == [1000, 1000]


def test_a_captured_build_says_where_workloads_disagree():
    Path("p.c").write_text(PROGRAM)
    assert bf.build("cc -O2 p.c -o p", hints=True).status == 0
    bf.run("./p 10", name="small")
    bf.run("./p 900", name="large")
    first, second = bf.hints(bf.load_build())
    assert (first.verdict, first.runs, first.hits) == ("weak", 2000, 1090)
    assert {name: (c.runs, c.hits) for name, c in first.workloads.items()} == {
        "small": (1000, 990),
        "large": (1000, 100),
    }
    assert (first.disagreeing, second.disagreeing) == (("large",), ())
    assert b"in the workload large" in blockfreq("hints").stdout

    alone = ("hints", "--workload=large")
    assert blockfreq(*alone, "--format=json", "-o", "known.json", check=False).returncode == 1
    assert blockfreq(*alone, "--baseline=known.json").returncode == 0
    with pytest.raises(bf.InputError, match="--hints"):
        bf.load_workload().save("p.profdata")

    Path("p.c").write_text(PROGRAM.replace("(x), 0", "(x), 1"))
    edited = bf.hints(bf.load_build(workloads="large"))
    assert {hint.verdict for hint in edited} == {"unmeasured"}
    assert any("has changed" in warning for warning in edited.warnings)
    assert bf.check(bf.load_build()).judged == 0


def test_a_saved_capture_knows_where_its_counters_lay():
    Path("p.c").write_text(PROGRAM)
    bf.build("cc -O2 p.c -o p")
    bf.run("./p 900")
    bf.load_workload().save("p.profdata")
    profile = bf.load_profile("p.profdata")
    assert places(bf.check(bf.load("p.c"), profile)) == [("p.c:5", "wrong-hint")]
    Path("p.c").write_text(PROGRAM.replace("unlikely(x < limit)", "__builtin_expect(x < limit, 1)"))
    assert [finding.code for finding in bf.check(bf.load("p.c"), profile)] == ["profile-misfit"]


def test_a_hint_that_the_compiler_left_out_is_not_called_missing():
    hints = bf.hints(bf.load_all("merged-returns.c", flags="-O0", run="", hints=True))
    assert [(hint.location.line, hint.verdict) for hint in hints] == [
        (4, "unmeasured"),
        (5, "unmeasured"),
    ]
    assert {4, 5}.isdisjoint(each.location.line for each in hints.conditions)


def test_the_placements_in_a_stored_profile_keep_their_meaning():
    """It is what `blockfreq record hint-flip.c --flags=-DHINT=1` once wrote."""
    profile = bf.load_profile("hint-flip.profdata")

    def has_moved(hint):
        module = bf.load(CASES / "hint-flip.c", flags=f"-DHINT={hint}")
        return bf.analyze(module["pick"], profile=profile).measurement.has_moved_counters

    assert (has_moved(1), has_moved(0)) == (False, True)


def test_an_attribute_is_listed_with_the_case_in_which_its_statement_runs():
    Path("p.cpp").write_text(
        "void f(); void g(int n) { if (n > 1) [[unlikely]] g(0); else [[likely]] f(); }"
    )
    output = blockfreq("hints", "p.cpp").stdout.decode()
    assert "[[unlikely]] if n > 1" in output and "[[likely]] unless n > 1" in output
