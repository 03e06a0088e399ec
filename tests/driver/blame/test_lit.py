"""`blame --lit`, and the reproducers that lead from a finding to a test for LLVM."""

import re

import pytest

import blockfreq as bf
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
        ("not opt -passes=gvn %s", "it expects opt to fail"),
        ("llvm-as < %s | opt -passes=gvn", "opt reads another command's output"),
        ("opt -passes=gvn -file=%t.prof %s", "it needs lit's %t"),
    ],
)
def test_run_lines(lines, expected):
    assert list(read_pipelines(f"; RUN: {lines}\n", "test.ll")) == [expected]


def test_tests_get_a_profile_and_those_that_cannot_run_are_counted(tmp_path):
    tests = {
        "hoist": (f"opt -S -passes='{HOIST}' %s | FileCheck %s", bare("hoisted-branch.ll")),
        "unroll": ("opt -S -passes=loop-unroll < %s", bare("partial-unroll.ll")),
        "sound": ("opt -S -passes=sroa,adce %s", bare("hoisted-branch.ll")),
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
    assert findings.judged == 3
    assert [cause.partition(", as ")[2] for _, cause in findings.not_judged] == [
        "this opt cannot read its IR",
        "it has no RUN line for opt",
        "this opt lacks one of its passes",
    ]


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
