"""`hints`, on programs whose counts can be read off the source.

Each line with hints ends in a comment with their verdicts, runs and hits, from left to right.
"""

import re
import shutil

import pytest

import blockfreq as bf
from support.sources import write
from support.tools import CASES, needs, run

# `x` counts from 0 to 999.
C = r"""
#include <setjmp.h>
#include <string.h>
#define expect(c, v) (__builtin_expect((c), (v)))
#define likely(c) expect((c) != 0, 1)
#define unlikely(c) expect((c) != 0, 0)
#define my_rarely(c) (__builtin_expect(!!(c), 0))
#define G_LIKELY(c) __builtin_expect(({ int v = 0; if (c) v = 1; v; }), 1)
#define LOOP(n) for (int i = 0; likely(i < (n)); i++) work(i)             //= right 10000 9000
#define TWICE(s) s; s
#define TEST __attribute__((noinline)) void
const char *volatile when = __TIME__;
volatile int sink;
char from[1000], to[1000];
jmp_buf top;
TEST work(int x) { sink = x; }
void (*volatile callback)(int) = work;
__attribute__((cold)) TEST sigh(int x) { sink = -x; }                      //= right 1000 990
static inline int clamp(int x) { return unlikely(x > 899) ? 899 : x; }     //= right 2000 1900
TEST merged(int x) {
  if (unlikely(x < 0)) return;                                             //= right 1000 1000
  if (unlikely(x > 99)) return;                                            //= wrong 1000 100
  sink++;
}
TEST halves(int x) {
  if (x % 2 && unlikely(x % 5)) work(1);                                   //= wrong 500 100
  if (likely(x > 9) && likely(x > 499)) work(2);             //= right 1000 990, weak 990 500
  if (unlikely(x < 3) || x > 990) work(3);                                 //= right 1000 997
  if (!likely(x >= 50)) work(4);                                           //= right 1000 950
  if my_rarely(x % 4) { work(5); }                                         //= wrong 1000 250
  if (likely(x > 1 &&                                                      //= right 1000 997
             x < 999)) work(6);
}
TEST macros(int x) {
  LOOP(9);
  if (G_LIKELY(x > 9)) work(x);                                            //= right 1000 990
  TWICE(if (unlikely(x == 7)) work(7));                                    //= right 2000 1998
  sink = clamp(x) + clamp(x / 2);
  if (sizeof(int) > 99 && unlikely(x)) work(8);                            //= never-ran 0 0
#if 0
  if (unlikely(x)) work(9);
#endif
}
TEST stated(int x) {
  if (__builtin_expect_with_probability(x < 600, 1, 0.6)) work(1);         //= right 1000 600
  if (__builtin_expect_with_probability(x < 100, 1, 0.9)) work(2);         //= wrong 1000 100
  if (__builtin_expect_with_probability(x < 200, 1, 0.2)) work(3);         //= right 1000 800
}
TEST cases(int x) {
  switch (__builtin_expect(x % 10 / 4, 2)) {                               //= wrong 1000 200
    case 0: work(1); break; case 1: sink = 2; break; case 2: work(3); sink = 1;
  }
  if (x % 100 == 1) sigh(x);
}
TEST profiles_values_first(int x) {
  int kept = unlikely(x > 989);                                            //= lost 1000 990
  memcpy(to, from, x);
  callback(x);
  if (kept) work(1); else to[0]++;
}
static inline __attribute__((always_inline)) int parse(int x) {
  if (x >= 0) { work(1); return 1; }
  work(2); return sink;
}
TEST decided(int x) { if (likely(parse(x))) work(3); }                     //= right 1000 1000
TEST leaves(int x) { if (unlikely(x % 4 == 0)) longjmp(top, 1); }          //= weak 1000 750
TEST unused(int x) { if (likely(x)) work(1); }                             //= never-ran 0 0
TEST noise(int x) { if (unlikely(x)) work(1); }                            //= weak 1 0
int main(void) {
  for (volatile int x = 0; x < 1000; x++) {
    merged(x), halves(x), macros(x), stated(x), cases(x), profiles_values_first(x);
    decided(x);
    if (!setjmp(top)) leaves(x);
  }
  noise(1);
}
"""
CPP = r"""
#define TEST [[gnu::noinline]] void
#define IF_RARELY(c) if (c) [[unlikely]]                                   //= wrong 1000 100
#define UNLIKELY [[unlikely]]
#define my_unlikely(c) (c) [[unlikely]]
volatile int sink;
TEST work(int x) { sink = x; }
struct Guard { ~Guard() { sink++; } };
struct Log { [[gnu::cold, gnu::noinline]] void note() { sink++; } } log;   //= wrong 1000 250
struct Trace { [[gnu::cold]] void note();                                  //= right 1000 990
               [[gnu::cold]] void note(int, char); } trace;                //= right 1000 999
[[gnu::cold]] void Trace::note() { sink--; }
void Trace::note(int, char) { sink = 0; }
template <int N> TEST every(int x) { if (x % N == 0) [[unlikely]] work(N); }  //= weak 2000 1490
constexpr int half(int x) { return __builtin_expect(x < 0, 0) ? 0 : x / 2; }  //= right 1000 1000
static_assert(half(4) == 2);
TEST statements(int x) {
  if (x < 950) [[likely]] work(1); else sink = 2;                          //= right 1000 950
  if (x < 300) work(3); else [[unlikely]] sink = 4;                        //= wrong 1000 300
  if (x > 9 && x % 2) [[likely]] work(5);                                  //= wrong 1000 495
  if (x < 5 || x > 994) UNLIKELY { work(6); }                              //= right 1000 990
  if (int y = x % 50; y == 0) [[unlikely]] work(y);                        //= right 1000 980
  if (x > 990) { [[unlikely]] work(7); }                                   //= lost 1000 991
  for (int i = 0; i < 19; i++) [[likely]] work(i);                         //= right 20000 19000
  if my_unlikely(x > 899) { work(10); }                                    //= right 1000 900
  IF_RARELY(x > 99) work(8);
  [&] { if (x == 1) [[unlikely]] work(9); }();                             //= right 1000 999
}
TEST cases(int x) {
  switch (x % 10) {
    [[likely]] case 0: work(1); break;                                     //= wrong 1000 100
    case 1: sink = 2; break;
    default: work(3); sink = 4;
  }
  switch (x / 100) {
    case 0: work(5); break;
    [[unlikely]] case 1: sink = 6; break;                                  //= right 1000 900
  }
}
TEST throws(int x) { Guard guard; if (x % 100 == 0) [[unlikely]] throw x; }  //= right 1000 990
int main() {
  for (int x = 0; x < 1000; x++) {
    statements(x), cases(x), every<2>(x), every<100>(x), work(half(x));
    if (x % 4) log.note();
    if (x % 100 == 0) trace.note();
    if (x == 1) trace.note(x, 'a');
    try { throws(x); } catch (int) {}
  }
}
"""
RUST = r"""
use std::hint::{black_box, cold_path};
#[inline(always)] fn unlikely(b: bool) -> bool { if b { cold_path() } b }
#[inline(always)] fn likely(b: bool) -> bool { if !b { cold_path() } b }
#[inline(never)] fn work(x: u32) { black_box(x); }
#[cold] #[inline(never)] fn sigh(x: u32) { black_box(!x); }                //= wrong 1000 250
#[inline(never)] fn step(x: u32) {
    if x > 989 { cold_path(); work(1) }                                    //= right 1000 990
    if x < 100 { work(2) } else { cold_path(); work(3); work(4) }          //= wrong 1000 100
    if unlikely(x % 50 == 0) { work(5) }                                   //= right 1000 980
    if likely(x % 5 == 0) { work(6) }                                      //= wrong 1000 200
    if unlikely(x > 989 && black_box(x) < 2000) { work(10) }               //= right 1000 990
    if likely(x > 99 || black_box(x) == 7) { work(11) } else { work(x) }   //= right 1000 901
    let odd = black_box((x % 2 == 1).then_some(x));
    if unlikely(matches!(odd, Some(3 | 9))) { work(12) }                   //= right 1000 998
    if odd.is_some_and(|n| n > 99) { cold_path(); work(13) }               //= weak 1000 550
    match x % 100 {
        0 => { cold_path(); work(7) }                                      //= right 1000 990
        1 => { work(8); work(9) }
        _ => {}
    }
    if x % 4 != 0 { sigh(x) }
}
fn main() { for x in 0..1000 { step(black_box(x)) } }
"""
PROGRAMS = {"p.c": C, "p.cpp": CPP, "p.rs": RUST}


