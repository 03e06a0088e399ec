"""Changes that are no fault of the pass, since the profile that it was given is no standard."""

import pytest

import blockfreq as bf
from support.tools import needs, run
from support.transforms import expand, write_module

pytestmark = needs("opt-22")

TWO_TESTS = """
    define void @f(i1 %s, i1 %t) N(1000) {
    entry: br i1 %s, label %next, label %out, W(FIRST)
    next: br i1 %t, label %call, label %out, W(SECOND)
    call: call void @a()
      br label %out
    out: ret void }"""
CALLBACK = """
    define internal void @back(i1 %t) N(1000) {
    entry: br i1 %t, label %yes, label %out, W(700, 300)
    yes: call void @a()
      br label %out
    out: ret void }
    define internal void @apply(ptr %to, i1 %t) N(1000) {
    entry: call void %to(i1 %t)
      ret void }
    define void @f(i1 %t) N(1000) {
    entry: call void @a()
      call void @apply(ptr @back, i1 %t)
      ret void }"""
CALLBACKS = {
    "as an argument": CALLBACK,
    "in a table": "@table = constant ptr @back"
    + CALLBACK.replace("ptr @back", "ptr @table").replace(
        "call void %to", "%found = load ptr, ptr %to\n call void %found"
    ),
    "called directly": CALLBACK.replace("@back(i1 %t)", "@back(i1 %t) noinline"),
}
SUMMARY = """
    !llvm.module.flags = !{!9}
    !9 = !{i32 1, !"ProfileSummary", !{!{!"ProfileFormat", !"InstrProf"}, !{!"TotalCount", i64 %d}}}
"""


def two_tests(first, second="500, 500"):
    return TWO_TESTS.replace("FIRST", first).replace("SECOND", second)


def blame_versions(folder, *versions, style="named", **options):
    for name, ir in zip(("0-start", "1-FirstPass", "2-SecondPass"), versions, strict=False):
        write_module(folder / f"{name}.ll", ir, style)
    return bf.blame(folder, **options)


@pytest.mark.parametrize("style", ["named", "debug"])
@pytest.mark.parametrize(
    ("second", "culprits"),
    [("900, 100", {"FirstPass"}), ("100, 900", {"FirstPass", "SecondPass"})],
)
def test_a_fault_may_be_taken_back_at_another_branch(second, culprits, style, tmp_path):
    # @a runs 0.4 times per entry, then 0.2, and at last 0.36 or 0.04.
    versions = two_tests("800, 200"), two_tests("400, 600"), two_tests("400, 600", second)
    findings = blame_versions(tmp_path, *versions, style=style)
    assert {finding.pass_name for finding in findings} == culprits


@pytest.mark.parametrize(("total", "listed"), [(10**8, 1), (10**9, 0)])
def test_a_fault_below_a_millionth_of_the_run_is_only_counted(total, listed, tmp_path):
    # 200 calls of @a are lost.
    versions = [two_tests(weights) + SUMMARY % total for weights in ("800, 200", "400, 600")]
    findings = blame_versions(tmp_path, *versions)
    assert (len(findings), findings.hidden) == (listed, 1 - listed)
    assert len(bf.blame(tmp_path, functions="f")) == 1


def test_a_loop_that_never_ran_has_no_weights_to_drop(tmp_path):
    (tmp_path / "in.ll").write_text(
        expand("""
        declare i32 @personality(...)
        define void @f(i32 %n) personality ptr @personality N(1000) {
        entry: %t = call i1 @more(i32 0)
          br i1 %t, label %try, label %out, W(900, 100)
        try: invoke void @a() to label %out unwind label %pad
        pad: %caught = landingpad {ptr, i32} cleanup
          br label %head
        head: %i = phi i32 [0, %pad], [%next, %body]
          %done = icmp eq i32 %i, %n
          br i1 %done, label %fail, label %body
        body: call void @use(i32 %i)
          %next = add i32 %i, 1
          br label %head
        fail: call void @c() noreturn
          unreachable
        out: ret void }""")
    )
    findings = bf.blame(tmp_path / "in.ll", "loop(loop-rotate)")
    assert (findings, findings.judged) == ([], 1)


