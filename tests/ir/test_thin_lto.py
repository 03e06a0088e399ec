"""What ThinLTO writes beside plain modules: files of summaries, and split units."""

import pytest

import blockfreq as bf
from support.tools import needs, run

pytestmark = needs("clang-22")

VIRTUAL = "struct B { virtual int f(int); };\nint B::f(int) { return 1; }"


def build(folder, *flags):
    (folder / "v.cpp").write_text(VIRTUAL)
    run("clang-22", "-O2", "-flto=thin", *flags, "-c", "v.cpp", cwd=folder)


def names(path):
    return [function.demangled for module in bf.load_all(path) for function in module]


def test_thin_link_files_hold_no_ir(tmp_path):
    build(tmp_path, "-fthin-link-bitcode=v.indexing.o")
    assert names(tmp_path) == ["B::f(int)"]
    with pytest.raises(bf.InputError, match="holds no LLVM IR"):
        bf.load(tmp_path / "v.indexing.o")


def test_a_split_unit_gives_each_function_once(tmp_path):
    build(tmp_path, "-fsplit-lto-unit", "-fwhole-program-vtables", "-fvisibility=hidden")
    assert names(tmp_path / "v.o") == ["B::f(int)"]
