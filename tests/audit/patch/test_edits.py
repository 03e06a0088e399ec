"""`hints --patch`. The oracles are `patch`, two compilers, and the patched program's own output.

A source marks each line that must change with `//> ` and what the line must then hold, and each
that must be skipped with `//! ` and a part of the reason.
"""

import json
import re
from pathlib import Path

import pytest

import blockfreq as bf
from support.projects import inside, succeed
from support.tools import blockfreq, needs, run

pytestmark = needs("clang-22", "clang++-22", "gcc", "patch", "git")

COMMON = r"""
#include <stdio.h>
static unsigned sum;
__attribute__((noinline)) static void work(int x) { sum = sum * 31 + x; }
"""

PLAIN = r"""
#define CHECK(c) do { if (c) work(1); } while (0) //> if (__builtin_expect(!!(c), 0)) work
#define SHOW(code) do { sum += sizeof #code; code } while (0)
#define EITHER(x) (x) % 300 == 0 || (x) % 700 == 1
__attribute__((noinline)) static int every(int x, int n) { sum++; return x % n == 0; }
__attribute__((cold, noinline)) static void often(int x) { sum ^= x; } //> ((noinline)) static
int main(void) {
  for (int i = 0, t; i < 20000; i++) {
    double half = every(i, 200) * 0.5;
    if (half) work(2); //> if (__builtin_expect(!!(half), 0)) work(2);
    /* é */	if ( i % 500 == 7 /* rare */ ) work(3); //> ( __builtin_expect(i % 500 == 7, 0) /* rare
    if (i % 10 == 3) work(4); //> (__builtin_expect_with_probability(i % 10 == 3, 0, 0.9))
    if (i % 2) work(5);
    if ((t = every(i, 300))) work(t); //> __builtin_expect(!!((t = every(i, 300))), 0)
    if (every(i, 400) && every(i, 800)) work(6); //> (__builtin_expect(!!(every(i, 400)), 0) && ev
    if (every(i, 2) && EITHER(i)) work(7); //> (__builtin_expect(every(i, 2) && EITHER(i), 0))
    if (i % 600 == //> if (__builtin_expect(i % 600 ==
        9) work(8); //> 9, 0)) work(8);
    CHECK(every(i, 900));
    sum += every(i, 90) ? every(i, 7) : 3; //> sum += __builtin_expect_with_probability(!!(every(i
    sum += i % 100 == 1 ? i : 3;
    SHOW(if (every(i, 700)) work(9);); //! the macro `SHOW`
    if (i % 800 == 1 //! directive
#ifdef OTHER
        ) work(10); if (i
#endif
        ) work(11);
    if (__builtin_expect(i % 50 != 0, 0)) work(12); //> (__builtin_expect(i % 50 != 0, 1))
    if (__builtin_expect(i % 5 < 2, 1)) work(13); //> if (i % 5 < 2) work(13);
    if (__builtin_expect_with_probability(i % 4 == 1, 1, 0.9)) work(14); //> == 1, 1, 0.25))
    if (__builtin_expect(i % 60 != 0, 0)) work(15); // blockfreq: accept
    if (__builtin_expect(i % 70 == 0, 0)) work(16);
    switch (__builtin_expect(i % 40, 1)) { //! one value of several
      case 1: work(17); break;
      case 2: work(28); sum++; break;
      default: sum *= 7; work(i);
    }
    if (i % 8) often(i);
  }
  printf("%u\n", sum);
}
"""

MACROS = r"""
#define counted_unlikely(x) (sum++, __builtin_expect(!!(x), 0))
__attribute__((noinline)) static void early(int i) {
  if (i % 300 == 0) work(1); //> if (__builtin_expect(i % 300 == 0, 0))
}
#define my_expect(x, value) __builtin_expect((x), (value))
#define my_likely(x) my_expect(x, 1)
#define my_unlikely(x) my_expect(x, 0)
int main(void) {
  for (int i = 0; i < 20000; i++) {
    double half = (i % 200 == 0) * 0.5;
    early(i);
    if (half) work(2); //> if (my_unlikely(!!(half))) work(2);
    if (i % 500 == 7) work(3); //> if (my_unlikely(i % 500 == 7)) work(3);
    if (i % 4 == 3) work(4);
    if (my_unlikely(i % 50 != 0)) work(5); //> if (my_likely(i % 50 != 0)) work(5);
    if (!my_likely(i % 5 < 2)) work(6); //> if (!(i % 5 < 2)) work(6);
    if (counted_unlikely(i % 30)) work(7); //! may do more
  }
  printf("%u\n", sum);
}
"""

