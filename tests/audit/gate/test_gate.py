"""The gate: baselines, accepted findings, and audits that saw too little."""

import json
from pathlib import Path

import pytest

import blockfreq as bf
from blockfreq.report.findings import FORMATS
from blockfreq.report.terminal import Style
from support.tools import CASES, blockfreq, needs

pytestmark = needs("clang-22")

# Both hints are on tests that hold nine times in ten, so only the first is wrong.
PROGRAM = """\
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
volatile int sink;
__attribute__((noinline)) void work(int n) { sink += n; }
__attribute__((noinline)) void step(int a, int b) {
    if (unlikely(a % 10)) work(1);
    work(0);
    if (likely(b % 10)) work(2);
}
int main(void) { for (int i = 0; i < 100; i++) step(i, i + 1); }
"""
WRONG = "    if (unlikely(a % 10)) work(1);\n"
SAMPLES = CASES / "stale-samples.fresh.prof"


def audit(text, name="prog.c"):
    Path(name).write_bytes(text.encode())
    bf.record(name, output="run.profdata")
    findings = bf.check(bf.load(name), bf.load_profile("run.profdata"))
    return bf.gate(findings, ignore="wrong-guess")


def save(findings, path="baseline.json"):
    Path(path).write_bytes(FORMATS["json"](findings, Style()))
    return json.loads(Path(path).read_bytes())


def lines(findings):
    return [finding.location.line for finding in findings]


@pytest.fixture(scope="module")
def first_report(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("first"))
        report = save(audit(PROGRAM))
    assert [finding["location"] for finding in report["findings"]] == ["prog.c:6"]
    return report


@pytest.fixture(autouse=True)
def checkout(first_report, tmp_path, monkeypatch):
    """Another folder than the one where the baseline was made."""
    monkeypatch.chdir(tmp_path)
    Path("baseline.json").write_text(json.dumps(first_report))


EDITED = PROGRAM.replace(
    WRONG, "    if (b < 0) work(7);\n\tif ( unlikely(a%10) ) {  // why\n\t\twork(3);\n\t}\n"
).replace("100", "500")


@pytest.mark.parametrize(
    ("text", "name", "keeps_fingerprint"),
    [
        ("\ufeff\n\n" + EDITED.replace("\n", "\r\n"), "prog.c", True),
        (EDITED.replace("step", "advance"), "prog.c", False),
        (EDITED, "moved.c", False),
        (PROGRAM.replace("int a", "int first").replace("a %", "first %"), "prog.c", False),
    ],
    ids=["edited", "function", "file", "variable"],
)
def test_an_old_finding_stays_known(text, name, keeps_fingerprint, first_report):
    failing = bf.gate(audit(text, name), baseline="baseline.json")
    assert (failing, len(failing.known)) == ([], 1)
    (known,) = save(failing)["known"]
    assert (known["fingerprint"] == first_report["findings"][0]["fingerprint"]) == keeps_fingerprint
    assert bf.gate(audit(text, name), baseline="baseline.json") == []  # that report serves too


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (PROGRAM.replace("unlikely(a", "likely(a").replace("(likely(b", "(unlikely(b"), 8),
        (PROGRAM.replace("work(2);\n", "work(2);\n" + WRONG), 9),
        (
            PROGRAM.replace(
                "{ sink += n; }", "{ int a = n + 1;\n\nif (unlikely(a % 10)) sink++; }"
            ),
            6,
        ),
    ],
    ids=["one mended and one made", "a copy below", "a copy in another function"],
)
def test_a_new_finding_fails(text, line):
    assert lines(bf.gate(audit(text), baseline="baseline.json")) == [line]


def test_a_report_of_the_first_release_serves_as_a_baseline(first_report):
    keys = ("code", "function", "block", "location", "message", "cost", "pass", "file")
    findings = [{key: each[key] for key in keys} for each in first_report["findings"]]
    Path("old.json").write_text(json.dumps({"schema": 1, "findings": findings}))
    both = audit(PROGRAM.replace("(likely(b", "(unlikely(b"))
    assert lines(bf.gate(both, baseline="old.json")) == [8]
    braces = CASES / "hints" / "sarif-braces.ll"
    with pytest.raises(bf.InputError, match="a report of `check`, and not of `diff`"):
        bf.gate(bf.diff(braces, braces), baseline="old.json")


