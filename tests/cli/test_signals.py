"""After Ctrl-C, SIGTERM or SIGHUP, nothing of ours runs on or is left behind."""

import fcntl
import os
import random
import signal
import subprocess
import sys
import termios
import time

import psutil
import pytest

import blockfreq as bf
from support.processes import descendants, is_running, started, wait_until
from support.sources import calls
from support.tools import CASES, needs

# Each program prints a line once it is ready for the signal.
HEADERS = "#include <signal.h>\n#include <stdio.h>\n#include <unistd.h>\n"
STUBBORN_CHILD = """
int main(void) {
  if (!fork()) {
    signal(SIGINT, SIG_IGN), signal(SIGTERM, SIG_IGN), signal(SIGHUP, SIG_IGN);
    puts("ready"), fflush(stdout);
  }
  for (;;) sleep(1);
}"""
SERVER = """
static volatile sig_atomic_t is_stopped;
static void stop(int number) { is_stopped = 1; }
int main(void) {
  signal(SIGINT, stop), puts("ready"), fflush(stdout);
  while (!is_stopped) usleep(1000);
}"""
DEAF = 'int main(void) { signal(SIGINT, SIG_IGN), puts("ready"), fflush(stdout); pause(); }'


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    (tmp_path / "tmp").mkdir()
    return tmp_path


def recording(scratch, program, **options):
    (scratch / "p.c").write_text(HEADERS + program)
    return started("record", "p.c", "-o", "p.profdata", stdout=subprocess.PIPE, **options)


def left_in(folder):
    return {path.name for path in folder.rglob("*")} - {"tmp"}


@needs("clang-22")
@pytest.mark.parametrize(
    ("program", "send", "number"),
    [
        (STUBBORN_CHILD, os.kill, signal.SIGTERM),
        (STUBBORN_CHILD, os.killpg, signal.SIGHUP),
        (STUBBORN_CHILD, os.killpg, signal.SIGINT),
        (STUBBORN_CHILD, os.kill, signal.SIGINT),
        (DEAF, os.kill, signal.SIGINT),
    ],
    ids=["term", "hup-to-all", "int-to-all", "int", "int-ignored"],
)
def test_a_recorded_program_ends_with_us(scratch, program, send, number):
    with recording(scratch, program) as process:
        process.stdout.readline()
        family = descendants(process)
        send(process.pid, number)
        assert process.wait(60) == 128 + number
        assert family
        assert not any(map(is_running, family))
    assert left_in(scratch) == {"p.c"}


@needs("clang-22")
def test_ctrl_c_at_a_terminal_ends_a_server_and_its_profile_is_saved(scratch):
    ours, theirs = os.openpty()

    def take_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    with (
        open(ours, "wb", buffering=0) as keyboard,
        open(theirs, "rb") as terminal,
        recording(scratch, SERVER, stdin=terminal, preexec_fn=take_terminal) as process,
    ):
        process.stdout.readline()
        keyboard.write(b"\x03")
        assert process.wait(60) == 0
    assert calls([bf.load("p.c")], bf.load_profile("p.profdata"))["stop"] == 1


@needs("clang-22")
def test_compilers_in_all_threads_end_with_us(scratch):
    os.mkfifo("never.h")
    for name in ("a.c", "b.c"):
        (scratch / name).write_text('#include "never.h"\n')
    with started("record", "a.c", "b.c", "-o", "out") as process:
        wait_until(lambda: compilers_of(process))
        family = descendants(process)
        process.terminate()
        assert process.wait(60) == 143
        assert not any(map(is_running, family))
    assert left_in(scratch) == {"never.h", "a.c", "b.c"}


def compilers_of(process):
    try:
        return [child for child in descendants(process) if "a.c" in child.cmdline()]
    except psutil.NoSuchProcess:
        return []


def test_a_reader_that_has_stalled_does_not_hold_us():
    arguments = ("show", "--format=json", *[CASES / "server-loop.ll"] * 2000)
    with started(*arguments, stdout=subprocess.PIPE) as process:
        process.stdout.read(1)
        process.terminate()
        assert process.wait(60) == 143


def test_a_signal_that_our_parent_ignores_stays_ignored(scratch):
    def as_nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with started("show", "-", "-o", "out", stdin=subprocess.PIPE, preexec_fn=as_nohup) as process:
        wait_until(lambda: left_in(scratch))
        process.send_signal(signal.SIGHUP)
        process.communicate((CASES / "server-loop.ll").read_bytes(), 60)
    assert (process.returncode, left_in(scratch)) == (0, {"out"})


def test_the_exact_solver_hears_signals(monkeypatch):
    """The clocks count CPU time, so a loaded machine changes nothing."""
    monkeypatch.setitem(sys.modules, "blockfreq.frequency.dense_numpy", None)
    rng, size = random.Random(1), 9000
    edges = [(size - 1, "exit", 1)]
    for block in range(size - 1):
        edges += [(block, to, 1) for to in (block + 1, rng.randrange(size), rng.randrange(size))]
    tangle = bf.Function.from_edges(edges, entry=0)
    before = signal.signal(signal.SIGPROF, signal.default_int_handler)
    try:
        start = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, 1)
        with pytest.raises(KeyboardInterrupt):
            bf.analyze(tangle, solver="exact")
        assert time.process_time() - start < 2
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
