"""`blame --lit`, and the reproducers that lead from a finding to a test for LLVM."""

import hashlib
import re

import pytest

import blockfreq as bf
from blockfreq.driver.blame.lit import with_synthetic_profile
from blockfreq.toolchain.lit import read_pipelines
from blockfreq.toolchain.pipeline import Pipeline
from support.tools import CASES, blockfreq, needs

pytestmark = needs("opt-22")

HOIST = "simplifycfg<hoist-common-insts>"


def bare(case):
    return re.sub(r"(?m),? !prof !\d+|^;.*", "", (CASES / case).read_text())


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("opt -S -passes=gvn %s | FileCheck %s", Pipeline("gvn")),
        (
            "opt < %s -p 'a<b;c>' -S 2>&1 \\\n; RUN:  -x=1 | FileCheck %s",
            Pipeline("a<b;c>", ("-x=1",)),
        ),
        ("opt -O2 -mtriple arm %s -o %t", Pipeline("default<O2>", ("-mtriple=arm",))),
        ("opt %s -p=gvn -pass-remarks-output %t -x 3 -o -", Pipeline("gvn", ("-x=3",))),
        ("not opt -passes=gvn %s", "it expects opt to fail"),
        ("llvm-as < %s | opt -passes=gvn", "opt reads another command's output"),
        ("opt -passes=gvn -file=%t.prof %s", "it needs lit's %t"),
        ("opt -passes='memprof-use<profile-filename=%t.data>' %s", "it needs lit's %t"),
        ("opt < %s -passes=gvn -S 2>& 1 | FileCheck %s", Pipeline("gvn")),
        ("opt -codegenprepare -x %s", Pipeline("require<profile-summary>,codegenprepare", ("-x",))),
        ("opt -codegenprepare -passes=gvn %s", Pipeline("gvn", ("-codegenprepare",))),
    ],
)
def test_run_lines(lines, expected):
    assert list(read_pipelines(f"; RUN: {lines}\n", "test.ll", ["codegenprepare"])) == [expected]


def test_tests_get_a_profile_and_those_that_cannot_run_are_counted(tmp_path):
    tests = {
        "hoist": (f"opt -S -passes='{HOIST}' %s | FileCheck %s", bare("hoisted-branch.ll")),
        "unroll": ("opt -S -passes=loop-unroll < %s", bare("partial-unroll.ll")),
        "sound": ("opt -S -passes=sroa,adce %s", bare("hoisted-branch.ll")),
        "old": ("opt -S -loop-reduce %s\n; RUN: opt -O1 -gone=1 %s", bare("partial-unroll.ll")),
        "llc": ("llc %s", bare("hoisted-branch.ll")),
        "broken": ("opt -passes=gvn %s", "define"),
        "newer": ("opt -passes=next-year %s", bare("hoisted-branch.ll")),
    }
    for name, (command, ir) in tests.items():
        (tmp_path / f"{name}.ll").write_text(f"; RUN: {command}\n{ir}", newline="\r\n")
    findings = bf.blame(lit=tmp_path)
    assert {(f.pass_name, f.file) for f in findings} == {
        ("SimplifyCFGPass", str(tmp_path / "hoist.ll")),
        ("LoopUnrollPass", str(tmp_path / "unroll.ll")),
    }
    assert findings.judged == 4
    assert [cause for _, cause in findings.not_judged] == [
        "test not run, as this opt cannot read its IR",
        "test not run, as it has no RUN line for opt",
        "test not run, as this opt lacks the pass next-year",
        "test partly run, as this opt lacks the flag -gone",
    ]


