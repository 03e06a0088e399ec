"""Annotated source, and finding the files that it shows."""

import codecs
import os
import shutil

import pytest

import blockfreq as bf
from blockfreq.report.source import render_source
from blockfreq.report.terminal import PLAIN
from blockfreq.source.files import SourceFiles
from support.tools import CASES, blockfreq, needs, run

pytestmark = needs("clang-22")

PICK = """\
void hit(void), miss(void);
\fvoid pick(int *p) {
\tif (p)
\t\thit(); // \x1b[2J
\telse
\t\tmiss();
}
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    (folder / "pick.c").write_text(PICK)
    command = ("clang-22", "-emit-llvm", "-fdebug-compilation-dir=/gone/src", "pick.c")
    run(*command, "-g", "-S", cwd=folder)
    run(*command, "-g", "-c", cwd=folder)
    run(*command, "-gdwarf-4", "-S", "-o", "unsummed.ll", cwd=folder)
    return folder


@pytest.fixture
def folder(built, tmp_path):
    return shutil.copytree(built, tmp_path / "copy")


def listing(path):
    return render_source((), PLAIN, bf.analyze(bf.load(path)["pick"])).decode()


def read(path, *folders):
    return SourceFiles(folders).read(bf.analyze(bf.load(path)["pick"]).blocks[-1].location, path)


@pytest.mark.parametrize("name", ["pick.ll", "pick.bc"])
def test_each_line_has_its_frequency_and_each_branch_its_reason(built, name):
    assert listing(built / name).splitlines() == [
        "pick  (pick.c:2)",
        "  line  frequency            |",
        "     2                       | \\x0cvoid pick(int *p) {",
        "     3          1  ########  |     if (p)",
        "           62.50%            |       -> line 4  (pointer)",
        "           37.50%            |       -> line 6",
        "     4      0.625  #####     |         hit(); // \\x1b[2J",
        "     5                       |     else",
        "     6      0.375  ###       |         miss();",
        "     7          1  ########  | }",
    ]


@pytest.mark.parametrize("name", ["pick.ll", "pick.bc"])
def test_a_changed_file_gets_a_note(folder, name):
    (folder / "pick.c").write_text(PICK.replace("if (p)", "if (!p)"))
    assert "pick.c has changed since it was compiled" in listing(folder / name)


def test_without_a_checksum_only_a_missing_line_proves_a_change(folder):
    assert read(folder / "unsummed.ll").note == ""
    (folder / "pick.c").write_text("void pick(int *p) {}\n")
    assert "has no line 7" in read(folder / "unsummed.ll").note


def test_other_line_ends_are_no_change(folder):
    clean = read(folder / "pick.ll")
    (folder / "pick.c").write_bytes(codecs.BOM_UTF8 + PICK.replace("\n", "\r\n").encode())
    assert read(folder / "pick.ll") == clean and clean.note == ""


def test_a_missing_file_gets_a_note_and_keeps_its_numbers(folder):
    (folder / "pick.c").unlink()
    os.mkfifo(folder / "pick.c")  # reading it would never end
    text = listing(folder / "pick.ll")
    assert "/gone/src/pick.c was not found" in text
    assert "4      0.625" in text and "-> line 4  (pointer)" in text


def test_a_moved_tree_is_found_by_the_tail_of_its_path(folder, tmp_path):
    (tmp_path / "src").mkdir()
    (folder / "pick.c").rename(tmp_path / "src" / "pick.c")
    (folder / "pick.c").write_text("// another file of that name\n")
    process = blockfreq("show", folder / "pick.ll", "--format", "source", "--source-dir", tmp_path)
    assert b"miss();" in process.stdout and b"changed" not in process.stdout
    mistyped = blockfreq("show", folder / "pick.ll", "--source-dir", tmp_path / "no", check=False)
    assert mistyped.returncode == 2 and b"not a directory" in mistyped.stderr


def test_without_debug_information_the_table_is_shown():
    analysis = bf.analyze(bf.load(CASES / "server-loop.ll")["no_exit"])
    text = render_source((), PLAIN, analysis).decode()
    assert text.startswith(str(analysis)) and "compile with -g" in text


@needs("clang++-22")
def test_measurement_and_guess_stand_side_by_side():
    source = CASES / "route.cpp"
    module, profile = bf.load(source, flags="-O2 -g"), bf.record(source, flags="-O2 -g")
    text = render_source((), PLAIN, bf.analyze(module["route"], profile=profile)).decode()
    rows = [line.split() for line in text.splitlines()]
    after = {
        int(row[0]): rows[place + 1] for place, row in enumerate(rows[:-1]) if row[0].isdigit()
    }
    assert [(*after[line][:2], after[line][-1]) for line in (11, 13, 14, 17)] == [
        ("10.00%", "99.95%", "hint)"),
        ("94.90%", "5.88%", "cold)"),
        ("100.00%", "37.50%", "pointer)"),
        ("0.20%", "0.05%", "hint)"),
    ]
    assert ["12", "9,000"] in [row[:2] for row in rows]


def test_a_library_is_folded_into_its_calls_and_the_projects_own_code_is_listed(tmp_path):
    (tmp_path / "lib.h").write_text(
        "extern volatile int v;\nstatic inline int more(void) { if (v) v = 1; return v; }\n"
    )
    (tmp_path / "own.h").write_text("static inline void step(void) {\n  v = 2;\n}\n")
    (tmp_path / "a.c").write_text(
        '#include "lib.h"\n#include "own.h"\nvoid pick(void) {\n  while (more())\n    step();\n}\n'
    )
    moved = f"-fdebug-prefix-map={tmp_path}/lib.h=/usr/include/lib.h"
    run("clang-22", "-O1", "-g", "-S", "-emit-llvm", moved, tmp_path / "a.c", cwd=tmp_path)
    text = listing(tmp_path / "a.ll")
    assert "lib.h" not in text and "1 other branch in inlined library code" in text
    assert "inlined: step" in text and "v = 2;" in text
    [loop] = bf.hot(bf.load(tmp_path / "a.ll"), by="loop")
    assert (os.path.basename(loop.location.file), loop.location.line) == ("a.c", 4)
