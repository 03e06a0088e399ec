"""The store follows the tree as it is edited, built again, moved and cleaned."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import blockfreq as bf
from support.projects import calls, captures, copy_project, inside, succeed
from support.tools import blockfreq, needs, run

pytestmark = captures


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with inside(copy_project("make", tmp_path_factory.mktemp("built"))) as folder:
        succeed(bf.build("make -j2"))
        succeed(bf.run("./count 1000"))
    return folder


@pytest.fixture
def project(built, tmp_path):
    """A copy, with its times. So each test here also shows that the store moves with the tree."""
    with inside(shutil.copytree(built, tmp_path / "é" / "moved")) as folder:
        yield folder


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


def test_the_main_of_two_programs_are_two_functions(project):
    assert ("other.c", "main") not in calls()
    succeed(bf.run("sh -c './other 10; ./other 10'"))
    counted = calls()
    assert (counted["count.c", "main"], counted["other.c", "main"]) == (1, 2)
    assert counted["digits.c", "digit_sum"] == 1020
    assert bf.hot(bf.load_build()).warnings == []


def test_show_has_only_what_ran_and_choosing_a_function_leaves_no_count_over(project):
    process = blockfreq("show", "-f", "main")
    assert b"count.c" in process.stdout
    assert b"other.c" not in process.stdout
    assert b"fits no function" not in process.stderr


def test_locations_open_from_any_folder(project):
    (project / "docs").mkdir()
    with inside(project / "docs"):
        assert [each.place for each in bf.check(bf.load_build())] == ["../round.c:6:9"]
    with inside(project.parent):
        assert b"moved/round.c:6:9" in blockfreq("check", "--build=moved", check=False).stdout


def test_only_what_changed_is_built_and_its_runs_are_stale(project):
    succeed(bf.run("./other 10", name="other"))
    edit("round.c", "% 10", "% 5")
    assert "changed since the build: round.c" in bf.hot(bf.load_build()).warnings[0]
    outcome = bf.build("make")
    assert "1 compiled now" in outcome.summary
    assert ["'default' is stale" in warning for warning in outcome.warnings] == [True]
    assert ("round.c", "is_round") not in calls()
    with inside(project.parent):
        [warning] = bf.hot(bf.load_build("moved")).warnings
    assert warning.endswith("(cd moved && blockfreq run -- ./count 1000)")
    assert calls(workloads="other")["digits.c", "digit_sum"] == 10

    succeed(bf.run("./count 7"))
    assert bf.hot(bf.load_build()).warnings == []
    counted = calls(workloads="default")
    assert counted["round.c", "is_round"] == counted["digits.c", "digit_sum"] == 7


def test_the_same_code_built_again_keeps_its_runs(project):
    os.unlink("digits.o")
    assert "1 compiled now" in succeed(bf.build("make")).summary
    assert calls()["digits.c", "digit_sum"] == 1000


def test_a_unit_that_is_gone_is_dropped(project):
    bf.clean(workloads="default")
    assert "other.c" in [module.path for module in bf.load_build()]
    os.unlink("other.c")
    succeed(bf.build("make count"))
    assert "other.c" not in [module.path for module in bf.load_build()]


def test_what_a_plain_build_made_is_captured_again(project):
    run("make", "other")
    succeed(bf.build("make"))
    succeed(bf.run("./other 10", name="other"))
    assert calls(workloads="other")["digits.c", "digit_sum"] == 10


def test_objects_that_were_not_captured_are_named(tmp_path):
    with inside(copy_project("make", tmp_path)):
        run("make", "libdigits.a")
        [warning] = bf.build("make other").warnings
    assert "libdigits.a(digits.o), libdigits.a(weights.o)" in warning
    assert "run `blockfreq build` again" in warning


def test_clean_leaves_no_counters(project):
    bf.clean()
    assert not (project / ".blockfreq").exists()
    assert [path.name for path in project.iterdir() if b"__llvm_prf" in path.read_bytes()] == []


@needs("git")
def test_the_store_ignores_itself(project):
    run("git", "init")
    assert b".blockfreq" not in run("git", "status", "--porcelain").stdout


def test_a_failed_build_passes_its_output_on_and_keeps_the_runs(project):
    edit("other.c", "int total", "no total")
    process = blockfreq("build", "--", "make", check=False)
    assert process.returncode == 2
    assert b"other.c:7:5: error" in process.stderr
    assert calls()["digits.c", "digit_sum"] == 1000


def test_a_killed_build_is_taken_up_by_the_next(project):
    edit("digits.c", "sum = 0", "sum = 1")
    script = "make digits.o >/dev/null; echo; sleep 60"
    command = [sys.executable, "-m", "blockfreq", "build", "--", "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGKILL)
    assert list(bf.load_build())
    assert "0 compiled now" in bf.build("make").summary
    succeed(bf.run("./count 3"))
    assert calls()["digits.c", "digit_sum"] == 3
    assert not list(project.glob(".blockfreq/sessions/*"))


def test_no_optimisation_is_warned_of(tmp_path):
    with inside(copy_project("make", tmp_path)):
        [warning] = bf.build("cc -c digits.c").warnings
    assert "-O0" in warning


def test_a_flag_of_gcc_is_named_with_its_remedy(tmp_path):
    command = "gcc -O2 -fipa-pta -c digits.c"
    with inside(copy_project("make", tmp_path)):
        outcome = bf.build(command)
        assert outcome.status == 1
        assert "--drop-flag=-fipa-pta" in outcome.warnings[0]
        succeed(bf.build(command, drop_flags="-fipa-pta"))


def test_a_missing_clang_is_named_with_its_remedy(tmp_path):
    process = blockfreq("build", "--", "make", cwd=tmp_path, env={"PATH": ""}, check=False)
    assert process.returncode == 2
    assert b"cannot find clang" in process.stderr
    assert not list(tmp_path.iterdir())