# In each, made-up weights would claim what the pass proves to be impossible.
PROVED = {
    "simplifycfg": """
        %bit = and i32 %x, 1
        switch i32 %bit, label %never [i32 0, label %even  i32 1, label %odd]
        never: call void @use(i32 2)
        ret void
        even: call void @use(i32 0)
        ret void
        odd: call void @use(i32 1)
        ret void""",
    "loop-unroll": """
        br label %loop
        loop: %i = phi i32 [0, %0], [%next, %latch]
        %first = icmp slt i32 %i, 1
        br i1 %first, label %once, label %latch
        once: call void @use(i32 0)
        br label %latch
        latch: %next = add nsw i32 %i, 1
        %more = icmp slt i32 %next, 4
        br i1 %more, label %loop, label %end
        end: ret void""",
    "loop(simple-loop-unswitch)": """
        %stays = icmp ne i32 %x, 5
        br label %loop
        loop: br i1 %stays, label %body, label %end
        body: call void @use(i32 0)
        br label %loop
        end: ret void""",
}


def module(body):
    return f"declare void @use(i32)\ndefine void @f(i32 %x) {{{body}\n}}\n"


def test_a_pass_is_not_blamed_for_what_it_proves(tmp_path):
    for number, (passes, body) in enumerate(PROVED.items()):
        (tmp_path / f"{number}.ll").write_text(f"; RUN: opt -passes='{passes}' %s\n{module(body)}")
    findings = bf.blame(lit=tmp_path)
    assert (findings, findings.judged, findings.not_judged) == ([], len(PROVED), [])


def test_a_test_gets_counts_that_a_run_can_have(tmp_path):
    ir, endless = with_synthetic_profile(module(PROVED["loop-unroll"]).encode(), "in.ll")
    assert re.findall(rb'weights", i32 (\d+), i32 (\d+)', ir) == [
        (b"100000", b"300000"),
        (b"300000", b"100000"),
    ]
    forever = module(PROVED["loop-unroll"].replace("%i, 1\n        %more", "%i, 0\n%more"))
    assert (endless, with_synthetic_profile(forever.encode(), "in.ll")[1]) == ([], ["f"])


def test_a_promoted_target_is_known_with_thinlto_s_suffix(tmp_path):
    key = int.from_bytes(hashlib.md5(b"target").digest()[:8], "little", signed=True)
    (tmp_path / "in.ll").write_text(
        "; RUN: opt -passes=pgo-icall-prom %s\n"
        "define void @target.llvm.123() { ret void }\n"
        "define void @f(ptr %p) { call void %p(), !prof !0\n ret void }\n"
        f'!0 = !{{!"VP", i32 0, i64 1600, i64 {key}, i64 1600}}\n'
    )
    findings = bf.blame(lit=tmp_path)
    assert (findings, findings.judged) == ([], 2)


def test_a_folder_without_tests_is_refused(tmp_path):
    result = blockfreq("blame", "--lit", tmp_path, check=False)
    assert (result.returncode, b"holds no lit test" in result.stderr) == (2, True)


@needs("llvm-reduce-22")
def test_findings_of_one_cause_share_a_reduced_reproducer(tmp_path):
    ir = (CASES / "hoisted-branch.ll").read_text()
    steps = "".join(
        f"br i1 %c{n}, label %t{n}, label %j{n}, !prof !1\nt{n}: call void @aside()\n"
        f"br label %j{n}\nj{n}:\n"
        for n in range(4)
    )
    function = re.search(r"(?ms)^define .*?^}", ir)[0]
    longer = function.replace("entry:\n", f"entry:\n{steps}")
    longer = longer.replace("(", "(i1 %c0, i1 %c1, i1 %c2, i1 %c3, ", 1)
    twins = f"{longer}\n{longer.replace('@f(', '@g(')}\ndeclare void @aside()"
    (tmp_path / "in.ll").write_text(ir.replace(function, twins))
    first, second = bf.blame(tmp_path / "in.ll", HOIST, reproducers=tmp_path / "cases")
    assert (first.group, first.reproducer) == (second.group, second.reproducer)
    (function,) = bf.load(first.reproducer)
    assert len(bf.analyze(function)) <= 6
    assert [finding.group for finding in bf.blame(lit=tmp_path / "cases")] == [first.group]
