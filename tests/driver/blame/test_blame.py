"""`blame` against opt-22's real passes. Each expected figure is worked out from the case's IR."""

import json
import shlex

import pytest

import blockfreq as bf
from blockfreq.driver.blame import bisect as search
from support.tools import CASES, blockfreq, needs, run
from support.transforms import CORRECTED, FAULTY, SOUND, expand, write_module

pytestmark = needs("opt-22")

HOIST = "simplifycfg<hoist-common-insts>"
KNOWN_FAULTS = [
    ("hoisted-branch", HOIST, "SimplifyCFGPass", "f", 0.9, 0.1),
    ("merged-store-overflow", "simplifycfg", "SimplifyCFGPass", "f", 1.35, 0.421),
    ("full-unroll", "loop-unroll<no-peeling;upperbound>", "LoopUnrollPass", "bounded", 3, 2.407),
    ("vector-rare-store", "loop-vectorize", "LoopVectorizePass", "f", 8, 512),
    ("partial-unroll", "loop-unroll", "LoopUnrollPass", "f", 400, 1600),
    ("rotate-two-exits", "loop(loop-rotate)", "LoopRotatePass", "f", 0.8, 1.081),
    ("unswitched-exit", "loop-mssa(simple-loop-unswitch)", "SimpleLoopUnswitchPass", "f", 50, 99),
]
STYLES = ("named", "unnamed", "debug")
DUMP = "opt-22", "-disable-output", "-print-module-scope"


def in_turn(cases):
    """Give each case one style, since all three of each would take too long."""
    return [(name, STYLES[number % len(STYLES)]) for number, name in enumerate(cases)]


def brief(finding):
    return finding.pass_name, finding.function, finding.before, finding.after


def near(*figures):
    return tuple(pytest.approx(figure, rel=2e-3) for figure in figures)


@pytest.mark.parametrize(("case", "passes", "culprit", "function", "before", "after"), KNOWN_FAULTS)
def test_names_the_pass_in_a_longer_pipeline(case, passes, culprit, function, before, after):
    pipeline = f"function(sroa,sccp,{passes},adce,instsimplify,simplifycfg),globaldce"
    (finding,) = bf.blame(CASES / f"{case}.ll", pipeline)
    assert brief(finding) == (culprit, function, *near(before, after))
    assert finding.code == ("weights-dropped" if "vector" in case else "weights-distorted")


@pytest.mark.parametrize(("name", "style"), in_turn(FAULTY))
def test_finds_other_faults_of_each_kind(name, style, tmp_path):
    case = FAULTY[name]
    (finding,) = bf.blame(write_module(tmp_path / "in.ll", case.ir, style), case.passes)
    assert brief(finding) == (case.culprit, "f", *near(*case.runs))
    assert (finding.location is not None) == (style == "debug")


@pytest.mark.parametrize(
    ("name", "style"), [*in_turn(SOUND | CORRECTED), ("stores-packed", "debug")]
)
def test_sound_passes_are_silent(name, style, tmp_path):
    case = (SOUND | CORRECTED)[name]
    dumps = tmp_path / "dumps"
    path = write_module(tmp_path / "in.ll", case.ir, style)
    flags = "-print-before-pass-number=1", "-print-after-all", f"-ir-dump-directory={dumps}"
    run(*DUMP, *flags, f"-passes={case.passes}", *case.flags.split(), path)
    first, *_, last = sorted(dumps.iterdir(), key=lambda dump: dump.stat().st_mtime_ns)
    assert first.read_text().partition("define")[2] != last.read_text().partition("define")[2]
    findings = bf.blame(dumps)
    assert (findings, findings.not_judged) == ([], [])
    assert findings.judged
    assert bool(bf.diff(first, last)) == (name in CORRECTED)


def test_a_large_module_is_searched_in_ranges_to_the_same_end(monkeypatch):
    path = CASES / "hoisted-branch.ll"
    (exact,) = bf.blame(path, "default<O2>")
    monkeypatch.setattr(search, "_BYTES_FOR_EVERY_PASS", 0)
    monkeypatch.setattr(search, "_BYTES_FOR_EVERY_CHANGE", 1)
    assert bf.blame(path, "default<O2>") == [exact]
    assert brief(exact) == ("SimplifyCFGPass", "f", *near(0.9, 0.1))


