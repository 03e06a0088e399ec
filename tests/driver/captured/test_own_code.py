"""Results are about the user's own code first, and every file opens from the working directory."""

from pathlib import Path

import pytest

import blockfreq as bf
from support.projects import captures, inside, succeed
from support.tools import blockfreq, needs

pytestmark = captures

HEADER = """
__attribute__((noinline)) inline int spin(volatile int n) { while (n) n = n - 1; return 1; }
"""
PROGRAM = """
#include "spin.h"
int idle() { return spin(1); }
int main() { return !spin(1000); }
"""


@pytest.fixture(scope="module")
def header(tmp_path_factory):
    """It lies outside the project, but has the first folders of its path in common with it."""
    header = tmp_path_factory.mktemp("tree") / "vcpkg_installed" / "spin.h"
    header.parent.mkdir()
    header.write_text(HEADER)
    with inside(tmp_path_factory.mktemp("project")):
        Path("app.cpp").write_text(PROGRAM)
        succeed(bf.build(["c++", "-O2", f"-I{header.parent}", "app.cpp"]))
        succeed(bf.run("./a.out"))
        yield header


def test_hot_lists_a_library_after_own_code_that_ran(header):
    main, spin, idle = spots = bf.hot(bf.load_build())
    assert [each.demangled for each in spots] == ["main", "spin(int)", "idle()"]
    assert spin.share > 0.9 > main.share > idle.share
    assert spots.library_functions == [(spin.function, spin.share)]
    assert spin.location.file == str(header)
    assert f"hottest is spin with {spin.share:.1%}" in blockfreq("hot", "-n1").stdout.decode()


def test_show_lists_a_library_last(header):
    [module] = bf.load_build()
    assert [function.name for function in module] == ["_Z4idlev", "_Z4spini", "main"]
    shown = blockfreq("show").stdout
    assert shown.index(b"idle()") < shown.index(b"main") < shown.index(b"spin(int)")


def test_own_functions_are_named_first_among_those_that_never_ran(header, tmp_path):
    with inside(tmp_path):
        Path("app.cpp").write_text(PROGRAM.replace("return !spin(1000);", "") + "void last() {}")
        succeed(bf.build(["c++", "-O2", f"-I{header.parent}", "app.cpp"]))
        succeed(bf.run("./a.out"))
        diff = bf.diff_workloads("default", "default")
        for result in (bf.check(bf.load_build()), bf.score(bf.load_build()), diff):
            names = [each.function for each in result.not_judged]
            assert names == ["_Z4idlev", "_Z4lastv", "_Z4spini"]


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


CRATES = {
    "Cargo.toml": """
        package = { name = "app", version = "1.0.0", edition = "2021" }
        dependencies = { spin = "1" }
        profile.release.codegen-units = 4""",
    "src/main.rs": """
        mod late { #[inline(never)] pub fn work(n: u32) -> u32 { std::hint::black_box(n) } }
        fn main() { spin::spin(std::env::args().count() * 1000, || late::work(1)) }""",
    ".cargo/config.toml": """
        source.crates-io.replace-with = "fetched"
        source.fetched.directory = "fetched" """,
    "fetched/spin/Cargo.toml": 'package = { name = "spin", version = "1.0.0", edition = "2021" }',
    "fetched/spin/.cargo-checksum.json": '{"files": {}}',
    "fetched/spin/src/lib.rs": """
        #[inline(never)] pub fn spin<T>(count: usize, work: impl Fn() -> T) {
            use std::hint::black_box;
            for i in 0..count { if black_box(i) % 9 == 0 { black_box(work()); } }
        }""",
}


@needs("cargo")
def test_a_fetched_crate_comes_after_own_code_in_any_folder(tmp_path):
    with inside(tmp_path):
        write_files(CRATES)
        succeed(bf.build("cargo build --release --offline"))
        assert "counted target/release/app;" in succeed(bf.run("target/release/app")).summary
        spots = [spot for spot in bf.hot(bf.load_build()) if spot.runs and spot.location]
        shown = blockfreq("show").stdout
    assert max(spots, key=lambda spot: spot.share).demangled.startswith("spin::spin")
    assert {spot.demangled for spot in spots[:2]} == {"app::main", "app::late::work"}
    assert max(map(shown.index, [b"app::main  (", b"late::work  ("])) < shown.index(b"spin::spin")


@needs("cmake")
def test_a_header_that_cmake_precompiles_is_own_code(tmp_path):
    files = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.16)
            set(CMAKE_C_COMPILER_WORKS 1)
            project(app C)
            add_executable(app app.c)
            target_precompile_headers(app PRIVATE own.h)""",
        "own.h": "static void put(int n) { if (__builtin_expect(n % 7, 0)) *(volatile int *)&n; }",
        "app.c": "int main(void) { for (int i = 0; i < 700; i++) put(i); }",
    }
    with inside(tmp_path):
        write_files(files)
        succeed(bf.build(["sh", "-c", "cmake . -DCMAKE_BUILD_TYPE=Release && make"]))
        succeed(bf.run("./app"))
        [finding] = bf.check(bf.load_build())
    assert finding.message.startswith("`n % 7` is marked unlikely")
