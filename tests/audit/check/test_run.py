"""`check --profile` and `score`, on runs whose counts can be read off the source."""

import json
import re

import pytest

import blockfreq as bf
from support.sources import write
from support.tools import CASES, blockfreq, needs

# Each line that should get a finding names its code. `x` counts from 0 to 999.
HINTS = r"""
#include "include/c++/library.h"
#define UNLIKELY(c) __builtin_expect(!!(c), 0)
#define BOTH(a, b) if (UNLIKELY(a)) work(1); if (UNLIKELY(b)) work(2)  // wrong-hint 980
#define TEST [[gnu::noinline]] void
volatile int sink;
TEST work(int x) { sink = x; }
[[gnu::cold]] TEST sigh(int x) { sink = x; }
[[gnu::cold]] TEST groan(int x) { sink = -x; }
[[gnu::cold]] TEST always(int x) { sink = ~x; }
static inline bool seldom(bool b) { return __builtin_expect(b, 0); }
static inline int often(int b) { return !seldom(!b); }
static inline bool is_likely(bool b) { if (b) [[likely]] { sink = 1; return true; } return false; }
static inline void shared(bool b) { if (UNLIKELY(b)) work(3); }
TEST plain(int x) {
  if (UNLIKELY(x % 10)) work(x);                                   // wrong-hint 900
  if (UNLIKELY(x % 5 == 0)) work(x);
  if (x < 300) [[likely]] work(4); else sink = 5;                  // wrong-hint 700
  if (__builtin_expect_with_probability(x % 20 < 9, 1, 0.6)) work(6);
  if (__builtin_expect_with_probability(x % 20 < 16, 1, 0.1)) work(7);  // wrong-hint 800
  BOTH(x == 7, x % 50);
}
TEST noise(int x) { if (UNLIKELY(x < 5)) work(x); }
TEST cold(int x) {
  if (x % 4) sigh(x);                                              // wrong-hint 750
  if (x % 100 == 1) groan(x);
}
TEST cold_anyway(int x) { always(x); }                             // wrong-hint 1000
TEST wrapped(int x) {
  if (seldom(x % 8 != 0)) work(8);                                 // wrong-hint 875
  if (!seldom(x % 25 != 0)) work(9);                               // wrong-hint 960
  if (often(x > 899)) work(10); else sink = 11;                    // wrong-hint 900
  if (often(x > 99)) work(12);                                     // hint-lost 1000
  bool kept = UNLIKELY(x < 600);                                   // wrong-hint 600
  if (kept) work(13);
}
TEST branching_wrapper(int x) { if (is_likely(x < 10)) work(14); } // wrong-hint 990
TEST in_library(int x) { library_hint(x % 10); library_guess(x); }
TEST one_caller(int x) { shared(x % 10); }
TEST other_callers(int x) { shared(x == 1); shared(x == 2); }
TEST selected(int x) { sink = UNLIKELY(x > 99) ? x * 3 : x + 1; }  // wrong-hint 900
TEST cases(int x) {
  switch (__builtin_expect(x % 10 / 4, 2)) {                       // wrong-hint 800
    case 0: work(15); break; case 1: sink = 16; break; case 2: work(17); sink = 1;
  }
  switch (__builtin_expect(x % 5 % 4, 0)) {
    case 0: work(18); break; case 1: sink = 19; break; case 2: work(20); sink = 1;
  }
}
TEST guessed(int *p, int *q) {
  if (!p) work(21);                                                // wrong-guess 1000
  if (!q) work(22);
}
int read() { return sink; }
template <int N> TEST guarded() { static int once = read(); if constexpr (N) guarded<N - 1>(); }
int main() {
  guarded<20>();
  for (int x = 0; x < 1000; x++) {
    plain(x), cold(x), cold_anyway(x), wrapped(x), branching_wrapper(x), in_library(x);
    one_caller(x), other_callers(x), selected(x), cases(x), guessed(0, x % 2 ? &x : 0);
  }
  noise(1), noise(2), noise(3);
}
"""
LIBRARY = """
void work(int);
inline void library_hint(bool b) { if (__builtin_expect(b, 0)) work(0); }
inline void library_guess(int n) { if (n / 2000 == 0) work(0); }
"""


