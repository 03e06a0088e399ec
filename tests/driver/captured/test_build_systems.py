"""Each build system is captured unchanged, and the counts are those that LLVM's own tools get."""

import subprocess
from pathlib import Path

import pytest

import blockfreq as bf
from support.projects import calls, captures, copy_project, inside, succeed
from support.tools import blockfreq, needs, run

pytestmark = captures

CMAKE = "cmake -B out -DCMAKE_BUILD_TYPE=Release"
# The project, the commands that build it, its workload, and where its program ends up.
SYSTEMS = {
    "make": ("make", ["make -j2"], "make test", "."),
    "cmake-make": ("cmake", ["cmake --build out -j2"], "ctest --test-dir out", "out"),
    "cmake-ninja": ("cmake", [f"{CMAKE} -GNinja", "ninja -C out"], "ctest --test-dir out", "out"),
    "meson": (
        "meson",
        ["meson setup out --buildtype=release", "ninja -C out"],
        "meson test -C out",
        "out",
    ),
    "autotools": ("autotools", ["./configure", "make -j2"], "make check", "."),
}
TOOLS = {
    "make": [],
    "cmake-make": ["cmake"],
    "cmake-ninja": ["cmake", "ninja"],
    "meson": ["meson", "ninja"],
    "autotools": ["autoreconf", "automake", "libtoolize"],
}
CALLS = {
    ("count.c", "main"): 1,
    ("digits.c", "digit_sum"): 1000,
    ("round.c", "is_round"): 1000,
    ("clamp.c", "clamp_wide"): 1000,
    ("clamp.c", "clamp_narrow"): 1000,
    ("weights.c", "generated"): 0,
}


@pytest.mark.parametrize("system", [pytest.param(s, marks=needs(*TOOLS[s])) for s in SYSTEMS])
def test_a_project_is_captured_and_then_builds_plainly(system, tmp_path):
    kind, commands, workload, folder = SYSTEMS[system]
    with inside(copy_project(kind, tmp_path)):
        if kind == "autotools":
            run("autoreconf", "--install")
        if system == "cmake-make":  # configured without us, and so for GCC
            run(*CMAKE.split())
        for command in commands:
            succeed(bf.build(command))
        succeed(bf.run(workload))

        assert calls() == CALLS  # and so nothing of a probe, of the generator, or of `other`
        findings = bf.check(bf.load_build())
        assert [(each.code, each.place) for each in findings] == [("wrong-hint", "round.c:6:9")]
        assert not list(tmp_path.rglob("*.profraw"))
        assert "0 compiled now" in succeed(bf.build(commands[-1])).summary
        assert b"built with counters" in run(f"{folder}/count", "5").stderr

        if system in ("make", "cmake-ninja"):
            run(*commands[-1].split())
            assert run(f"{folder}/count", "5").stderr == b""
            assert b"__llvm_prf" not in Path(folder, "count").read_bytes()


@needs("cargo")
def test_a_cargo_workspace_is_captured_and_then_builds_plainly(tmp_path):
    cargo = "cargo build --release --offline"
    with inside(copy_project("cargo", tmp_path)):
        succeed(bf.build(cargo))
        succeed(bf.run("target/release/app 100"))
        assert calls()["lib.rs", "digits::digit_sum"] == 100  # the build script's call is not in it
        sources = {module.path for module in bf.load_build()}
        assert sources == {"app/src/main.rs", "digits/src/lib.rs"}
        assert not list(tmp_path.rglob("*.profraw"))

        run(*cargo.split())
        assert b"__llvm_prf" not in Path("target/release/app").read_bytes()


@needs("llvm-profdata-22")
def test_the_saved_profile_is_that_of_a_plain_instrumented_build(tmp_path):
    def counts(profile):
        text = run("llvm-profdata-22", "merge", "--text", *profile, "-o", "-").stdout.decode()
        return sorted(text.split("\n\n"))

    with inside(copy_project("make", tmp_path)):
        succeed(bf.build("make count"))
        succeed(bf.run("./count 1000"))
        blockfreq("save", "-o", "ours.profdata")
        run("make", "count", "CC=clang-22 -fprofile-generate", env={"PATH": "/usr/bin:/bin"})
        subprocess.run(["./count", "1000"], env={"LLVM_PROFILE_FILE": "run-%m.profraw"}, check=True)
        assert counts(["ours.profdata"]) == counts(tmp_path.glob("run-*.profraw"))

        use = ["-fprofile-use=ours.profdata", "-Werror", "-Wbackend-plugin"]
        ir = run("clang-22", "-O2", *use, "-S", "-emit-llvm", "digits.c", "-o", "-").stdout
        assert bf.load(ir)["digit_sum"].entry_count == 1000


@pytest.mark.parametrize(
    "command",
    [
        pytest.param("$CC -flto -Werror -Wlogical-op", id="for-gcc"),
        pytest.param("ccache gcc", marks=needs("ccache"), id="ccache"),
        pytest.param("clang-22 -flto=thin -fuse-ld=lld", marks=needs("ld.lld-22"), id="lto"),
    ],
)
def test_other_ways_to_compile(command, tmp_path, monkeypatch):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "cache"))
    archiver = "llvm-ar-22" if "clang" in command else "ar"
    compile_library = f"{command} -O2 -c digits.c"
    with inside(copy_project("make", tmp_path)):
        Path("digits.c").write_text("int digit_sum(int n) { return n % 10 + n / 10; }")
        if command.startswith("ccache"):
            run(*compile_library.split())
        script = f"{compile_library}; {archiver} rc a.a digits.o; {command} -O2 other.c a.a"
        succeed(bf.build(["sh", "-ec", script]))
        succeed(bf.run("./a.out 10"))
        assert calls() == {("other.c", "main"): 1, ("digits.c", "digit_sum"): 10}


@needs("cmake")
def test_configuring_for_a_named_gcc_is_warned_of(tmp_path):
    with inside(tmp_path):
        Path("CMakeLists.txt").write_text("project(empty C)")
        outcome = bf.build("cmake -Wno-dev . -DCMAKE_C_COMPILER=gcc")
    assert outcome.summary.startswith("configured")
    assert ["Configure it afresh" in warning for warning in outcome.warnings] == [True]
