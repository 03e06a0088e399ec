"""The kinds of fault that LLVM's developers report, and sound changes that look like them.

Each case's first lines work out its figures.
"""

import pytest

import blockfreq as bf
from support.tools import CASES, needs, run

pytestmark = needs("opt-22")

KINDS = CASES / "blame"


def brief(findings):
    return [(f.code, *(pytest.approx(n, rel=2e-3) for n in (f.before, f.after))) for f in findings]


@pytest.mark.parametrize(
    ("case", "passes", "culprit", "expected"),
    [
        ("mergefunc-count", "mergefunc", "MergeFunctions", ("entry-count-wrong", 50_002, 2)),
        ("jump-table", "jump-table-to-switch", "JumpTable", ("call-targets-wrong", 0.8, 0.5)),
        ("swapped-select", "instcombine", "InstCombine", ("weights-distorted", 0.1, 0.9)),
        ("select-nest-ret", "instcombine", "InstCombine", ("weights-distorted", 0.09, 0.9)),
        ("threaded-phi", "simplifycfg", "SimplifyCFG", ("weights-distorted", 0.7, 0.88)),
        ("halved-default", "simplifycfg", "SimplifyCFG", ("weights-distorted", 0.07, 0.53)),
        ("widened-select", "instcombine", "InstCombine", ("weights-dropped", 0.9, 0.5)),
        ("twin-selects", "gvn", "GVN", ("weights-dropped", 0.9, 0.5)),
        ("folded-tail", "loop-vectorize", "LoopVectorize", ("weights-dropped", 1000, 500)),
        ("miss-load-only-loop", "loop-unroll", "LoopUnroll", ("weights-distorted", 400, 1600)),
        ("miss-threaded-away", "jump-threading", "JumpThread", ("weights-distorted", 0.01, 0.5)),
    ],
)
def test_a_fault_is_found_by_blame_and_by_diff(case, passes, culprit, expected, tmp_path):
    path = KINDS / f"{case}.ll"
    findings = bf.blame(path, passes)
    assert brief(findings) == [expected]
    assert findings[0].pass_name.startswith(culprit)
    run("opt-22", "-S", f"-passes={passes}", path, "-o", tmp_path / "new.ll")
    assert expected[1:] in [found[1:] for found in brief(bf.diff(path, tmp_path / "new.ll"))]


@pytest.mark.parametrize(
    ("case", "passes", "judged"),
    [
        ("false-dead-case.ll", "simplifycfg", 1),
        ("false-icp-recursion.ll", "pgo-icall-prom", 1),
        ("false-no-profile.ll", "jump-threading", 0),
        ("tre-entry.ll", "tailcallelim", 1),
        pytest.param("guess-only-loop.c", "default<O2>", 0, marks=needs("clang-22")),
    ],
)
def test_no_false_alarm(case, passes, judged):
    findings = bf.blame(KINDS / case, passes)
    assert (findings, findings.judged, len(findings.not_judged)) == ([], judged, 1 - judged)


@needs("opt-14")
def test_a_loop_made_of_tail_calls_must_lower_the_entry_count():
    findings = bf.blame(KINDS / "tre-entry.ll", "tailcallelim", opt="opt-14")
    assert brief(findings) == [("entry-count-wrong", 100, 1000)]


def test_a_function_that_stays_recursive_must_lower_its_entry_count_too():
    findings = bf.blame(KINDS / "tre-two-calls.ll", "default<O2>")
    assert ("entry-count-wrong", 550, 1000) in brief(findings)
    assert bf.blame(KINDS / "tre-two-calls.ll", "tailcallelim") == []


def test_inlining_a_helper_does_not_excuse_that_entry_count(tmp_path):
    helper = """declare void @use(i32)
        define void @visit(i32 %n) !prof !{!"function_entry_count", i64 450} {
          call void @use(i32 %n)
          ret void }"""
    old, new = tmp_path / "0-start.ll", tmp_path / "1-Several.ll"
    old.write_text(
        (KINDS / "tre-two-calls.ll").read_text().replace("declare void @visit(i32)", helper)
    )
    optimized = run("opt-22", "-S", "-passes=default<O2>", "-disable-loop-unrolling", old).stdout
    new.write_text(optimized.decode().replace("i64 450", "i64 0"))  # all its calls are inlined
    assert ("entry-count-wrong", 550, 1000) in brief(bf.blame(tmp_path))