def check_case(module, profile, **options):
    return bf.check(bf.load(CASES / module), bf.load_profile(CASES / profile), **options)


@needs("clang-22")
def test_every_kind_of_hint_is_judged_at_the_users_line(tmp_path):
    write(tmp_path, {"hints.cpp": HINTS, "include/c++/library.h": LIBRARY})
    source = tmp_path / "hints.cpp"
    findings = bf.check(bf.load(source), bf.record(source))
    marks = enumerate((re.search(r"// (\S+) (\d+)$", line) for line in HINTS.split("\n")), 1)
    expected = [(f"{source}:{line}", mark[1], int(mark[2])) for line, mark in marks if mark]
    assert sorted((str(f.location), f.code, f.cost) for f in findings) == sorted(expected)


@needs("clang-22")
def test_route():
    source = CASES / "route.cpp"
    findings = bf.check(bf.load(source), bf.record(source))
    assert [(f.location.line, *re.findall(r"[\d.]+%", f.message)) for f in findings] == [
        (16, "50%", "0.05%"),
        (14, "37.5%", "100%"),
        (13, "94.9%"),
        (11, "10%"),
        (15, "85.7%"),
    ]


@needs("clang-22")
def test_a_profile_of_other_source(tmp_path):
    source = tmp_path / "pick.c"
    text = (CASES / "hint-flip.c").read_text()
    source.write_text(text)
    profile = bf.record(source, flags="-DHINT=1")

    def found(hint):
        findings = bf.check(bf.load(source, flags=f"-DHINT={hint}"), profile)
        return [(finding.code, finding.location.line) for finding in findings]

    assert found(0) == [("profile-misfit", 3)]
    source.write_text(text.replace("s--;", "if (s) work();"))
    assert found(1) == [("stale-profile", 3)]


@needs("clang-22")
def test_a_callee_shows_that_a_flipped_hint_has_swapped_two_counts(tmp_path):
    source = tmp_path / "pick.c"
    text = (CASES / "hint-flip.c").read_text().replace("work(); s--;", "work(); else s--;")
    source.write_text(text)
    profile = bf.record(source, flags="-DHINT=1")

    def found(hint):
        return [
            (f.code, f.cost) for f in bf.check(bf.load(source, flags=f"-DHINT={hint}"), profile)
        ]

    assert found(0) == [("profile-misfit", 800)]
    assert found(1) == [("wrong-hint", 900)]


@needs("clang-22")
def test_a_lost_hint_with_no_test_of_its_own_costs_its_measured_runs(tmp_path):
    text = """volatile int s;
    static inline int both(int x) { return s == 0 && __builtin_expect(x > 1, 1); }
    int main(void) { for (int i = 0; i < 500; i++) if (both(i)) s = 0; }"""
    write(tmp_path, {"p.c": text})
    findings = bf.check(bf.load(tmp_path / "p.c"), bf.record(tmp_path / "p.c"))
    assert [(f.location.line, f.cost) for f in findings if f.code == "hint-lost"] == [(2, 500)]


@needs("rustc")
def test_a_cold_call_in_rust_is_one_finding(tmp_path):
    text = """#[cold] #[inline(never)] fn sigh(n: u32) { std::hint::black_box(n); }
    fn main() { for n in 0..1000 { if n % 10 != 0 { sigh(n) } if n % 99 == 0 { sigh(0) } } }"""
    write(tmp_path, {"p.rs": text})
    findings = bf.check(bf.load(tmp_path / "p.rs"), bf.record(tmp_path / "p.rs"))
    assert [(f.code, f.location.line, f.cost) for f in findings] == [("wrong-hint", 2, 900)]