@pytest.mark.parametrize("name", ["0", '"(f)"', '"pair(a, b)"'])
def test_a_function_is_judged_whatever_its_name(name, tmp_path):
    ir = (CASES / "rotate-two-exits.ll").read_text().replace("@f(", f"@{name}(")
    (tmp_path / "in.ll").write_text(ir)
    (finding,) = bf.blame(tmp_path / "in.ll", "function(loop(loop-rotate))")
    assert brief(finding) == ("LoopRotatePass", name.strip('"'), *near(0.8, 1.081))
    ir = (CASES / "hoisted-branch.ll").read_text().replace("@f(", f"@{name}(")
    (tmp_path / "in.ll").write_text(ir)
    assert [finding.after for finding in bf.blame(tmp_path / "in.ll", HOIST)] == [*near(0.1)]


def test_json_and_the_gate_options():
    command = "blame", CASES / "hoisted-branch.ll", "--passes", f"function({HOIST})"
    result = blockfreq(*command, "--format", "json", check=False)
    (finding,) = json.loads(result.stdout)["findings"]
    assert (result.returncode, finding["pass"]) == (1, "SimplifyCFGPass")
    assert finding["cost"] == pytest.approx(800)
    assert "@hit goes from 0.9 to 0.1" in finding["message"]
    assert b"1 more hidden" in blockfreq(*command, "--min-cost", "801").stdout
    assert blockfreq(*command, "--ignore", "weights-distorted").returncode == 0
    assert b"unknown code" in blockfreq(*command, "--ignore", "weights", check=False).stderr


def test_tolerance_and_function_choice():
    path, passes = CASES / "full-unroll.ll", "function(loop-unroll<no-peeling;upperbound>)"
    assert bf.blame(path, passes, tolerance=0.25) == []
    chosen = bf.blame(path, passes, functions="f")
    assert (chosen, chosen.judged) == ([], 1)
    with pytest.raises(bf.BlockfreqError, match="matches 'absent'"):
        bf.blame(path, passes, functions="absent")


def test_a_reproducer_shows_the_fault_by_its_own_run_line(tmp_path):
    passes = "function(sroa,loop-unroll<no-peeling;upperbound>,simplifycfg)"
    (finding,) = bf.blame(CASES / "full-unroll.ll", passes, reproducers=tmp_path / "cases")
    assert [function.name for function in bf.load(finding.reproducer)] == ["bounded"]
    with open(finding.reproducer) as file:
        words = shlex.split(file.readline().removeprefix("; RUN:"))
    assert "sroa" not in words[2]
    (again,) = bf.blame(finding.reproducer, words[2].removeprefix("-passes="))
    assert brief(again) == brief(finding)


def test_reads_a_log_of_changes(tmp_path):
    passes = f"-passes=function(sroa,{HOIST})"
    log = run(*DUMP, "-print-changed", passes, CASES / "hoisted-branch.ll").stderr
    (tmp_path / "opt.log").write_bytes(log)
    (finding,) = bf.blame(tmp_path / "opt.log")
    assert brief(finding) == ("SimplifyCFGPass", "f", *near(0.9, 0.1))


@pytest.mark.parametrize("mode", ["-print-changed", "-print-after-all"])
def test_other_output_in_a_log_is_passed_over(mode, tmp_path):
    flags = mode, "-pass-remarks=.*", "-debug-pass-manager", "-time-passes"
    passes = "-passes=function(sroa,loop-vectorize,adce)"
    log = run(*DUMP, *flags, passes, CASES / "vector-rare-store.ll").stderr
    assert b"remark: " in log
    (tmp_path / "opt.log").write_bytes(log)
    (finding,) = bf.blame(tmp_path / "opt.log")
    assert brief(finding) == ("LoopVectorizePass", "f", *near(8, 512))


@needs("clang-22")
def test_reads_clangs_log_which_ends_in_machine_code(tmp_path):
    flags = "-O2", "-mllvm", "-print-changed", "-mllvm", "-print-module-scope"
    log = run("clang-22", *flags, "-c", "-o", tmp_path / "f.o", CASES / "hoisted-branch.ll").stderr
    (tmp_path / "clang.log").write_bytes(log)
    (finding,) = bf.blame(tmp_path / "clang.log")
    assert brief(finding) == ("SimplifyCFGPass", "f", *near(0.9, 0.1))


