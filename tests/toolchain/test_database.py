"""Compilation databases and flags as real builds write them.

Each source tells by the names of its functions how it was compiled.
"""

import json
import os
import shutil

import pytest

import blockfreq as bf
from support.sources import calls, write
from support.tools import blockfreq, needs, run

pytestmark = needs("clang-22", "clang++-22")

TELLING = """
#define PASTE(a, b) a##b
#define NAME(a, b) PASTE(a, b)
#ifdef __cplusplus
extern "C" { void as_cxx(void) {}
#endif
void NAME(by_clang_, __clang_major__)(void) {}
#ifdef __aarch64__
void for_arm(void) {}
#endif
#if __has_include(<extra.h>)
void with_extra(void) {}
#endif
#ifdef __cplusplus
}
#endif
"""
LOOP = """
volatile int sink;
__attribute__((noinline)) void work(void) { sink++; }
__attribute__((noinline)) void pick(int x) { if (__builtin_expect(x % 10 == 3, 1)) work(); }
int main(void) { for (int i = 0; i < 1000; i++) pick(i); }
"""
LOOP_CALLS = {"work": 100, "pick": 1000, "main": 1}
NEEDS_HEADER = "int main(void) { return twice(0); }\n"
HEADER = "__attribute__((noinline)) static int twice(int x) { return 2 * x; }\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    files = {"a.c": TELLING, "a.inc": TELLING, "loop.c": LOOP, "inc/extra.h": "", "out/.keep": ""}
    write(tmp_path, files)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def database(*commands, file="a.c", directory="."):
    """A command may be a pair, with its own file."""
    pairs = [command if isinstance(command, tuple) else (file, command) for command in commands]
    entries = [{"directory": directory, "file": f, "command": command} for f, command in pairs]
    with open("db.json", "w") as output:
        json.dump(entries, output)
    return "db.json"


def names(path, **options):
    return [function.demangled for module in bf.load_all(path, **options) for function in module]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("env -u B A=1 ccache clang-22 -c a.c", []),
        ("A=1 /bin/sh ./libtool --tag=CC --mode=compile gcc -c a.c", []),
        ("cmake -E __run_co_compile --tidy=clang-tidy --source=a.c -- cc -c a.c", []),
        (": && cd out && cc -I../inc -c ../a.c > log 2>&1 && touch a.c", ["with_extra"]),
        ("cmake -E env CPATH=inc cc -c a.c", ["with_extra"]),
        ("CPATH=inc vendor-compiler -c a.c", ["with_extra"]),
        ("/bin/sh -c 'cd out; cc -I../inc \"-DEND=a;\" -c ../a.c; true'", ["with_extra"]),
        ("gcc -flto=8 -fuse-linker-plugin -fno-fat-lto-objects -c a.c", []),
        ("cc a.c loop.c -o both -lm", []),
        ("cc -MT a.c -c", []),
        ("g++ -c a.c", ["as_cxx"]),
        ("clang-22 --driver-mode=g++ -c a.c", ["as_cxx"]),
        ("c++ -x c -c a.c", []),
        ("cc -x c++ -c a.c -x c", ["as_cxx"]),
        ("/absent/aarch64-linux-gnu-g++-12 -c a.c", ["as_cxx", "for_arm"]),
        ("/absent/musl-gcc -c a.c", []),
    ],
)
def test_a_command_is_compiled_as_the_build_meant_it(command, expected):
    found = names(database(command), compiler="clang-22")
    assert sorted(found) == sorted(["by_clang_22", *expected])


def test_a_source_of_any_suffix_goes_by_its_language_flag():
    assert "as_cxx" in names(database("cc -xc++ -c a.inc", file="a.inc"))
    assert "as_cxx" in names("a.c", flags="-x c++ -std=c++20")


@needs("clang-19")
@pytest.mark.parametrize("compiler", ["../inc/clang", "../inc/cc", "/absent/clang-19"])
def test_the_builds_own_clang_is_used(compiler):
    for name in ("inc/clang", "inc/cc"):
        os.symlink(shutil.which("clang-19"), name)
    path = database(f"{compiler} -c ../a.c", file="../a.c", directory="out")
    assert names(path) == ["by_clang_19"]


def test_a_cross_clang_keeps_the_target_in_its_name():
    os.symlink(shutil.which("clang-22"), "aarch64-linux-gnu-clang")
    assert "for_arm" in names(database("./aarch64-linux-gnu-clang -c a.c"))


