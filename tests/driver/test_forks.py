"""`--jobs` on one module: the same output as one process gives, and nothing left behind."""

import os
import signal
import sys
from contextlib import closing
from subprocess import PIPE

import psutil
import pytest

import blockfreq as bf
from blockfreq.driver.forks import map_in_forks
from support.processes import descendants, is_running, started, wait_until
from support.random_ir import random_module
from support.tools import CASES, blockfreq

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux splits a module")

BALLAST = f"/*{'x' * 3_200_000}*/\n"  # which makes a module worth three processes
BAD = "define void @bad() {\n br label %nowhere\n}\n"


def plain_functions(names):
    return "".join(f"define void @{name}() {{\n ret void\n}}\n" for name in names)


def alone_and_shared(*arguments):
    runs = [blockfreq(*arguments, jobs, check=False) for jobs in ("-j1", "-j3")]
    return [(run.returncode, run.stdout, run.stderr) for run in runs]


@pytest.mark.parametrize("command", ["show", "hot"])
def test_the_output_is_that_of_one_process(tmp_path, command):
    (tmp_path / "a.ll").write_text(random_module(1, functions=12) + BALLAST)
    alone, shared = alone_and_shared(command, tmp_path / "a.ll", "--format=json")
    assert alone[0] == 0
    assert shared == alone


@pytest.mark.parametrize("command", ["show", "score"])
def test_the_warnings_of_a_profile_add_up(tmp_path, command):
    case = CASES / "stale-samples.ll"
    (tmp_path / "a.ll").write_text(case.read_text() + plain_functions("abcde") + BALLAST)
    profile = case.with_suffix(".stale.prof")
    alone, shared = alone_and_shared(command, tmp_path / "a.ll", "-p", profile)
    assert b"missing" in alone[2]
    assert shared == alone


@pytest.mark.parametrize("before", ["abc", "abcd"])
def test_a_bad_function_ends_the_output_at_the_same_place(tmp_path, before):
    (tmp_path / "a.ll").write_text(plain_functions(before) + BAD + plain_functions("xy") + BALLAST)
    alone, shared = alone_and_shared("show", tmp_path / "a.ll", "--format=llvm")
    assert alone[0] == 2
    assert shared == alone


def test_the_work_is_shared_and_the_forks_end_with_it():
    others = set(psutil.Process().children())
    with closing(map_in_forks(lambda item: (item, os.getpid()), range(10**6), 3)) as results:
        items, pids = zip(*(next(results) for _ in range(7)), strict=True)
    assert items == tuple(range(7))
    assert len(set(pids)) == 3
    assert set(psutil.Process().children()) == others


def test_a_fork_that_dies_is_noticed():
    with pytest.raises(bf.ToolError, match="worker process was killed"):
        list(map_in_forks(lambda item: item and os.kill(os.getpid(), signal.SIGKILL), [0, 1], 2))


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_no_fork_outlives_the_command(tmp_path, number, status):
    """Nobody reads the output, so the command cannot finish first."""
    names = (f"f{n}_{'x' * 300}" for n in range(300))
    (tmp_path / "a.ll").write_text(plain_functions(names) + BALLAST)
    with started("show", "-j2", "--format=llvm", tmp_path / "a.ll", stdout=PIPE) as process:
        wait_until(lambda: descendants(process))
        (fork,) = descendants(process)
        os.kill(process.pid, number)
        assert process.wait(timeout=60) == status
        wait_until(lambda: not is_running(fork))