@pytest.mark.parametrize("proved", ["true", "false"])
def test_a_proof_is_not_laid_on_a_branch_that_looks_like_the_proved_one(proved, tmp_path):
    ir = """
        define void @f(i32 %x) N(1000) {
        entry: %t = call i1 @more(i32 %x)
          br i1 TEST, label %maybe, label %loop, W(500, 500)
        maybe: %v = call i1 @more(i32 7)
          br i1 %v, label %out, label %loop, W(400, 100)
        loop: %u = call i1 @more(i32 %x)
          call void @a()
          br i1 %u, label %out, label %loop, W(600, 5400)
        out: ret void }"""
    new = ir.replace("TEST", proved).replace(", W(500, 500)", "")
    findings = blame_versions(tmp_path, ir.replace("TEST", "%t"), new)
    assert (findings, findings.judged) == ([], 1)


def test_an_earlier_error_counts_though_it_was_within_the_tolerance(tmp_path):
    # @a runs 0.25 times per entry, then 0.239, and at last 0.253.
    versions = two_tests("500, 500"), two_tests("478, 522"), two_tests("478, 522", "530, 470")
    assert blame_versions(tmp_path, *versions) == []


def test_a_branch_that_takes_on_anothers_look_has_not_changed(tmp_path):
    # The second test comes to read like the first, and the store is sunk as LICM would.
    ir = """
        define void @f(i1 %s, i1 %t) N(1000) {
        entry: br i1 %s, label %next, label %out, W(800, 200)
        next: br i1 TEST, label %one, label %two, W(500, 300)
        one: ONE
          br label %out
        two: TWO
          br label %out
        out: ret void }"""
    store = "store i32 1, ptr @g"
    old = ir.replace("TEST", "%t").replace("ONE", store).replace("TWO", "")
    new = ir.replace("TEST", "%s").replace("TWO", store).replace("ONE", "")
    findings = blame_versions(tmp_path, old, new)
    assert (findings, findings.judged) == ([], 1)


@pytest.mark.parametrize(
    ("entries", "weights", "listed"),
    [(1000, "450, 550", 1), (5000, "450, 550", 0), (5000, "250, 750", 1)],
)
def test_a_slight_change_to_a_callees_average_is_only_counted(entries, weights, listed, tmp_path):
    callee = two_tests("1000, 0").replace("@f", "@callee").replace("N(1000)", f"N({entries})")
    caller = "define void @f(i1 %t) N(1000) { call void @callee(i1 true, i1 %t)\n ret void }"
    start = write_module(tmp_path / "0-start.ll", callee + caller, "debug")
    inlined = run("opt-22", "-S", "-passes=inline", start).stdout.decode()
    (tmp_path / "1-InlinerPass.ll").write_text(inlined)
    changed = inlined.replace("500, i32 500", weights.replace(", ", ", i32 "))
    (tmp_path / "2-SecondPass.ll").write_text(changed)
    findings = bf.blame(tmp_path)
    assert sum(finding.function == "f" for finding in findings) == listed
    assert findings.hidden >= 1 - listed


@pytest.mark.parametrize("kind", CALLBACKS)
def test_a_callback_that_is_inlined_brings_its_own_work(kind, tmp_path):
    old, new = write_module(tmp_path / "old.ll", CALLBACKS[kind]), tmp_path / "new.ll"
    findings = bf.blame(old, "inline")
    assert (findings, findings.judged) == ([], 3)
    run("opt-22", "-S", "-passes=inline", old, "-o", new)
    findings = bf.diff(old, new)
    assert (findings, findings.judged > 0) == ([], True)
    assert "entry-count-wrong" not in [finding.code for finding in bf.diff(new, old)]