@needs("clang-22")
def test_a_source_gets_the_pipeline_of_profile_use():
    source = KINDS / "tree-walk.c"
    profile = bf.record(source, input="")
    for passes, is_blamed in ((None, False), ("default<O2>", True)):
        culprits = {finding.pass_name for finding in bf.blame(source, passes, profile=profile)}
        assert ("TailCallElimPass" in culprits) == is_blamed


def test_a_clone_must_take_its_share_of_the_entry_count(tmp_path):
    old, new = KINDS / "funcspec.old.ll", KINDS / "funcspec.new.ll"
    assert brief(bf.diff(old, new)) == [("entry-count-wrong", 10, 1000)]
    (finding,) = bf.check(bf.load(new))
    assert (finding.code, finding.function, finding.cost) == ("entry-count-mismatch", "scale", 990)
    mended = new.read_text().replace("!prof !0 {", "!prof !2 {", 1).replace("!prof !0", "!prof !1")
    (tmp_path / "mended.ll").write_text(mended)
    assert bf.diff(old, tmp_path / "mended.ll") == bf.check(bf.load(tmp_path / "mended.ll")) == []


@pytest.mark.parametrize(
    ("case", "codes"),
    [
        ("miss-counts", ["entry-count-wrong", "call-count-wrong", "call-targets-wrong"]),
        ("unknown-marker", ["unknown-marker"]),
    ],
)
def test_dumps_and_diff_give_the_same_codes(case, codes):
    assert [finding.code for finding in bf.blame(KINDS / case)] == codes
    assert [finding.code for finding in bf.diff(*sorted((KINDS / case).iterdir()))] == codes


def test_a_value_profile_that_becomes_a_wrong_switch():
    findings = bf.diff(KINDS / "jump-table.ll", KINDS / "jump-table.bad.ll")
    assert brief(findings) == [("call-targets-wrong", 0.8, 0)]


@needs("llc-22")
def test_a_condition_that_the_code_generator_splits(tmp_path):
    flags = "-O2", "-fast-isel", "-print-after-all", "-print-module-scope", "-o", "/dev/null"
    (tmp_path / "llc.log").write_bytes(run("llc-22", *flags, KINDS / "cgp-split-and.ll").stderr)
    (finding,) = (f for f in bf.blame(tmp_path / "llc.log") if f.pass_name == "CodeGenPreparePass")
    assert brief([finding]) == [("weights-distorted", 0.6, 0.36)]


@needs("clang-22", "llvm-lto-22")
def test_thin_lto_imports_or_says_that_it_could_not(tmp_path):
    sources = sorted((KINDS / "thinlto").glob("*.c"))
    bf.record(*sources, input="").save(tmp_path / "run.profdata")
    flags = "-O2", "-flto=thin", "-fprofile-use=run.profdata"
    run("clang-22", *flags, "-c", *sources, cwd=tmp_path)
    findings = bf.blame([tmp_path / "a.o", tmp_path / "b.o"], "thinlto<O2>")
    assert ("LoopVectorizePass", "main") in {(f.pass_name, f.function) for f in findings}
    (unjudged,) = bf.blame(tmp_path / "a.o", "thinlto<O2>").not_judged
    assert (unjudged.function, unjudged.cause[:20]) == ("main", "nothing was imported")


def test_a_merged_count_is_wrong_though_the_functions_call_through_pointers(tmp_path):
    ir = (KINDS / "mergefunc-count.ll").read_text().replace("call void @flush", "call void %p")
    (tmp_path / "in.ll").write_text(ir.replace("i64 2}", "i64 40000}"))
    findings = [f for f in bf.blame(tmp_path / "in.ll", "mergefunc") if f.function == "close_a"]
    assert brief(findings) == [("entry-count-wrong", 90_000, 40_000)]


@needs("clang-22")
def test_a_guess_goes_to_the_pass_that_made_it_though_a_later_one_makes_it_costly():
    findings = bf.blame(KINDS / "wrong-pass-strncmp.c", run="", static=True)
    assert brief(findings) == [("unknown-marker", 0.89, 0.49)]
    assert findings[0].pass_name == "AggressiveInstCombinePass"
