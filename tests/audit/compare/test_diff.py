"""`diff` on modules and profiles whose frequencies are plain to see."""

import json
import random
import re

import pytest

import blockfreq as bf
from support.tools import CASES, blockfreq, needs, run
from support.transforms import SOUND, expand

OLD = """
define i32 @f(i32 %x, i32 %y) N(1000) {
entry: %t = icmp sgt i32 %x, 0
  br i1 %t, label %yes, label %no, W(900, 100)
yes: call void @a()
  br label %join
no: call void @b()
  br label %join
join: %u = icmp eq i32 %y, 0
  %v = select i1 %u, i32 %x, i32 %y, W(250, 750)
  call void @use(i32 %v)
  ret i32 0 }"""
# Renamed, reordered, split, and with its test turned round.
RESHAPED = """
define i32 @f(i32 %p, i32 %q) N(5) {
start: %c = icmp sle i32 %p, 0
  br i1 %c, label %cold, label %edge, W(1, 9)
end: %d = icmp ne i32 %q, 0
  %e = select i1 %d, i32 %q, i32 %p, W(3, 1)
  call void @use(i32 %e)
  ret i32 0
cold: call void @b()
  br label %end
edge: br label %hot
hot: call void @a()
  br label %end }"""
SAMPLES = "f:1000:10\n 1: {}\n 2: {}\n 3: 500\n"


@pytest.fixture
def module(tmp_path):
    def write(ir):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.ll"
        path.write_text(expand(ir))
        return path

    return write


def brief(findings):
    return sorted((f.code, f.block, round(f.before, 3), round(f.after, 3)) for f in findings)


def test_names_order_and_scale_make_no_difference(module):
    findings = bf.diff(module(OLD), module(RESHAPED))
    assert (findings, findings.judged) == ([], 1)


def test_swapped_weights_are_found_across_reshaping(module):
    findings = bf.diff(module(OLD), module(RESHAPED.replace("W(1, 9)", "W(9, 1)")))
    assert brief(findings) == [("colder", "hot", 0.9, 0.1), ("hotter", "cold", 0.1, 0.9)]
    assert findings[0].cost == pytest.approx(800)


def test_dropped_weights(module):
    findings = bf.diff(module(OLD), module(OLD.replace(", W(900, 100)", "")))
    assert {finding.code for finding in findings} == {"weights-dropped"}
    assert {round(finding.after, 3) for finding in findings} == {0.625, 0.375}  # LLVM's guess


def test_a_select_that_no_effect_depends_on(module):
    (finding,) = bf.diff(module(OLD), module(RESHAPED.replace("W(3, 1)", "W(1, 3)")))
    assert {finding.before, finding.after} == {0.25, 0.75}
    assert "select in %end" in finding.message


def test_a_small_change_is_within_the_tolerance(module):
    old, new = module(OLD), module(OLD.replace("W(900, 100)", "W(897, 103)"))
    assert bf.diff(old, new) == []
    assert brief(bf.diff(old, new, tolerance=0.01)) == [("hotter", "no", 0.1, 0.103)]


@pytest.mark.parametrize("name", ["threaded", "rotated", "table-made", "inlined", "peeled"])
def test_every_swapped_or_dropped_branch_is_found(name, module):
    ir = SOUND[name].ir
    rng = random.Random(0)
    for branch in re.finditer(r", W\(([\d, ]+)\)", ir):
        weights = branch[1].split(", ")
        turn = rng.randrange(1, len(weights))
        for wrong in ("", f", W({', '.join(weights[turn:] + weights[:turn])})"):
            assert bf.diff(module(ir), module(ir[: branch.start()] + wrong + ir[branch.end() :]))


def test_the_weights_of_an_invoke(module):
    ir = """define void @f() personality ptr @a N(1000) {
    entry: invoke void @b() to label %out unwind label %caught, W(700, 300)
    caught: %e = landingpad { ptr, i32 } cleanup
      call void @c()
      ret void
    out: ret void }"""
    (finding,) = bf.diff(module(ir), module(ir.replace("700, 300", "300, 700")))
    assert brief([finding]) == [("hotter", "caught", 0.3, 0.7)]
    assert "the invoke in %entry" in finding.message


def test_a_loop_that_stops_ending(module):
    ir = SOUND["rotated"].ir
    result = blockfreq(
        "diff", module(ir), module(ir.replace(", 1000)", ", 0)")), "--format=json", check=False
    )
    finding = json.loads(result.stdout)["findings"][0]
    assert (finding["before"], finding["after"]) == (pytest.approx(20), None)
    assert "infinitely many" in finding["message"]


@needs("opt-22")
def test_text_against_bitcode(tmp_path):
    passes = "-passes=function(simplifycfg<hoist-common-insts>)"
    run("opt-22", passes, CASES / "hoisted-branch.ll", "-o", tmp_path / "new.bc")
    findings = bf.diff(bf.load(CASES / "hoisted-branch.ll"), tmp_path / "new.bc")
    assert brief(findings) == [("colder", "yes", 0.9, 0.1), ("hotter", "no", 0.1, 0.9)]