def stated(text):
    lines = enumerate((line.partition("//= ")[2] for line in text.split("\n")), 1)
    found = ((number, re.findall(r"([\w-]+) (\d+) (\d+)", line)) for number, line in lines)
    return [(number, word, int(a), int(b)) for number, all in found for word, a, b in all]


def in_source_order(hints):
    return sorted(hints, key=lambda hint: (hint.location.line, hint.column))


def judged(hints):
    return [(h.location.line, h.verdict, h.runs, h.hits) for h in in_source_order(hints)]


@pytest.fixture(
    scope="module",
    params=[pytest.param(n, marks=needs("rustc" if ".rs" in n else "clang-22")) for n in PROGRAMS],
)
def source(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hints")
    write(folder, {request.param: PROGRAMS[request.param]})
    return folder / request.param


def test_each_hint_is_counted_as_it_was_written(source):
    hints = bf.hints(bf.load_all(source, run="", hints=True))
    assert judged(hints) == stated(source.read_text())
    assert hints.warnings == []


def test_an_ordinary_profile_gives_the_true_count_or_admits_doubt(source):
    module, profile = bf.load(source), bf.record(source)
    hints, truth = in_source_order(bf.hints(module, profile)), stated(source.read_text())
    certain = [pair for pair in zip(hints, truth, strict=True) if not pair[0].is_uncertain]
    assert judged(hint for hint, _ in certain) == [true for _, true in certain]
    assert len(certain) > len(hints) // 2
    assert [h for h in hints if h.is_uncertain and h.verdict == "wrong"] == []


@needs("clang-22")
def test_a_front_end_profile_is_exact(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(CASES / "hints" / "merged-returns.c", "p.c")
    run("clang-22", "-O2", "-fprofile-instr-generate=p.profraw", "p.c", "-o", "p")
    run("./p")
    hints = bf.hints(bf.load_all("p.c", profile=bf.load_profile("p.profraw")))
    assert judged(hints) == [(4, "right", 100_000, 100_000), (5, "wrong", 100_000, 10_000)]


KEPT_AND_INLINED = """
volatile int sink;
__attribute__((noinline)) void work(int x) { sink = x; }
void step(int x) { if (__builtin_expect(x > 99, 0)) work(x); }
void (*volatile pointer)(int) = step;
int main(void) { for (int x = 0; x < 1000; x++) { step(x); pointer(x); } }
"""


@needs("clang-22")
def test_in_ir_that_passes_have_been_over_an_inlined_copy_adds_to_its_original(tmp_path):
    write(tmp_path, {"p.c": KEPT_AND_INLINED})
    profile, staged = bf.record(tmp_path / "p.c"), tmp_path / "p.ll"
    staged.write_bytes(bf.load(tmp_path / "p.c").index.source.data)
    assert staged.read_text().count('!"expected"') and "inlinedAt" in staged.read_text()
    assert judged(bf.hints(bf.load(staged), profile)) == [(4, "wrong", 2000, 200)]
    [finding] = bf.check(bf.load(staged), profile)
    assert "`x > 99` is marked unlikely, but was true 90% of the time" in finding.message
