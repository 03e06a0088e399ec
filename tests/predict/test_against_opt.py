"""`show --format llvm` on text must be what opt-22 prints, byte for byte."""

import pytest

import blockfreq as bf
from blockfreq.report.llvm import render_llvm
from support.random_ir import random_module
from support.tools import CASES, LLVM_TESTS, ROOT, needs, needs_llvm_tests, opt_printout, run

pytestmark = needs("opt-22")

PROGRAMS = ROOT / "tests" / "programs"


def assert_same_as_opt(path):
    expected = opt_printout(path)
    assert expected is not None, f"opt refuses {path}"
    position = 0
    for function in bf.load(path):
        ours = render_llvm(bf.analyze(function))
        assert ours == expected[position : position + len(ours)], (path, function.name)
        position += len(ours)
    assert position == len(expected)


@pytest.mark.parametrize(("seed", "functions", "blocks"), [(1, 2000, 14), (2, 400, 60)])
def test_random_graphs(tmp_path, seed, functions, blocks):
    path = tmp_path / "random.ll"
    path.write_text(random_module(seed, functions, blocks))
    assert_same_as_opt(path)


def test_random_graphs_reach_every_rule():
    module = bf.load(random_module(1, 600).encode())
    seen = {block.reason for function in module for block in bf.analyze(function)}
    assert set(bf.Reason) - seen == {"profile", "weights", "hint", "predictor", "machine"}


def test_our_cases():
    for path in sorted(CASES.glob("*.ll")):
        assert_same_as_opt(path)


@needs_llvm_tests
def test_llvm_tests():
    paths = sorted((LLVM_TESTS / "llvm20").rglob("*.ll"))
    assert len(paths) > 250
    for path in paths:
        if path.name != "thinlto_indirect_call_promotion.ll":  # several files in one
            assert_same_as_opt(path)


@needs("clang++-22")
@pytest.mark.parametrize(
    "flags",
    ["-O0", "-O3", "-O0 -g", "-O3 -g -fno-discard-value-names", "-O1 -Xclang -disable-llvm-passes"],
)
def test_cpp_with_exceptions(tmp_path, flags):
    path = tmp_path / "out.ll"
    run(
        "clang++-22",
        "-std=c++20",
        *flags.split(),
        "-S",
        "-emit-llvm",
        PROGRAMS / "escapes.cpp",
        "-o",
        path,
    )
    assert_same_as_opt(path)


@needs("clang++-22")
def test_windows_exception_handling(tmp_path):
    source = """
        struct Guard { ~Guard(); };
        int work(int);
        int f(int n) {
          Guard outer;
          try { for (int i = 0; i < n; i++) { Guard inner; try { work(i); } catch (char) {} } }
          catch (int e) { return e; } catch (...) { throw; }
          return 0;
        }"""
    path = tmp_path / "out.ll"
    flags = ["--target=x86_64-pc-windows-msvc", "-O1", "-S", "-emit-llvm", "-xc++", "-"]
    run("clang++-22", *flags, "-o", path, input=source.encode())
    assert "catchswitch" in path.read_text()
    assert_same_as_opt(path)


@needs("rustc")
@pytest.mark.parametrize("flags", ["-Copt-level=0", "-Copt-level=3", "-Copt-level=3 -g"])
def test_rust(tmp_path, flags):
    path = tmp_path / "out.ll"
    run("rustc", *flags.split(), "--emit=llvm-ir", PROGRAMS / "words.rs", "-o", path)
    assert_same_as_opt(path)