def test_an_inlined_callback_excuses_no_change_to_the_callers_own_work(tmp_path):
    guarded = "br i1 %t, label %own, label %on, W(1, 9)\n own: call void @a()\n br label %on\n on:"
    old = write_module(tmp_path / "old.ll", CALLBACK.replace("entry: call void @a()", guarded))
    inlined = run("opt-22", "-S", "-passes=inline", old).stdout.decode()
    (tmp_path / "new.ll").write_text(inlined.replace("i32 1, i32 9", "i32 9, i32 1"))
    assert [finding.code for finding in bf.diff(old, tmp_path / "new.ll")] == ["hotter"]


@pytest.mark.parametrize(("callee", "passes"), [("f", "tailcallelim"), ("leaf", "inline")])
def test_a_byval_argument_may_become_a_memcpy(callee, passes, tmp_path):
    ir = f"""
        define void @leaf(i1 %t, ptr byval([20 x i64]) %s) N(600) {{
          store volatile i64 0, ptr %s
          ret void }}
        define void @f(i1 %t, ptr byval([20 x i64]) %s) N(1000) {{
        entry: %own = alloca [20 x i64]
          br i1 %t, label %again, label %out, W(600, 400)
        again: call void @llvm.memcpy.p0.p0.i64(ptr %own, ptr %s, i64 160, i1 false)
          %next = call i1 @more(i32 0)
          call void @{callee}(i1 %next, ptr byval([20 x i64]) %own)
          ret void
        out: ret void }}"""
    old, new = write_module(tmp_path / "old.ll", ir), tmp_path / "new.ll"
    run("opt-22", "-S", f"-passes={passes}", old, "-o", new)
    assert new.read_text().count("call void @llvm.memcpy") > 1
    assert (bf.blame(old, passes), bf.diff(old, new)) == ([], [])


@pytest.mark.parametrize(("entries", "culprits"), [(1000, ["JumpThreadingPass"]), (5000, [])])
def test_a_callees_average_may_be_threaded_away(entries, culprits, tmp_path):
    # The test goes the way that @f's own branch went. Its 1:99 are @f's only if no other calls.
    ir = f"""
        define void @callee(i1 %r) N({entries}) {{
        entry: br i1 %r, label %yes, label %out, W(10, 990)
        yes: call void @c()
          br label %out
        out: ret void }}
        define void @f(i1 %t) N(1000) {{
        entry: br i1 %t, label %one, label %two, W(500, 500)
        one: call void @a()
          br label %join
        two: call void @b()
          br label %join
        join: %r = phi i1 [true, %one], [false, %two]
          call void @callee(i1 %r)
          ret void }}"""
    findings = bf.blame(write_module(tmp_path / "in.ll", ir, "debug"), "inline,jump-threading")
    assert ([finding.pass_name for finding in findings], findings.hidden) == (culprits, 0)


@pytest.mark.parametrize(("weights", "listed"), [("870, 30", 0), ("899, 1", 1)])
def test_the_runs_that_a_branch_has_gained_are_only_an_estimate(weights, listed, tmp_path):
    # A proof takes the second test from 100 runs to 900. Its false side had 50 of them, and cannot
    # lose any, but the 800 that it has gained are known only to within 40.
    ir = """
        define void @f(i1 %s, i1 %t) N(900) {
        entry: FIRST
        next: br i1 %t, label %one, label %out, W(SECOND)
        one: br label %out
        out: ret void }"""
    old = ir.replace("FIRST", "br i1 %s, label %next, label %out, W(100, 800)")
    new = ir.replace("FIRST", "br label %next")
    versions = old.replace("SECOND", "50, 50"), new.replace("SECOND", weights)
    findings = blame_versions(tmp_path, *versions)
    assert (len(findings), findings.judged) == (listed, 1)
