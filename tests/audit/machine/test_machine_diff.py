"""`diff` of machine code, whose blocks have no lasting names."""

import pytest

import blockfreq as bf

MIR = """\
--- |
  declare void @work()
  define void @f(i1 %c) {{ ret void }}
...
---
name: f
body: |
  bb.0:
    successors: %bb.1({taken}), %bb.{last}({skipped})
    JCC_1 %bb.{last}, 4, implicit undef $eflags
  bb.1:
    CALL64pcrel32 @work, csr_64
  bb.{last}:
    RET64
...
"""
IR = """\
declare void @work()
define void @f(i1 %c) {
  br i1 %c, label %call, label %end, !prof !{!"branch_weights", i32 1, i32 3}
call:
  call void @work()
  br label %end
end:
  ret void
}
"""


def mir(taken, skipped, last=2):
    return bf.load(MIR.format(taken=taken, skipped=skipped, last=last))


def changes(old, new):
    findings = bf.diff(old, new)
    assert findings.judged == 1
    return [(f.code, f.block, f.before, f.after) for f in findings]


def test_the_same_graph_is_compared_by_its_branches():
    assert changes(mir(1, 3), mir(100, 301)) == []
    assert changes(mir(1, 3), mir(1, 1)) == [("hotter", "bb.0", 0.25, 0.5)]


def test_another_graph_is_compared_by_its_calls():
    assert changes(mir(1, 3), mir(1, 3, last=7)) == []
    assert changes(mir(1, 3), mir(1, 7, last=7)) == [("colder", "bb.1", 0.25, 0.125)]


def test_ir_is_compared_with_its_machine_code():
    assert changes(bf.load(IR), mir(1, 3)) == []
    assert changes(bf.load(IR), mir(3, 1)) == [("hotter", "bb.1", 0.25, 0.75)]


def test_unrelated_code_is_refused():
    with pytest.raises(bf.InvalidValueError, match="unrelated"):
        bf.diff(bf.load(IR.replace("@f", "@g")), mir(1, 3))
