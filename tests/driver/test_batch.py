"""Many files in one run: the same output wherever the work is done, and no mess left behind."""

import gc
import json
import os
import signal
import subprocess
import sys
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from operator import attrgetter

import psutil
import pytest

import blockfreq as bf
from blockfreq.driver.executors import local_processes
from blockfreq.report.llvm import render_llvm
from support.processes import descendants, is_running, started, wait_until
from support.random_ir import random_module
from support.tools import CASES, blockfreq, needs, opt_printout

# Comments make a file look like much work, and cost none.
BALLAST = ("; " + "x" * 1000 + "\n") * 600
GOOD_THEN_BAD = "define void @good() {\n ret void\n}\ndefine void @bad() {\n br label %nowhere\n}\n"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    for seed in range(6):
        (folder / f"{seed}.ll").write_text(random_module(seed, functions=3) + BALLAST)
    (folder / "README").write_text("Not IR.")
    return folder


@pytest.fixture(scope="module")
def expected(build):
    return b"".join(opt_printout(path) for path in sorted(build.glob("*.ll")))


def printout(results):
    return b"".join(value for result in results for value in result.values)


@needs("opt-22")
@pytest.mark.parametrize("jobs", ["1", "3"])
def test_a_directory_prints_as_opt_does_file_by_file(build, expected, jobs):
    process = blockfreq("show", build, "--format=llvm", "--jobs", jobs)
    assert process.stdout == expected
    assert b"skipped 1 file without LLVM IR" in process.stderr


@pytest.mark.parametrize("is_small", [True, False])
def test_only_a_large_job_starts_processes(build, is_small):
    path = CASES if is_small else build
    process = blockfreq("show", path, "-j2", "-f", "f*", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert (b"multiprocessing" in process.stderr) != is_small


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_bad_files_are_reported_and_the_others_finish(build, tmp_path, jobs):
    (tmp_path / "bad.ll").write_text(GOOD_THEN_BAD)
    (tmp_path / "cut.bc").write_bytes(b"BC\xc0\xde\x35\x14\0\0\5\0\0\0")
    output = tmp_path / "out.json"
    paths = [tmp_path / "bad.ll", tmp_path / "missing", build, tmp_path / "cut.bc"]
    process = blockfreq("show", *paths, "--format=json", "-o", output, "-j", jobs, check=False)
    assert process.returncode == 2
    for message in ("bad.ll:5:", "missing: cannot be read", "cut.bc: at bit 32:", "3 bad files"):
        assert message in process.stderr.decode()
    functions = json.loads(output.read_text())["functions"]
    assert [function["name"] for function in functions] == ["f0", "f1", "f2"] * 6


def test_the_old_output_stays_if_every_file_is_bad(tmp_path):
    output = tmp_path / "out"
    output.write_text("old")
    process = blockfreq("show", tmp_path / "a", tmp_path / "b", "-o", output, check=False)
    assert (process.returncode, output.read_text()) == (2, "old")


@needs("opt-22")
def test_any_executor(build, expected):
    assert printout(bf.analyze_files(build, render_llvm)) == expected
    for executor in (ThreadPoolExecutor(3), ProcessPoolExecutor(1, get_context("spawn"))):
        with executor:
            assert printout(bf.analyze_files([build], render_llvm, executor=executor)) == expected


@pytest.mark.parametrize(
    ("case", "profile"),
    [("hint-flip.ll", "hint-flip.proftext"), ("stale-samples.ll", "stale-samples.fresh.prof")],
)
def test_a_profile_reaches_the_workers(case, profile):
    profile = bf.load_profile(CASES / profile)
    expected = [bf.analyze(f, profile=profile).entry_count for f in bf.load(CASES / case)]
    with ThreadPoolExecutor(1) as executor:
        task = attrgetter("entry_count")
        (result,) = bf.analyze_files(CASES / case, task, executor=executor, profile=profile)
    assert result.values == expected
    assert any(expected)


def test_little_is_read_ahead_of_the_caller(build):
    names = []
    with ThreadPoolExecutor(1) as executor:
        results = bf.analyze_files(
            build, lambda a: names.append(a.name), executor=executor, max_pending=2, functions="f0"
        )
        assert next(results).file == str(build / "0.ll")
    assert names == ["f0", "f0"]


def test_modules_are_freed_along_the_way(build):
    class Tag:
        pass

    def tag_module(analysis):
        tag = analysis.function.module.aliases["tag"] = Tag()
        return weakref.ref(tag)

    gc.disable()
    try:
        results = list(bf.analyze_files([build] * 6, tag_module, functions="f0"))
        assert sum(result.values[0]() is not None for result in results) < len(results) / 2
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("target", "number", "status"),
    [
        ("group", signal.SIGINT, 130),
        ("parent", signal.SIGTERM, 143),
        ("group", signal.SIGHUP, 129),
        ("worker", signal.SIGKILL, 2),
        ("parent", signal.SIGKILL, -signal.SIGKILL),
    ],
)
def test_no_worker_and_no_output_is_left(build, tmp_path, target, number, status):
    with started("show", "-j2", "-o", tmp_path / "out", *[build] * 2000) as process:
        wait_until(lambda: len(descendants(process)) == 2)
        workers = descendants(process)
        pids = {"group": -process.pid, "parent": process.pid, "worker": workers[0].pid}
        os.kill(pids[target], number)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
        wait_until(lambda: not any(map(is_running, workers)))
    assert process.returncode == status
    assert not (tmp_path / "out").exists()
    assert status < 0 or not os.listdir(tmp_path)


def test_a_worker_that_dies_halfway_through_its_result_is_noticed():
    others = set(psutil.Process().children())
    with local_processes(1, prepare=int) as pool:
        (worker,) = set(psutil.Process().children()) - others
        result = pool.submit(bytes, 50_000_000)
        (pipe,) = pool._busy
        assert pipe.poll(120)  # it has begun to send more than any pipe holds
        worker.kill()
        with pytest.raises(bf.ToolError, match="worker process was killed"):
            result.result()


def test_a_workers_error_is_raised_and_the_pool_goes_on():
    with local_processes(2, prepare=int) as pool:
        with pytest.raises(ZeroDivisionError):
            pool.submit(divmod, 1, 0).result()
        assert list(pool.map(abs, range(-9, 0))) == list(range(9, 0, -1))


def test_a_long_run_shows_progress_on_a_terminal(build):
    ours, theirs = os.openpty()
    process = subprocess.Popen(
        [sys.executable, "-m", "blockfreq", "show", *[build] * 2000],
        stdout=subprocess.DEVNULL,
        stderr=theirs,
        env={**os.environ, "TERM": "xterm"},
    )
    os.close(theirs)
    screen = b""
    try:
        while b"/14,000 files, " not in screen:
            screen += os.read(ours, 4096)
    finally:
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        os.close(ours)