def test_a_log_that_ends_inside_a_function_is_refused(tmp_path):
    log = run(*DUMP, "-print-changed", f"-passes={HOIST}", CASES / "hoisted-branch.ll").stderr
    (tmp_path / "opt.log").write_bytes(log[: log.rindex(b"  br ")])
    with pytest.raises(bf.BlockfreqError, match="cut off"):
        bf.blame(tmp_path / "opt.log")
    (tmp_path / "opt.log").write_bytes(log[: log.rindex(b"source_filename")])
    assert "cut off" in " ".join(bf.blame(tmp_path / "opt.log").warnings)


def test_ir_with_a_byte_order_mark_and_crlf(tmp_path):
    text = (CASES / "hoisted-branch.ll").read_text()
    (tmp_path / "in.ll").write_text(text, encoding="utf-8-sig", newline="\r\n")
    (finding,) = bf.blame(tmp_path / "in.ll", HOIST)
    assert (finding.before, finding.after) == pytest.approx((0.9, 0.1))


def test_a_log_without_whole_modules_is_refused(tmp_path):
    command = "opt-22", "-disable-output", "-print-changed", f"-passes={HOIST}"
    (tmp_path / "opt.log").write_bytes(run(*command, CASES / "hoisted-branch.ll").stderr)
    with pytest.raises(bf.InputError, match="only a part of a module"):
        bf.blame(tmp_path / "opt.log")


@needs("opt-14")
def test_an_old_opt_is_streamed(tmp_path):
    (finding,) = bf.blame(CASES / "hoisted-branch.ll", f"function({HOIST})", opt="opt-14")
    assert brief(finding) == ("SimplifyCFGPass", "f", *near(0.9, 0.1))


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("W(1000, 300)", "W(300, 1000)", "weights-distorted"),
        (", W(1000, 300)", "", "weights-dropped"),
    ],
)
def test_an_inliner_that_spoils_the_callees_weights(old, new, code, tmp_path):
    ir = SOUND["inlined"].ir
    (tmp_path / "dumps").mkdir()
    write_module(tmp_path / "dumps/9-start.ll", ir)
    spoiled = expand(ir.replace(old, new)).encode()
    run("opt-22", "-S", "-passes=inline", "-o", tmp_path / "dumps/10-InlinerPass.ll", input=spoiled)
    findings = bf.blame(tmp_path / "dumps")
    assert {(f.pass_name, f.function, f.code) for f in findings} == {("InlinerPass", "f", code)}


def test_a_pass_that_undoes_a_fault_is_not_blamed(tmp_path):
    ir = SOUND["threaded"].ir
    write_module(tmp_path / "0-start.ll", ir)
    write_module(tmp_path / "1-SwapPass.ll", ir.replace("W(300, 700)", "W(700, 300)"))
    write_module(tmp_path / "2-MendPass.ll", ir.replace("W(300, 700)", "W(400, 600)"))
    assert [finding.pass_name for finding in bf.blame(tmp_path)] == ["SwapPass"]


def test_a_lost_entry_count(tmp_path):
    ir = SOUND["threaded"].ir
    write_module(tmp_path / "0-start.ll", ir)
    write_module(tmp_path / "1-CarelessPass.ll", ir.replace("N(1000)", ""))
    (finding,) = bf.blame(tmp_path)
    assert (finding.pass_name, finding.code) == ("CarelessPass", "weights-dropped")


def test_functions_that_cannot_be_judged_are_counted(tmp_path):
    unweighted = (CASES / "hoisted-branch.ll").read_text()
    for node in "123":
        unweighted = unweighted.replace(f", !prof !{node}", "")
    (tmp_path / "in.ll").write_text(unweighted)
    findings = bf.blame(tmp_path / "in.ll", f"function({HOIST})")
    assert (findings, findings.judged) == ([], 0)
    assert findings.not_judged == [("f", "no branch weights")]


