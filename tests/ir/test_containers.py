"""IR inside archives and objects is the IR that was put there."""

import os
import shutil

import pytest

from blockfreq import InputError, load, load_all
from blockfreq.driver.inputs import Inputs
from blockfreq.ir.containers import parts_in_memory
from support.bitcode import compile_to, our_printout
from support.fuzzing import fuzz
from support.tools import CASES, blockfreq, needs, opt_printout, run

pytestmark = needs("clang-22", "llvm-ar-22", "opt-22")

LONG_NAME = "a long näme that no header has room for.o"
ELF = "--target=x86_64-linux-gnu"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with one small function, built in several ways."""
    folder = tmp_path_factory.mktemp("built")
    source = folder / "f.c"
    source.write_text("int g(int); int f(int *p) { return p ? g(*p) : 7; }")
    for name, flag in [
        ("native.o", "-O2"),
        ("embedded.o", "-fembed-bitcode"),
        ("marker.o", "-fembed-bitcode=marker"),
        (LONG_NAME, "-flto"),
    ]:
        compile_to(folder / name, source, ELF, "-O2", flag)
    (folder / "odd.ll").write_text("define void @odd() {\n ret void\n}\n")  # 33 bytes need padding
    return folder


def names(*paths):
    return [(os.path.basename(m.path), [f.name for f in m]) for m in load_all(*paths)]


@needs("llvm-objcopy-22")
@pytest.mark.parametrize(
    ("flags", "section"),
    [
        (f"{ELF} -fembed-bitcode", ".llvmbc"),
        (f"{ELF} -flto -ffat-lto-objects", ".llvm.lto"),
        ("--target=powerpc-linux-gnu -fembed-bitcode", ".llvmbc"),  # 32 bits, big-endian
    ],
)
def test_an_elf_section(built, tmp_path, flags, section):
    path = compile_to(tmp_path / "f.o", built / "f.c", "-O2", *flags.split())
    run("llvm-objcopy-22", f"--dump-section={section}={tmp_path}/f.bc", path, os.devnull)
    assert our_printout([load(path)]) == opt_printout(tmp_path / "f.bc") != b""


@needs("ld")
def test_sections_that_a_linker_joined(built, tmp_path):
    paths = [
        compile_to(tmp_path / f"{n}.o", built / "f.c", "-fembed-bitcode", f"-Df={n}") for n in "ab"
    ]
    run("ld", "-r", *paths, "-o", tmp_path / "both.o")
    assert names(tmp_path / "both.o") == [("both.o", ["a"]), ("both.o", ["b"])]


@pytest.mark.parametrize(
    "flag", ["--format=gnu", "--format=bsd", "--format=darwin", "--format=coff", "--thin"]
)
def test_each_kind_of_archive(built, flag):
    archive = f"lib{flag}.a"
    run("llvm-ar-22", flag, "rc", archive, "odd.ll", LONG_NAME, "native.o", "embedded.o", cwd=built)
    assert names(built / archive) == [
        (f"{archive}(odd.ll)", ["odd"]),
        (f"{archive}({LONG_NAME})", ["f"]),
        (f"{archive}(embedded.o)", ["f"]),
    ]


@needs("ar")
@pytest.mark.parametrize("flags", ["rcS", "rcST"])
def test_an_archive_in_an_archive(built, flags):
    run("ar", "rcS", "inner.a", "odd.ll", "embedded.o", cwd=built)
    run("ar", flags, f"{flags}.a", "inner.a", cwd=built)
    assert names(built / f"{flags}.a") == [
        (f"{flags}.a(inner.a)(odd.ll)", ["odd"]),
        (f"{flags}.a(inner.a)(embedded.o)", ["f"]),
    ]


def test_a_thin_archive_names_the_member_that_it_lost(built, tmp_path):
    shutil.copy(built / "odd.ll", tmp_path)
    run("llvm-ar-22", "--thin", "rc", "thin.a", "odd.ll", cwd=tmp_path)
    (tmp_path / "odd.ll").unlink()
    with pytest.raises(InputError, match=r"thin\.a\(odd\.ll\): .*odd\.ll, which is missing"):
        names(tmp_path / "thin.a")


@pytest.mark.parametrize("name", ["native.o", "marker.o"])
def test_an_object_without_ir_gets_the_flag_that_adds_it(built, name):
    with pytest.raises(InputError, match=r"holds no LLVM IR; .*-flto"):
        load(built / name)


def test_a_directory_is_sorted_and_read_by_content(built, tmp_path):
    text = (CASES / "unnamed-blocks.ll").read_bytes()
    (tmp_path / "b").mkdir()
    for name, content in {
        "z.txt": (built / LONG_NAME).read_bytes(),
        "b/saved on windows": b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        "b/long.ll": b";" + b"x" * 10_000 + b"\n\n\tdefine void\n@long() {\n ret void\n}",
        "a.o": (built / "embedded.o").read_bytes(),
        "native.bc": (built / "native.o").read_bytes(),
        "lexer.ll": b"%{\n#include <string>\n%}\n",
        "Makefile": b"define rule\n\t@echo $(1)\nendef\n",
        "notes.md": b"# IR\ndefine void @f() {\n",
        "empty.o": b"",
    }.items():
        (tmp_path / name).write_bytes(content)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to(tmp_path)
    inputs = Inputs([tmp_path])
    found = [os.path.relpath(module.path, tmp_path) for module in inputs]
    assert found == ["a.o", "b/long.ll", "b/saved on windows", "z.txt"]
    assert inputs.skipped == 5


def test_a_directory_without_ir_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"no file in this directory holds LLVM IR; .*-flto"):
        names(tmp_path)


@pytest.fixture(scope="module")
def archive(built):
    run("llvm-ar-22", "rc", "whole.a", LONG_NAME, "embedded.o", cwd=built)
    return (built / "whole.a").read_bytes()


def test_an_archive_on_standard_input(archive):
    process = blockfreq("show", "-", "--format=csv", input=archive)
    assert b"\n<stdin>(embedded.o),f,0," in process.stdout


def test_cut_off_containers(built, archive):
    with pytest.raises(InputError, match=r"at byte \d+: damaged archive: it is cut off"):
        list(parts_in_memory(archive[:-100], "cut.a"))
    with pytest.raises(InputError, match="damaged ELF object"):
        load((built / "embedded.o").read_bytes()[:-100])


def test_fuzz(built, archive, tmp_path):
    samples = [archive, (built / "embedded.o").read_bytes()]
    (tmp_path / "a.ll").write_text("define void @a() {\n ret void\n}")
    shutil.copy(tmp_path / "a.ll", tmp_path / LONG_NAME)
    for flag in ("--format=gnu", "--format=bsd", "--thin"):  # small, so that headers get hit
        run("llvm-ar-22", flag, "rc", f"{flag[2:]}.a", "a.ll", LONG_NAME, cwd=tmp_path)
        samples.append((tmp_path / f"{flag[2:]}.a").read_bytes())

    def use(data):
        (tmp_path / "mutant").write_bytes(data)
        our_printout(load_all(tmp_path / "mutant"))

    taken, refused = fuzz(use, samples, rounds=200)
    assert min(taken, refused) > 20
