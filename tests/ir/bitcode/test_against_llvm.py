"""The bitcode reader against two oracles: opt-22, and the text reader on llvm-dis-22's output."""

from pathlib import Path

import pytest

from blockfreq import load, load_all
from blockfreq.ir.containers import read_parts
from support.bitcode import PROGRAMS, assemble, compile_to, our_printout
from support.facts import function_facts, module_facts
from support.random_ir import random_module
from support.tools import CASES, LLVM_TESTS, needs, needs_llvm_tests, opt_printout, run

pytestmark = needs("opt-22", "llvm-as-22", "llvm-dis-22", "clang-22")


def assert_prints_as_opt(path):
    expected = opt_printout(path)
    assert expected
    assert our_printout(load_all(path)).splitlines() == expected.splitlines()


def as_text(path):
    return load(run("llvm-dis-22", "-preserve-ll-uselistorder", path, "-o", "-").stdout)


def assert_agree(ours, theirs):
    for our_fact, their_fact in zip(ours, theirs, strict=True):
        assert our_fact == their_fact


def assert_reads_as_text(path):
    assert_agree(module_facts(load(path)), module_facts(as_text(path)))


def test_random_graphs_with_their_use_list_orders(tmp_path):
    path = tmp_path / "random.bc"
    path.write_bytes(assemble(random_module(seed=3, functions=150)))
    assert_prints_as_opt(path)


@needs_llvm_tests
def test_every_construct_of_the_language(tmp_path):
    path = tmp_path / "compatibility.bc"
    run("llvm-as-22", LLVM_TESTS / "llvm20" / "Bitcode" / "compatibility.ll", "-o", path)
    assert_prints_as_opt(path)
    assert_reads_as_text(path)


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        ("tally.c", "-O2 -fdebug-info-for-profiling -emit-llvm"),
        ("tally.c", "-O0 -fno-discard-value-names -emit-llvm"),
        ("escapes.cpp", "-O2 -std=c++20 -flto=thin"),
    ],
)
def test_clang_with_debug_information(tmp_path, source, flags):
    path = compile_to(tmp_path / "unit.o", PROGRAMS / source, "-g", *flags.split())
    assert_prints_as_opt(path)
    assert_reads_as_text(path)


@needs("rustc")
def test_rust_with_debug_information(tmp_path):
    source = tmp_path / "sum.rs"
    source.write_text(
        "pub fn sum(text: &str) -> u32 { text.split(' ').map(|w| w.parse().unwrap_or(1)).sum() }"
    )
    path = tmp_path / "sum.bc"
    run("rustc", "-O", "-g", "--crate-type=lib", "--emit=llvm-bc", source, "-o", path)
    assert_prints_as_opt(path)
    assert_reads_as_text(path)


@needs("rustc")
def test_an_rlib_of_the_rust_standard_library(tmp_path):
    folder = Path(run("rustc", "--print=target-libdir").stdout.decode().strip())
    rlib = min(folder.glob("libminiz_oxide-*.rlib"))
    (part,) = read_parts(rlib, expect_ir=True)
    (tmp_path / "part.bc").write_bytes(part.ir)
    assert our_printout(load_all(rlib)) == opt_printout(tmp_path / "part.bc") != b""


@pytest.mark.parametrize(
    "compiler", [pytest.param(f"clang-{n}", marks=needs(f"clang-{n}")) for n in (14, 16, 19)]
)
@pytest.mark.parametrize("source", ["tally.c", "retired.c"])
def test_older_producers(tmp_path, compiler, source):
    flags = ("-O2", "-g", "-w", "-fno-builtin", "-emit-llvm")
    path = compile_to(tmp_path / "old.bc", PROGRAMS / source, *flags, compiler=compiler)
    assert_prints_as_opt(path)
    for ours, theirs in zip(load(path), as_text(path), strict=True):
        assert_agree(without_intrinsics(ours), without_intrinsics(theirs))
    if (compiler, source) == ("clang-14", "retired.c"):
        assert b"%phi.constexpr" in opt_printout(path)


def without_intrinsics(function):
    """LLVM 22 renames the intrinsics of old bitcode, and changes the arguments of some."""
    for fact in function_facts(function):
        if not (isinstance(fact[-1], dict) and "'llvm." in str(fact[-1].get("callee"))):
            yield fact


@pytest.mark.parametrize("target", ["arm64-apple-macos", "x86_64-pc-windows-msvc"])
def test_other_targets_wrappers_and_exceptions(tmp_path, target):
    source = tmp_path / "catch.cpp"
    source.write_text(
        "struct S { ~S(); }; int f(); int g() { S s; "
        "try { return f(); } catch (int i) { return f(); } catch (...) { return 2; } }"
    )
    path = compile_to(tmp_path / "catch.o", source, "-O1", "-flto", f"--target={target}")
    assert path.read_bytes().startswith(b"\xde\xc0\x17\x0b") == ("apple" in target)
    assert_prints_as_opt(path)
    assert_reads_as_text(path)


@needs("llvm-cat-22")
@pytest.mark.parametrize("flags", [(), ("-b",)])
def test_several_modules_in_one_file(tmp_path, flags):
    paths = [tmp_path / "one.bc", tmp_path / "two.bc"]
    for path, case in zip(paths, ("server-loop.ll", "wide-spread.ll"), strict=True):
        run("llvm-as-22", CASES / case, "-o", path)
    run("llvm-cat-22", *flags, *paths, "-o", tmp_path / "both.bc")
    assert our_printout(load_all(tmp_path / "both.bc")) == b"".join(map(opt_printout, paths))


@pytest.mark.parametrize("order", ["3, 0, 2, 1", "1, 2, 3, 0", "2, 3, 1, 0"])
@pytest.mark.parametrize("taken_by", ["a global", "an instruction"])
def test_a_block_address_takes_a_place_among_the_predecessors(tmp_path, order, taken_by):
    address = "ptr blockaddress(@f, %join)"
    by_global = taken_by == "a global"
    path = tmp_path / "address.bc"
    text = f"""
        @table = global {address if by_global else "ptr null"}
        define void @f(i1 %c) {{
        entry: br i1 %c, label %join, label %second
        second:
          store {"ptr null" if by_global else address}, ptr @table
          br i1 %c, label %join, label %third
        third: br label %join
        join: ret void
          uselistorder label %join, {{ {order} }}
        }}"""
    path.write_bytes(assemble(text))
    listing = run("llvm-dis-22", path, "-o", "-").stdout.decode()
    expected = listing.partition("\njoin:")[2].partition("preds = ")[2].partition("\n")[0]
    body = load(path)["f"].read_body()
    assert ", ".join(f"%{body.label(b)}" for b in body.cfg.predecessors().of(3)) == expected
