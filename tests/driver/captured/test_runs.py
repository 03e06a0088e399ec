"""`run` counts every process exactly. Each true count is known from the program's own text."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

import blockfreq as bf
from support.projects import calls, captures, inside, succeed
from support.tools import blockfreq

pytestmark = captures

PROGRAM = r"""
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

volatile int sink;
__attribute__((noinline)) void step(void) { sink++; }
void (*volatile callback)(void) = step;
static void *steps(void *count) {
    for (long i = 0; i < (long)count; i++) callback();
    return 0;
}

int main(int count, char **words) {
    const char *way = words[1];
    steps((void *)100);
    if (!strcmp(way, "threads")) {
        pthread_t threads[4];
        for (int i = 0; i < 4; i++) pthread_create(threads + i, 0, steps, (void *)500000);
        for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
    }
    if (!strcmp(way, "fork")) {
        if (!fork()) steps((void *)10), exit(0);
        if (!fork()) steps((void *)1), _exit(0);
        while (wait(0) > 0) {}
    }
    if (!strcmp(way, "exec")) execl(words[0], words[0], "plain", NULL);
    if (!strcmp(way, "kill")) raise(SIGKILL);
    if (!strcmp(way, "serve")) puts("ready"), fflush(stdout), pause();
    return !strcmp(way, "fail") ? puts("it failed"), 7 : 0;
}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with inside(tmp_path_factory.mktemp("a b%")) as folder:
        Path("ways.c").write_text(PROGRAM)
        succeed(bf.build("cc -O2 -pthread ways.c -o ways"))
    return folder


@pytest.fixture(autouse=True)
def _in_folder(folder):
    with inside(folder):
        yield


def steps(name):
    return calls(workloads=name)["ways.c", "step"]


@pytest.mark.parametrize(
    ("way", "status", "count"),
    [
        ("threads", 0, 2_000_100),
        ("fork", 0, 111),
        ("exec", 0, 200),
        ("kill", 128 + signal.SIGKILL, 100),
        ("fail", 7, 100),
    ],
)
def test_counts_are_exact(way, status, count):
    assert bf.run(["./ways", way], name=way).status == status
    assert steps(way) == count


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_server_is_counted_when_a_signal_stops_the_run(number):
    command = [sys.executable, "-m", "blockfreq", "run", f"--name={number}", "./ways", "serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(number)
        assert process.wait(60) == 128 + number
    assert steps(str(number)) == 100


def test_many_processes_and_two_runs_at_once_add_up():
    script = "for i in $(seq 20); do ./ways plain & done; wait"
    command = [sys.executable, "-m", "blockfreq", "run", "--name=many", "--", "sh", "-c", script]
    processes = [subprocess.Popen(command) for _ in range(2)]
    assert [process.wait(120) for process in processes] == [0, 0]
    assert steps("many") == 4000


def test_indirect_calls_keep_their_targets():
    succeed(bf.run("./ways plain", name="targets"))
    analysis = bf.analyze_one(bf.load_build(workloads="targets"), "main")
    assert [("step", 100)] in analysis.measurement.call_targets.values()


def test_a_failed_run_replaces_nothing_and_passes_its_output_on():
    succeed(bf.run("./ways plain", name="kept"))
    process = blockfreq("run", "--name=kept", "--replace", "--", "./ways", "fail", check=False)
    assert (process.returncode, process.stdout) == (7, b"it failed\n")
    assert steps("kept") == 200
    succeed(bf.run("./ways plain", name="kept", replace=True))
    assert steps("kept") == 100
    bf.clean(workloads="kept")
    with pytest.raises(bf.NotFoundError, match="no workload named 'kept'"):
        steps("kept")


def test_a_workload_that_ran_nothing_says_so():
    outcome = bf.run("true", name="nothing")
    assert outcome.status == 2
    assert "ran no instrumented program" in outcome.summary
    assert "another user" in outcome.summary


def test_diff_compares_two_workloads():
    succeed(bf.run("./ways plain", name="before"))
    succeed(bf.run("./ways fork", name="after"))
    assert bf.diff_workloads("before", "before") == []
    process = blockfreq("diff", "--workload=before", "--new-workload=after", check=False)
    assert process.returncode == 1
    assert b"fork" in process.stdout
    assert b"The two runs differ at the branch at line" in process.stdout
    assert b"weights" not in process.stdout


def test_diff_does_not_blame_a_branch_that_one_workload_never_reached(tmp_path):
    program = """volatile int sink;
    __attribute__((noinline)) int step(int count, int i) {
        if (count > 1) {
            sink = 1;
            for (int j = i % 5; j; j--) i = i * 3 ^ j;
        }
        return i;
    }
    int main(int count, char **words) { for (int i = 0; i < 1000; i++) sink = step(count, i); }
    """
    with inside(tmp_path):
        Path("app.c").write_text(program)
        succeed(bf.build("cc -O2 app.c"))
        succeed(bf.run("./a.out loop", name="loops"))
        succeed(bf.run("./a.out", name="skips"))
        findings = bf.diff_workloads("loops", "skips")
    assert {each.message.rpartition(" at the ")[2] for each in findings} == {"branch at line 3."}


def test_sources_are_built_and_run_in_one_step():
    process = blockfreq("hot", "ways.c", "--run", "fail", "-f", "step", "--format=csv")
    assert b"it failed" in process.stderr
    assert b"it failed" not in process.stdout
    assert bf.hot(bf.load_all("ways.c", run="fork"), functions="step")[0].runs == 111