def test_entries_that_compile_nothing_are_passed_over():
    others = [
        "",
        "cmake -E copy a.c b.c",
        "python3 generate.py a.c",
        "sh -c 'wc -l a.c'",
        "cc -E a.c -o a.i",
        "clang-scan-deps -format=p1689 -- cc -c a.c > a.tmp && mv a.tmp a.ddi",
        ("a.o", ": && cc a.o -o a && :"),
        ("b.asm", "nasm -f elf64 b.asm"),
        ("b.f90", "gfortran -c b.f90"),
    ]
    assert "with_extra" in names(database(*others, "install -c a.c out", "cc -Iinc -c a.c"))
    with pytest.raises(bf.InputError, match="lists no C or C"):
        names(database(*others))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("cl.exe /c a.c", "entry 1: cl.exe takes Microsoft's flags"),
        ("gcc -fsanitize=bounds-strict -c a.c", "another compiler: -fsanitize=bounds-strict. "),
        ("gcc -fconserve-stack -c a.c", "another compiler: -fconserve-stack. Configure"),
    ],
)
def test_flags_of_other_compilers_are_named(command, cause):
    with pytest.raises(bf.InputError, match=cause):
        names(database(command))


@needs("cmake", "ninja", "gcc")
@pytest.mark.parametrize("compiler", ["clang-22", "gcc"])
def test_all_that_ninja_lists_of_a_cmake_build_with_a_precompiled_header(compiler, project):
    lists = "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nadd_executable(p src/main.c)\n"
    lists += "target_precompile_headers(p PRIVATE src/all.h)"
    write(project, {"CMakeLists.txt": lists, "src/main.c": NEEDS_HEADER, "src/all.h": HEADER})
    flags = [f"-DCMAKE_C_COMPILER={compiler}", "-DCMAKE_C_COMPILER_WORKS=1"]
    run("cmake", "-B", "b", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Debug", *flags)
    run("ninja", "-C", "b")
    (project / "db.json").write_bytes(run("ninja", "-C", "b", "-t", "compdb").stdout)
    module = bf.load("db.json")
    assert calls([module], bf.record("db.json"))["main"] == 1
    assert module["main"].read_subprogram().file == "src/main.c"


@pytest.mark.parametrize(
    ("output", "flags"),
    [
        ("out/all.h.pch", "-include-pch out/all.h.pch"),  # as Meson has it for clang
        ("out/all.h.gch", "-Iout -fpch-preprocess -include all.h"),  # and for GCC
        ("inc/all.h.pch", "-include inc/all.h"),
    ],
)
def test_a_header_stands_in_for_its_precompiled_form(output, flags, project):
    write(project, {"main.c": NEEDS_HEADER, "inc/all.h": HEADER})
    precompile = f"clang-22 -O0 -x c-header -c inc/all.h -o {output}"
    run(*precompile.split())
    path = database(("inc/all.h", precompile), ("main.c", f"clang-22 {flags} -c main.c"))
    assert "main" in names(path)


@pytest.mark.parametrize("making", ["-fmodule-output=m.pcm -c", "-o m.pcm --precompile"])
def test_a_module_interface_is_a_source_too(making, project):
    module = "export module m;\nexport int twice(int x) { return 2 * x; }\n"
    write(project, {"m.cppm": module, "use.cpp": "import m;\n" + NEEDS_HEADER})
    first = f"clang++-22 -std=c++20 {making} m.cppm"
    run(*first.split())
    made = (project / "m.pcm").stat().st_mtime_ns
    second = "clang++-22 -std=c++20 -fmodule-file=m=m.pcm -c use.cpp"
    modules = bf.load_all(database(("m.cppm", first), ("use.cpp", second)))
    assert {"_ZW1m5twicei", "main"} <= {function.name for module in modules for function in module}
    assert (project / "m.pcm").stat().st_mtime_ns == made


@pytest.mark.parametrize(
    "flags", ["", "-ffile-prefix-map={}=/gone", "-ffile-compilation-dir=. -fdebug-prefix-map=..=x"]
)
def test_findings_open_from_the_working_directory(flags, project):
    write(
        project, {"real/build/.keep": "", "real/é.c": '#include "loop.h"', "real/in/loop.h": LOOP}
    )
    os.symlink("real/build", "link")
    command = f"cc {flags.format(project)} -I../in -c ../é.c"
    path = database(command, file="../é.c", directory=str(project / "link"))
    bf.record(path, output="run.profdata")
    found = blockfreq("check", path, "-p", "run.profdata", check=False).stdout
    assert found.startswith(b"real/in/loop.h:4:")


@pytest.mark.parametrize(
    "flags",
    [
        "-fembed-bitcode",
        "-flto=thin -ffat-lto-objects -fthin-link-bitcode=left.bc",
        "-Xclang -dependency-file -Xclang left.d -Xclang -MT -Xclang x -Xclang -stats-file=left",
        "-gen-cdb-fragment-path left -serialize-diagnostics left.dia -fstack-usage -gsplit-dwarf",
        "-fmodules -fmodules-cache-path=left -fprofile-continuous -fdiagnostics-format=sarif",
    ],
)
def test_flags_neither_hide_the_ir_nor_leave_files(flags, project):
    before = sorted(project.rglob("*"))
    assert names("loop.c", flags=flags) == list(LOOP_CALLS)
    assert sorted(project.rglob("*")) == before


def test_a_recording_is_linked_as_its_objects_need(project):
    text = 'int puts(const char *), seven(void);\nint main(void) { puts(""); return seven() - 7; }'
    write(project, {"main.c": text, "seven.c": "int seven(void) { return 7; }"})
    run("clang-22", "-c", "seven.c")
    run("ar", "r", "out/libseven.a", "seven.o")
    path = database("cc -fno-pie ../main.c -L . -lseven", file="../main.c", directory="out")
    assert calls(bf.load_all(path), bf.record(path)) == {"main": 1}
    assert bf.record("main.c", "seven.c", flags="-fno-pic").functions


STEPS = "fn steps(n: u64) -> u64 { if n & 1 == 0 { n >> 1 } else { n * 3 + 1 } }\n"
KEPT = "#[inline(never)] " + STEPS
MAIN = "fn main() { std::process::exit(steps(std::env::args().len() as u64) as i32) }"
MAIN_FROM_MACRO = "macro_rules! m { ($n:ident) => { " + MAIN.replace("main", "$n") + "} } m!(main);"


@needs("rustc")
@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (f"pub {STEPS}", ""),
        (f"#![no_std]\n/// fn main() {{}}\npub {STEPS}#[cfg(test)] fn main() {{}}", ""),
        (f"pub {STEPS}", "--crate-type rlib -C opt_level=2"),
        (KEPT + MAIN_FROM_MACRO, ""),
        (KEPT + MAIN, "-C instrument-coverage -Cincremental=left -Csave-temps --emit link=left"),
        (KEPT + MAIN, "@flags"),
    ],
    ids=range(6),
)
def test_a_crates_own_functions_are_shown(text, flags, project):
    write(project, {"c.rs": text, "flags": "--edition\r\n2018\r\n-Cinstrument-coverage\r\n"})
    before = sorted(project.rglob("*"))
    assert "c::steps" in names("c.rs", flags=flags)
    assert sorted(project.rglob("*")) == before


