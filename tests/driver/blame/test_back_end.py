"""`blame` through the back end, by running llc and from its log."""

import pytest

import blockfreq as bf
from support.tools import CASES, needs, run

pytestmark = needs("opt-22", "llc-22")

SELECT = CASES / "machine-select.ll"
CALL = """\
target triple = "x86_64-unknown-linux-gnu"
declare void @work()
define void @"f, g"(i1 %c) !prof !0 {
  br i1 %c, label %call, label %end, !prof !1
call:
  call void @work()
  br label %end
end:
  ret void
}
!0 = !{!"function_entry_count", i64 100}
!1 = !{!"branch_weights", i32 1, i32 3}
"""


def log_of(ir, path, *flags):
    flags = flags or ("-print-after-all", "-print-module-scope")
    path.write_bytes(run("llc-22", *flags, "-o", "/dev/null", input=ir).stderr)
    return path


def summary(findings):
    assert (findings.judged, findings.warnings) == (1, [])
    return [(f.pass_name, f.code, f.before, f.after, round(f.cost)) for f in findings]


def test_a_select_loses_its_weights(tmp_path):
    expected = [("x86-cmov-conversion", "weights-dropped", 0.05, 0.5, 450)]
    assert summary(bf.blame(SELECT, machine=True)) == expected
    assert summary(bf.blame(SELECT, "instcombine", machine=True)) == expected
    assert summary(bf.blame(log_of(SELECT.read_bytes(), tmp_path / "log"))) == expected


def test_llc_gets_its_flags():
    assert summary(bf.blame(SELECT, llc_flags="-x86-cmov-converter=false")) == []
    assert bf.blame(SELECT, llc_flags="-mtriple=riscv64")[0].pass_name == "finalize-isel"


@pytest.mark.parametrize(("old", "new"), [("i32 5, i32 95", "i32 48, i32 52"), (", !prof !1", "")])
def test_a_select_without_a_bias_loses_nothing(old, new, tmp_path):
    (tmp_path / "even.ll").write_text(SELECT.read_text().replace(old, new))
    assert summary(bf.blame(tmp_path / "even.ll", machine=True)) == []


def test_a_pass_that_changes_how_often_a_call_runs(tmp_path):
    log = log_of(CALL.encode(), tmp_path / "log")
    assert summary(bf.blame(log)) == []
    before, banner, after = log.read_bytes().partition(b"(machine-sink)")
    assert b"0x20000000" in after
    log.write_bytes(before + banner + after.replace(b"0x20000000", b"0x60000000"))
    assert summary(bf.blame(log)) == [("machine-sink", "weights-distorted", 0.25, 0.5, 25)]


def test_a_call_that_is_made_conditional_is_no_fault(tmp_path):
    ir = CALL.replace("%c) !", "%c) optsize !")
    ir = ir.replace("call void @work()\n  br label %end", "tail call void @work()\n  ret void")
    ir = ir.replace("end:\n", "end:\n  tail call void @rest()\n") + "declare void @rest()\n"
    log = log_of(ir.encode(), tmp_path / "log")
    assert b"TCRETURNdi64cc" in log.read_bytes()
    assert summary(bf.blame(log)) == []


def test_machine_code_without_its_ir_is_not_judged(tmp_path):
    findings = bf.blame(log_of(SELECT.read_bytes(), tmp_path / "log", "-print-changed=quiet"))
    assert (findings.judged, [each.function for each in findings.not_judged]) == (0, ["f"])
    assert "-print-module-scope" in findings.not_judged[0].cause