CXX = r"""
#define LIKELY [[likely]]
#define UNLIKELY [[unlikely]]
struct Odd {
  int value;
  explicit operator bool() const { return value == 0; }
  bool operator!() const { return value < 5; }
};
template <int a, int b> __attribute__((noinline)) bool is(int x) { sum++; return x % a == b; }
#define WITH(declaration) if (declaration) //! clang refuses
int main() {
  for (int i = 0; i < 20000; i++) {
    if (Odd(i % 400)) work(1); //> if (__builtin_expect(static_cast<bool>(Odd(i % 400)), 0))
    if (is<300, 2>(i)) work(2); //> __builtin_expect(static_cast<bool>(is<300, 2>(i)), 0)
    if (int found = is<200, 1>(i)) work(found); //! declares a variable
    if (int rest = i % 500; rest == 3) work(rest); //> 500; __builtin_expect(static_cast<bool>(rest
    WITH(int found = (is<600, 1>(i))) work(found);
    if (i % 50 == 0) [[likely]] work(3); //> 0) [[unlikely]] work(3);
    else [[unlikely]] sum += 3; //> else [[likely]] sum
    if (i % 5 < 2) [[likely]] work(4); //> if (i % 5 < 2) work(4);
    if (i % 9) UNLIKELY work(5); //> if (i % 9) LIKELY work(5);
    if (i % 7 > 2) UNLIKELY work(6); //> if (i % 7 > 2) work(6);
  }
  printf("%u\n", sum);
}
"""


def patch_of(name, flags=(), **options):
    return bf.hint_patch(bf.load_all(name, flags=flags, run="", hints=True), **options)


def output_of(compiler, name, *flags):
    run(compiler, "-O2", "-Wall", "-Werror", "-Wno-parentheses", *flags, name, "-o", "program")
    return run("./program").stdout


@pytest.mark.parametrize(
    ("name", "text", "flags", "compilers"),
    [
        ("plain.c", PLAIN, [], ["clang-22", "gcc"]),
        ("macros.c", MACROS, [], ["gcc"]),
        ("classes.cpp", CXX, ["-std=c++20"], ["clang++-22"]),
    ],
    ids=["plain", "macros", "c++"],
)
def test_each_edit_is_the_right_one_and_keeps_the_output(tmp_path, name, text, flags, compilers):
    with inside(tmp_path):
        Path(name).write_text(COMMON + text, encoding="utf-8")
        before = output_of(compilers[0], name, *flags)
        patch = patch_of(name, flags, top=None)
        run("patch", "-p1", input=patch.diff)
        assert [output_of(each, name, *flags) for each in compilers] == [before] * len(compilers)
        reasons = {each.location.line: each.reason for each in patch.skipped}
        old, new = (COMMON + text).split("\n"), Path(name).read_text(encoding="utf-8").split("\n")
        for number, (line, patched) in enumerate(zip(old, new, strict=True), 1):
            _, mark, wanted = [*re.split("//([>!]) ", line), "", ""][:3]
            assert wanted in patched.partition("//>")[0] if mark == ">" else patched == line, line
            assert wanted in reasons.pop(number) if mark == "!" else number not in reasons
        again = patch_of(name, flags, top=None)
        assert {edit.action for edit in again.edits} <= {"add"}  # no advice is taken back


SHORT = (
    COMMON
    + """#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
int main(int count, char **words) {
  for (int i = 0; i < 20000; i++) {
    if (i % 4 && i % 500 == 7 * count) sum++, work(3);
    if ((i % 300 == 0) == (count == 1)) work(1);
    if (likely((i % 200 == 0) == (count == 1))) work(2); }
  for (int i = 0; i < 90000; i++) if (i % 900 == 0) work(words[0][0]); }"""
)