@needs("clang-22")
def test_an_edited_source_with_a_run_of_each_version(tmp_path):
    source = """#include <stdio.h>
    int main(void) {
      for (int i = 0; i < 1000; i++)
        if (i % 2 == 0) fputs("even", stdout);
        else putchar('.');
    }"""
    edited = source.replace("i % 2", "i % 5").replace("  for", '  fputs("start", stdout);\n  for')
    paths = tmp_path / "old.c", tmp_path / "new.c"
    for path, text in zip(paths, (source, edited), strict=True):
        path.write_text(text)
    findings = bf.diff(*paths, profile=tuple(bf.record(path, input="") for path in paths))
    found = sorted((f.location.line, f.code, round(f.before), round(f.after)) for f in findings)
    assert found == [(5, "colder", 500, 200), (6, "hotter", 500, 800)]


def test_what_is_not_compared_is_counted(module):
    plain = OLD.replace("@f", "@plain").replace(", W(900, 100)", "").replace(", W(250, 750)", "")
    old, new = (module(OLD + plain + OLD.replace("@f", name)) for name in ("@gone", "@come"))
    findings = bf.diff(old, new)
    assert findings.judged == 1
    assert dict(findings.not_judged) == {
        "plain": "no branch weights",
        "come": "only in the new version",
        "gone": "only in the old version",
    }


@pytest.mark.parametrize("other", ["server-loop.ll", "merged-store-overflow.ll", "full-unroll.ll"])
def test_unrelated_modules(other):
    result = blockfreq("diff", CASES / "hoisted-branch.ll", CASES / other, check=False)
    assert result.returncode == 2
    assert b"are unrelated" in result.stderr


def test_two_sample_profiles_with_and_without_their_ir(tmp_path):
    fresh, turned = CASES / "stale-samples.fresh.prof", CASES / "stale-samples.stale.prof"
    assert bf.diff(fresh, fresh, ir=bf.load(CASES / "stale-samples.ll")) == []
    result = blockfreq("diff", fresh, turned, "--ir", CASES / "stale-samples.ll", check=False)
    assert result.returncode == 1
    assert b"call to @usual" in result.stdout
    paths = [tmp_path / name for name in "abc"]
    for path, counts in zip(paths, [(450, 50), (440, 60), (50, 450)], strict=True):
        path.write_text(SAMPLES.format(*counts))
    assert bf.diff(paths[0], paths[1]) == []  # chance
    expected = [("colder", None, 0.45, 0.05), ("hotter", None, 0.05, 0.45)]
    assert brief(bf.diff(paths[0], paths[2])) == expected


def test_two_instrumented_profiles(tmp_path):
    paths = [tmp_path / name for name in "abcd"]
    records = ["f\n7\n2\n90\n10", "f\n7\n2\n9000\n1000", "f\n7\n2\n50\n50", "f\n8\n1\n5"]
    for path, record in zip(paths, records, strict=True):
        path.write_text(f":ir\n{record}\n")
    assert bf.diff(paths[0], paths[1]) == []
    expected = [("colder", None, 0.9, 0.5), ("hotter", None, 0.1, 0.5)]
    assert brief(bf.diff(paths[0], paths[2])) == expected
    assert bf.diff(paths[0], paths[3]).not_judged[0].function == "f"
    with pytest.raises(bf.BlockfreqError, match="two of a kind"):
        bf.diff(paths[0], CASES / "hoisted-branch.ll")


def test_sarif_has_a_rule_and_a_place_for_each_result(module):
    new = module(OLD.replace("W(900, 100)", "W(100, 900)"))
    log = json.loads(blockfreq("diff", module(OLD), new, "--format=sarif", check=False).stdout)
    (ran,) = log["runs"]
    rules = [rule["id"] for rule in ran["tool"]["driver"]["rules"]]
    assert (log["version"], rules) == ("2.1.0", ["colder", "hotter"])
    for result in ran["results"]:
        assert rules[result["ruleIndex"]] == result["ruleId"]
        place = result["locations"][0]["physicalLocation"]
        assert place["artifactLocation"]["uri"] == new.as_uri()


def test_arms_that_change_places_under_the_same_weights(tmp_path):
    def version(name, test, first, second):
        (tmp_path / name).write_text(
            expand(
                f"""define void @f(i32 %x) N(1000) {{
                  %c = icmp {test} i32 %x, 0
                  br i1 %c, label %a, label %b, W(9, 1)
                a: call void @use(i32 {first})
                  ret void
                b: call void @use(i32 {second})
                  ret void }}"""
            )
        )
        return tmp_path / name

    findings = bf.diff(version("old.ll", "eq", 1, 2), version("new.ll", "ne", 2, 1))
    assert {(round(f.before, 3), round(f.after, 3)) for f in findings} == {(0.9, 0.1), (0.1, 0.9)}