def test_wrong_hints_rank_by_their_misses():
    case = "misexpect-noise.ll", "misexpect-noise.proftext"
    found = [(finding.function, finding.cost) for finding in check_case(*case)]
    assert found == [("wrong_hot", 880_000), ("wrong_cold", 7)]
    assert len(check_case(*case, min_count=11)) == 1


def test_a_misfit_hides_what_its_counts_would_say():
    [finding] = check_case("hint-flip.ll", "hint-flip.proftext")
    assert (finding.code, "-800" in finding.message) == ("profile-misfit", True)


def test_only_stale_samples_are_reported():
    assert check_case("stale-samples.ll", "stale-samples.fresh.prof") == []
    [finding] = check_case("stale-samples.ll", "stale-samples.stale.prof")
    assert (finding.code, finding.function) == ("stale-profile", "f")


def test_a_wrapped_hint_in_plain_ir(tmp_path):
    def found(counters):
        write(tmp_path, {"p.proftext": f":ir\nwrapped\n784007059655560962\n2\n{counters}\n"})
        findings = check_case("hint-in-wrapper.ll", tmp_path / "p.proftext")
        assert [name for name, _ in findings.not_judged] == ["seldom", "direct"]
        return [(finding.code, finding.cost) for finding in findings]

    assert found("1000\n900") == [("wrong-hint", 900)]
    assert found("1000\n100") == [("hint-lost", 1000)]


def test_score_weighs_each_branch_by_its_runs():
    files = CASES / "misexpect-noise.ll", "-p", CASES / "misexpect-noise.proftext"
    [hint] = json.loads(blockfreq("score", *files, "--format=json").stdout)["rules"]
    assert hint == {
        "rule": "hint",
        "branches": 3,
        "executions": 2_000_010,
        "coverage": 1,
        "hit_rate": (999_000 + 120_000 + 3) / 2_000_010,
        "best_rate": (999_000 + 880_000 + 7) / 2_000_010,
    }
    assert re.search(rb"hint +3 +2,000,010 +100.0% +5\d.\d% +9", blockfreq("score", *files).stdout)


@needs("clang-22")
def test_score_by_rule(tmp_path):
    text = """volatile int s;
    int main(void) { for (int i = 0; i < 99; i++) { if (i % 9 == 0) s = 1; if (i > 32) s = 2; } }"""
    write(tmp_path, {"p.c": text})
    score = bf.score(bf.load(tmp_path / "p.c"), bf.record(tmp_path / "p.c"))
    assert {rule.rule: rule[2:] for rule in score.rules} == {
        "loop": (100, 100 / 298, 0.99, 0.99),
        "zero": (99, 99 / 298, 88 / 99, 88 / 99),
        "uniform": (99, 99 / 298, 0.5, 66 / 99),
    }
    assert score.total.hit_rate == pytest.approx((99 + 88 + 49.5) / 298)


@needs("clang-22")
def test_score_counts_a_hint_that_is_already_weights_as_a_hint(tmp_path):
    text = """volatile int s;
    int main() { for (int i = 0; i < 100; i++) if (i % 2 && i % 5) [[likely]] s = 1; }"""
    write(tmp_path, {"p.cpp": text})
    score = bf.score(bf.load(tmp_path / "p.cpp"), bf.record(tmp_path / "p.cpp"))
    assert sorted(rule.rule for rule in score.rules) == ["hint", "loop"]
    assert repr(score).startswith("rule  branches")


def test_score_counts_what_it_cannot_judge():
    score = bf.score(bf.load(CASES / "hint-flip.ll"), bf.load_profile(CASES / "hint-flip.proftext"))
    assert (score.rules, score.not_judged) == ([], [("pick", "the profile does not fit")])
    result = blockfreq("score", CASES / "hint-flip.ll", check=False)
    assert (result.returncode, b"needs a profile" in result.stderr) == (2, True)
