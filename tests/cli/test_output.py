"""`-o` never destroys an input, and replaces other files as an editor would."""

import json
import os
import shutil
from pathlib import Path

import pytest

from blockfreq.support.files import replacing
from support.processes import PADDING
from support.tools import CASES, blockfreq, needs, run

IR, PROFILE = "hint-flip.ll", "hint-flip.proftext"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in (IR, PROFILE):
        shutil.copy(CASES / name, name)
    Path("hint-flip.c").write_text("#define HINT 1\n" + (CASES / "hint-flip.c").read_text())
    os.mkdir("d")
    shutil.copy(IR, "d/a.ll")
    return tmp_path


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(*arguments, **options):
    before = contents()
    result = blockfreq(*arguments, check=False, **options)
    assert result.returncode == 2
    assert b"is an input, which the output would destroy" in result.stderr
    assert contents() == before


@pytest.mark.parametrize("command", ["show", "hot", "check", "view", "vector"])
def test_a_file_in_a_folder(command):
    assert_refused(command, "d", "-o", "d/a.ll")


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_file_by_another_name(link):
    link("d/a.ll", "alias")
    assert_refused("show", "d", "-o", "alias")


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_the_file_behind_standard_input(name):
    with open(IR, "rb") as file:
        assert_refused("show", name, "-o", IR, stdin=file)


@needs("clang-22")
def test_a_raw_profile_in_a_folder(folder):
    (folder / "p.c").write_text("int main(void) { return 0; }\n")
    run("clang-22", "-O2", "-fprofile-generate", "p.c", "-o", "p")
    run("./p", env={"LLVM_PROFILE_FILE": "runs/1.profraw"})
    assert_refused("show", IR, "-p", "runs", "-o", "runs/1.profraw")


@needs("clang-22")
def test_what_a_recorded_program_is_given_or_linked_with(folder):
    (folder / "p.c").write_text("int main(void) { return 0; }\n")
    run("clang-22", "-c", "-xc", "-", "-o", "other.o", input=b"int other;")
    assert_refused("record", "p.c", "--flags=other.o", "-o", "other.o")
    assert_refused("record", "p.c", "-o", PROFILE, "--", PROFILE)
    with open(PROFILE, "rb") as file:
        assert_refused("record", "p.c", "-o", PROFILE, stdin=file)


@needs("clang-22")
@pytest.mark.parametrize("command", ["show", "record"])
def test_a_header(folder, command):
    (folder / "d" / "a $1 #2.inc").write_text("#define STATUS 0\n")
    (folder / "p.c").write_text('#include "d/a $1 #2.inc"\nint main(void) { return STATUS; }\n')
    assert_refused(command, "p.c", "-o", "d/a $1 #2.inc")


@needs("rustc")
def test_a_module_of_a_crate(folder):
    (folder / "other.rs").write_text("pub const ONE: u32 = 1;\n")
    (folder / "lib.rs").write_text("mod other;\npub fn one() -> u32 { other::ONE }\n")
    assert_refused("show", "lib.rs", "-o", "other.rs")


@needs("clang-22")
@pytest.mark.parametrize("command", [("show",), ("annotate", "-p", PROFILE)])
def test_a_source_in_a_database(folder, command):
    entry = {"directory": str(folder), "file": "hint-flip.c", "command": "clang-22 -c hint-flip.c"}
    (folder / "compile_commands.json").write_text(json.dumps([entry]))
    assert_refused(*command, "compile_commands.json", "-o", "hint-flip.c")


@needs("clang-22")
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_source_that_is_only_quoted(folder, jobs):
    ir = run("clang-22", "-g", "-S", "-emit-llvm", "hint-flip.c", "-o", "-").stdout
    for name in ("a.ll", "b.ll"):
        (folder / "d" / name).write_bytes(ir + PADDING.encode())
    assert_refused("show", "d", "--format=source", "-j", jobs, "-o", "hint-flip.c")


@needs("llvm-ar-22", "llvm-as-22")
def test_a_member_of_a_thin_archive():
    run("llvm-as-22", IR, "-o", "a.bc")
    run("llvm-ar-22", "rcT", "thin.a", "a.bc")
    assert_refused("show", "thin.a", "-o", "a.bc")


@needs("opt-22")
def test_a_dump_of_blame():
    dumping = ["-passes=instcombine,simplifycfg", "-print-module-scope", "-disable-output"]
    run("opt-22", *dumping, "-print-after-all", "-ir-dump-directory=dumps", IR)
    assert_refused("blame", "dumps", "-o", os.path.join("dumps", min(os.listdir("dumps"))))
    Path("log").write_bytes(run("opt-22", *dumping, "-print-changed", IR).stderr)
    assert_refused("blame", "log", "-o", "log")


def test_annotate_edits_its_ir_but_not_its_profile(folder):
    assert_refused("annotate", IR, "-p", PROFILE, "-o", PROFILE)
    expected = blockfreq("annotate", IR, "-p", PROFILE).stdout
    blockfreq("annotate", IR, "-p", PROFILE, "-o", IR)
    assert (folder / IR).read_bytes() == expected


def test_an_earlier_report_in_the_folder_is_no_input():
    for _ in range(2):
        blockfreq("show", "d", "--format=json", "-o", "d/report.json")


@pytest.mark.parametrize("name", ["new/", "new/.", "d", f"{PROFILE}/"])
def test_a_folders_name_makes_no_file(name):
    before = contents()
    assert blockfreq("show", IR, "-o", name, check=False).returncode == 2
    assert contents() == before


def test_the_longest_name_works(folder):
    name = "x" * os.pathconf(".", "PC_NAME_MAX")
    blockfreq("show", IR, "-o", name)
    assert (folder / name).read_bytes() == blockfreq("show", IR).stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a file for another user")
@pytest.mark.parametrize("may_give_away", [True, False])
def test_a_replaced_file_keeps_its_owner_and_mode(folder, monkeypatch, may_give_away):
    def refuse(*_):
        raise PermissionError

    os.chown(PROFILE, 1234, 5678)
    os.chmod(PROFILE, 0o660)
    if not may_give_away:
        monkeypatch.setattr(os, "chown", refuse)
    with replacing(PROFILE) as file:
        file.write(b"new")
    status = os.stat(PROFILE)
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (1234, 5678, 0o660)
    assert (folder / PROFILE).read_bytes() == b"new"
    assert not list(folder.glob("*.part"))