@pytest.mark.parametrize("name", ["a b.c", 'tab\t"é".c'])
def test_a_file_keeps_the_way_it_was_saved(tmp_path, name):
    """It has a byte order mark, CRLF, a byte that is not UTF-8, and no end to its last line."""
    text = SHORT.encode().replace(b"  for", b"/*\xe9*/for")
    content = b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")
    wanted = content.replace(b"(i % 900 == 0)", b"(unlikely(i % 900 == 0))")
    wanted = wanted.replace(b"if (likely(", b"if (unlikely(")
    with inside(tmp_path):
        Path(name).write_bytes(content)
        patch = patch_of(name, top=1)
        assert patch.left_over > 0
        for tool in (["patch", "-p1"], ["git", "apply"]):
            Path(name).write_bytes(content)
            run(*tool, input=patch.diff)
            assert Path(name).read_bytes() == wanted


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    """Its debug information has no checksums, and its build has a folder of its own."""
    folder = tmp_path_factory.mktemp("captured")
    (folder / "short.c").write_text(SHORT)
    (folder / "out").mkdir()
    with inside(folder / "out"):
        succeed(bf.build("cc -O2 -gdwarf-4 ../short.c -o short", hints=True))
        succeed(bf.run("./short", name="one"))
        succeed(bf.run("./short x", name="two"))
    return folder


def test_workloads_must_agree(captured):
    def edited(*workloads):
        patch = bf.hint_patch(bf.load_build(workloads=workloads))
        return {edit.location.line for edit in patch.edits}

    with inside(captured / "out"):
        assert edited("one") >= {10, 11, 12}
        assert edited("one", "two") & {10, 11, 12} == {12}


def test_the_command_says_where_the_diff_applies(captured):
    with inside(captured / "out"):
        process = blockfreq("hints", "--patch", "--top", "1")
        report = json.loads(blockfreq("hints", "--patch", "--top=1", "--format=json").stdout)
    assert f"`patch -p1` in {captured}\n" in process.stderr.decode()
    run("patch", "-p1", "--dry-run", input=process.stdout, cwd=captured)
    assert report["patch"] == process.stdout.decode()
    assert [(each["location"], each["runs"]) for each in report["edits"]] == [
        ("../short.c:12", 180000)
    ]


def test_a_changed_source_gets_no_patch(captured):
    source = captured / "short.c"
    try:
        source.write_text(SHORT.replace("* 31", "* 33"))
        with inside(captured / "out"):
            process = blockfreq("hints", "--patch", check=False)
    finally:
        source.write_text(SHORT)
    assert (process.returncode, process.stdout) == (2, b"")
    assert b"short.c: has changed since the build" in process.stderr


def test_a_header_gets_only_macros_that_all_its_units_have(tmp_path):
    files = {
        "step.h": "void work(int);\nstatic inline void step(int i) { if (i % 99 < 1) work(i); }\n",
        "made.h": "/* Generated by a tool. */\n#define MADE(i) if (i % 77 < 1) work(i)\n",
        "used.c": '#define unlikely(x) __builtin_expect(!!(x), 0)\n#include "step.h"\n'
        '#include "made.h"\nvolatile int s; __attribute__((noinline)) void work(int i) { s = i; }\n'
        "int main(void) { for (int i = 0; i < 9900; i++) { step(i); MADE(i); } }\n",
        "idle.c": '#include "step.h"\nint main(void) {}\n',
    }
    with inside(tmp_path):
        for name, text in files.items():
            Path(name).write_text(text)
        succeed(
            bf.build(["sh", "-c", "cc -O2 idle.c -o idle && cc -O2 used.c -o used"], hints=True)
        )
        succeed(bf.run("./used"))
        patch = bf.hint_patch(bf.load_build())
    assert b"if (__builtin_expect" in patch.diff and b"unlikely" not in patch.diff
    assert [(str(place), why) for place, why in patch.skipped] == [
        ("made.h:2", "its file is generated")
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--patch", "a.c"], "a patch needs counts"),
        (["--patch", "--format=sarif"], "no SARIF form"),
        (["--patch", "--baseline=old.json"], "--baseline is for findings"),
        (["--try", "a.c"], "--try runs your workload"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, arguments, message):
    (tmp_path / "a.c").write_text("int main(void) {}\n")
    process = blockfreq("hints", *arguments, check=False, cwd=tmp_path)
    assert (process.returncode, process.stdout) == (2, b"")
    assert message in process.stderr.decode()