def test_findings_without_source_are_known_by_their_messages():
    old = CASES / "hints" / "sarif-braces.ll"
    text = old.read_text()
    Path("new.ll").write_text(text.replace("i32 90, i32 10", "i32 10, i32 90"))
    save(bf.diff(old, "new.ll"))
    Path("new.ll").write_text("\n" + text.replace("90, i32 10", "20, i32 80").replace("yes", "y"))
    assert len(bf.gate(bf.diff(old, "new.ll"), baseline="baseline.json").known) == 1
    Path("a.ll").write_text(text.replace("hit", "miss"))
    Path("b.ll").write_text(text.replace("hit", "miss").replace("90, i32 10", "10, i32 90"))
    assert len(bf.gate(bf.diff("a.ll", "b.ll"), baseline="baseline.json")) == 1


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-20], "baseline.json:1: "),
        (lambda text: "[]", "is no JSON report of `check`"),
        (lambda text: '{"schema": 1, "spots": []}', "is no JSON report of `check`"),
        (lambda text: text.replace('"schema": 1', '"schema": 2'), "has schema 2"),
        (lambda text: text.replace('"check"', '"blame"'), "is a report of `blame`"),
        (lambda text: text.replace('"code"', '"c"'), "`findings[0]` is no finding"),
        (lambda text: text.replace('"scope"', '"s"'), "`findings[0]` is no finding"),
        (lambda text: text.replace('"known": []', '"known": 3'), "`known` is not a list"),
    ],
)
def test_a_bad_baseline_is_refused(damage, cause, first_report):
    Path("baseline.json").write_text(damage(json.dumps(first_report)))
    with pytest.raises(bf.InputError) as caught:
        bf.gate(bf.check(bf.load(CASES / "server-loop.ll")), baseline="baseline.json")
    assert cause in str(caught.value)


def test_the_command_passes_or_fails_by_the_baseline(first_report):
    Path("baseline.json").write_text(
        json.dumps(first_report, indent=1), "utf-8-sig", newline="\r\n"
    )
    words = ("check", "prog.c", "-p", "run.profdata", "--ignore=wrong-guess", "--baseline")
    audit(EDITED)
    assert b"no new findings (" in blockfreq(*words, "baseline.json").stdout
    audit(PROGRAM.replace("(likely(b", "(unlikely(b"))
    process = blockfreq(*words, "baseline.json", check=False)
    assert (process.returncode, process.stdout[:9]) == (1, b"prog.c:8:")
    assert blockfreq(*words, "prog.c", check=False).returncode == 2


def test_a_comment_accepts_the_finding_on_its_own_line():
    text = PROGRAM.replace("(likely(b", "(unlikely(b")
    findings = audit(text.replace("work(1);", "work(1); /* blockfreq: accept, for latency */"))
    assert (lines(findings), lines(findings.accepted)) == ([8], [6])
    findings = audit(PROGRAM.replace("work(1);", 'work(*"// blockfreq: accept");'))
    assert (lines(findings), findings.accepted) == ([6], [])


def test_a_profile_that_fits_nothing_is_a_finding_that_no_baseline_holds():
    other = bf.load_profile(CASES / "misexpect-noise.proftext")
    findings = bf.check(bf.load(CASES / "unnamed-blocks.ll"), other)
    assert [finding.code for finding in findings] == ["profile-unmatched"]
    assert findings.warnings
    save(findings)
    assert bf.gate(findings, baseline="baseline.json", min_cost=100) == findings


def test_a_chosen_function_that_the_profile_lacks_is_only_not_judged():
    Path("more.ll").write_text(
        (CASES / "stale-samples.ll").read_text() + "define void @extra() {\n  ret void\n}\n"
    )
    findings = bf.check(bf.load("more.ll"), bf.load_profile(SAMPLES), functions="extra")
    assert (findings, findings.not_judged) == ([], [("extra", "not in the profile")])


def test_input_without_a_profile_passes_unless_a_share_is_asked_for():
    Path("prog.c").write_text(PROGRAM)
    assert b"3 not judged\n    no profile" in blockfreq("check", "prog.c").stdout
    process = blockfreq("check", "prog.c", "--min-judged=1%", check=False)
    assert (process.returncode, b"[too-few-judged]" in process.stdout) == (1, True)
    assert blockfreq("check", "prog.c", "--min-judged=80", check=False).returncode == 2


def test_the_share_is_that_of_the_functions_judged():
    findings = bf.Findings([], 3, [("f", "never ran")])
    assert bf.gate(findings, min_judged=0.75) == []
    assert [finding.code for finding in bf.gate(findings, min_judged=0.76)] == ["too-few-judged"]
