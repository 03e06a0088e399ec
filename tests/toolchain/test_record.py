"""`record`. Each program's true counts can be read off its source."""

import re

import pytest

import blockfreq as bf
from support.sources import calls, write
from support.tools import blockfreq, needs, run

pytestmark = needs("clang-22")

PRELUDE = """
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
volatile double sink;
__attribute__((noinline)) static void tick(void) { sink = cos(sink); }
static void *ticks(void *n) { for (long i = 0; i < (long)n; i++) tick(); return 0; }
"""


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def written(body):
        write(tmp_path, {"p.c": f"{PRELUDE}int main(int argc, char **argv) {{ {body} }}\n"})
        return "p.c"

    return written


def test_arguments_input_and_output_are_the_programs_and_clang_takes_the_result(program, tmp_path):
    source = program(
        "while (getchar() != EOF) tick(); ticks((void *)atol(argv[2])); puts(argv[1]);"
    )
    result = blockfreq("record", source, "-o", "p.profdata", "--", "-o *", "30", input=b"12345")
    assert result.stdout == b"-o *\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["p.c", "p.profdata"]
    assert calls([bf.load(source)], bf.load_profile("p.profdata"))["tick"] == 35
    flags = ["-O2", "-Werror", "-fprofile-use=p.profdata", "-S", "-emit-llvm", "-o", "-"]
    assert re.search(rb'"function_entry_count", i64 35\b', run("clang-22", *flags, source).stdout)


def test_each_process_counts_its_own_work_once(program):
    source = program("""
        ticks((void *)1000);
        if (!fork()) { ticks((void *)200); exit(0); }
        if (!fork()) { ticks((void *)30); _exit(0); }
        if (!vfork()) _exit(0);
        while (wait(0) > 0) {}
        ticks((void *)4);""")
    assert calls([bf.load(source)], bf.record(source))["tick"] == 1234


def test_threads_lose_no_counts(program):
    source = program("""
        pthread_t threads[4];
        for (int t = 0; t < 4; t++) pthread_create(&threads[t], 0, ticks, (void *)500000);
        for (int t = 0; t < 4; t++) pthread_join(threads[t], 0);""")
    assert calls([bf.load(source)], bf.record(source))["tick"] == 2_000_000


def test_a_loop_that_is_left_by_exit_keeps_its_counts(tmp_path):
    text = """
    void exit(int);
    volatile int sink;
    __attribute__((noinline)) void quit(int i) { if (i == 999) exit(0); }
    int main(int argc, char **argv) { for (int i = 0; i < 5000 * argc; i++) { sink++; quit(i); } }
    """
    write(tmp_path, {"p.c": text})
    main = bf.analyze(bf.load(tmp_path / "p.c")["main"], profile=bf.record(tmp_path / "p.c"))
    assert main["for.body"].count == 1000


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("abort();", "killed by signal 6"),
        ("return 3;", "exited with status 3, so p.profdata was left as it was"),
        ('execlp("true", "true", (char *)0);', "left no counts"),
        ("oops;", "undeclared identifier 'oops'"),
        ("void absent(void); absent();", "undefined .*absent(?s:.*)--flags"),
    ],
    ids=["killed", "status", "exec", "compile", "link"],
)
def test_a_failure_never_replaces_a_profile(program, tmp_path, body, cause):
    write(tmp_path, {"p.profdata": "precious"})
    with pytest.raises(bf.BlockfreqError, match=cause):
        bf.record(program(body), output="p.profdata")
    assert (tmp_path / "p.profdata").read_text() == "precious"


def test_a_failure_status_can_be_normal(program):
    source = program("ticks((void *)(long)argc); return 1;")
    for args, force in [([], False), (["x"], True)]:
        with pytest.warns(UserWarning, match="status 1"):
            bf.record(source, output="p.profdata", args=args, force=force)
    assert calls([bf.load(source)], bf.load_profile("p.profdata"))["tick"] == 2


@pytest.mark.parametrize(
    ("source", "output", "cause"),
    [
        ("p.ll", "p.profdata", "takes C, C"),
        ("p.c", "p.c", "named like a source"),
        ("p.c", "absent/p.profdata", "folder is missing"),
        ("p.c", "-", "name a file"),
    ],
)
def test_bad_paths_are_refused_before_the_run(program, source, output, cause):
    program("abort();")
    with pytest.raises(bf.BlockfreqError, match=cause):
        bf.record(source, output=output)


def test_c_and_cpp_link_together(tmp_path):
    files = {
        "new.c": "int twice(int new) { return 2 * new; }",
        "main.cc": """extern "C" int twice(int);
            consteval int six() { return 6; }
            int main() { try { throw twice(twice(six())); } catch (int n) { return n - 24; } }""",
    }
    write(tmp_path, files)
    paths = [tmp_path / name for name in files]
    profile = bf.record(*paths, flags="-std=c++20 -std=c11")
    assert calls(bf.load_all(*paths, flags="-std=c++20"), profile)["twice"] == 2


@needs("rustc")
def test_rust(tmp_path, monkeypatch):
    files = {
        "my prog.rs": "mod part;\nfn main() { for n in 0..90 { part::step(n) } }",
        "part.rs": """#[inline(never)]
            pub fn step(n: u32) { if n % 3 == 0 { std::hint::black_box(n); } }""",
    }
    write(tmp_path, files)
    profile = bf.record(tmp_path / "my prog.rs")
    monkeypatch.chdir(tmp_path)
    [step] = [f for f in bf.load("my prog.rs") if "step" in f.name]
    assert sorted(edge.count for edge in bf.analyze(step, profile=profile).entry.edges) == [30, 60]
    assert len(bf.load("part.rs")) == 1  # it has no main, so it is a library
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(files)