PROGRAMS = {
    "lib.c": "volatile long sink;\nvoid work(long n) { while (n--) sink += n; }\n",
    "bench.c": "void work(long);\nint main(void) { work(1000); }\n",
}
NEVER_RAN = (
    "volatile int x;\n__attribute__((noinline)) void never_ran(int n) { while (n--) x++; }\n"
)


@pytest.mark.parametrize("body", ["if (c > 1) never_ran(c);", "never_ran(c);"])  # and bench's hash
def test_a_program_that_never_ran_has_no_share_and_no_finding(body, project):
    write(project, {**PROGRAMS, "tool.c": f"{NEVER_RAN}int main(int c, char **v) {{ {body} }}\n"})
    profile = bf.record(*PROGRAMS)
    db = database(*((name, f"clang-22 -O2 -c {name}") for name in (*PROGRAMS, "tool.c")))
    modules = list(bf.load_all(db))
    spots = bf.hot(modules, profile=profile)
    assert [(spot.function, spot.runs) for spot in spots] == [("work", 1), ("main", 1)]
    assert spots.warnings == []
    assert list(bf.check(modules, profile)) == []
    # With no other program among the inputs, the profile is simply the wrong one.
    assert "never_ran" in [spot.function for spot in bf.hot(modules[2], profile=profile)]