@needs("clang-22")
def test_a_source_file_and_its_profile(tmp_path):
    source = tmp_path / "sum.c"
    source.write_text(
        "volatile int sink;\n"
        "__attribute__((noinline)) void fill(void) {\n"
        "#pragma clang loop unroll_count(4)\n"
        "  for (int i = 0; i < 400; i++) sink = i;\n"
        "}\n"
        "int main(void) { fill(); fill(); }\n"
    )
    profile = bf.record(source, input="")
    (finding,) = bf.blame(source, "default<O2>", profile=profile)
    assert (finding.pass_name, finding.function) == ("LoopUnrollPass", "fill")
    assert (finding.before, finding.location.line) == (pytest.approx(400, rel=0.01), 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--passes", "no-such-pass"], "unknown pass name 'no-such-pass'"),
        (["--passes", "verify", "--opt", "no-such-opt"], "cannot find a program named no-such-opt"),
        (["--passes", "trigger-crash-module"], "Running pass"),
        (["--passes", " "], "the pipeline is empty"),
        ([], "add --passes"),
    ],
)
def test_bad_input(arguments, message):
    result = blockfreq("blame", CASES / "hoisted-branch.ll", *arguments, check=False)
    assert (result.returncode, result.stdout) == (2, b"")
    assert message in result.stderr.decode()
    assert b"Traceback" not in result.stderr


def test_a_first_pass_with_no_dump_before_it_is_told_of(tmp_path):
    flags = "-print-after-all", f"-ir-dump-directory={tmp_path}", f"-passes=function({HOIST},adce)"
    run(*DUMP, *flags, CASES / "hoisted-branch.ll")
    assert b"SimplifyCFGPass on f is not judged" in blockfreq("blame", tmp_path).stderr


def dump_hoisting(folder, *flags):
    passes = f"-passes=function(sroa,{HOIST},adce)"
    run(*DUMP, *flags, f"-ir-dump-directory={folder}", passes, CASES / "hoisted-branch.ll")
    return bf.blame(folder)


@pytest.mark.parametrize(
    ("flags", "culprit"),
    [
        ("-print-before-all -print-after-all", "SimplifyCFGPass"),
        ("-print-before-all", "SimplifyCFGPass"),
        ("-print-before=simplifycfg -print-after=simplifycfg", "SimplifyCFGPass"),
        ("-print-before=sroa -print-after=adce", "ADCEPass or a pass with no dump before it"),
        ("-print-before=sroa,adce", "SROAPass or a pass with no dump after it"),
    ],
)
def test_a_pass_is_blamed_alone_only_if_it_ran_alone(flags, culprit, tmp_path):
    findings = dump_hoisting(tmp_path, *flags.split())
    assert list(map(brief, findings)) == [(culprit, "f", *near(0.9, 0.1))]
    is_told = any("ADCEPass on f is not judged" in warning for warning in findings.warnings)
    assert is_told == ("after" not in flags)


def test_a_quiet_log_of_one_change_is_known_as_a_log(tmp_path):
    log = run(*DUMP, "-print-changed=quiet", f"-passes={HOIST}", CASES / "hoisted-branch.ll").stderr
    (tmp_path / "opt.log").write_bytes(log)
    with pytest.raises(bf.InputError, match="fewer than two dumps"):
        bf.blame(tmp_path / "opt.log")


def test_a_cold_copy_without_weights_does_not_excuse_dropping_the_hot_ones(tmp_path):
    ir = FAULTY["hoisted-calls"].ir.replace(", W(10, 90)", "")
    (finding,) = bf.blame(write_module(tmp_path / "in.ll", ir), HOIST)
    assert (finding.code, finding.pass_name) == ("weights-dropped", "SimplifyCFGPass")
    assert max(finding.before, 1 - finding.before) == pytest.approx(0.94)
    assert finding.after == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("script", "message"),
    [("echo 'Assertion failed' >&2; exit 134", "Assertion failed"), ("", "wrote no module")],
)
def test_an_opt_that_does_not_work(script, message, tmp_path):
    opt = tmp_path / "opt"
    opt.write_text(f"#!/bin/sh\n{script}\n")
    opt.chmod(0o755)
    with pytest.raises(bf.BlockfreqError, match=message):
        bf.blame(CASES / "hoisted-branch.ll", HOIST, opt=str(opt))


def test_dumps_that_cannot_be_used(tmp_path):
    with pytest.raises(bf.InputError, match="fewer than two dumps"):
        bf.blame(tmp_path)
    flags = "-print-after-all", f"-ir-dump-directory={tmp_path}", "-passes=function(sroa,adce)"
    run("opt-22", "-disable-output", *flags, CASES / "hoisted-branch.ll")
    with pytest.raises(bf.InputError, match="-print-module-scope"):
        bf.blame(tmp_path)
