"""The exit status is true whatever happens to a stream, and 1 means findings and nothing else."""

import json
import os
import resource
import subprocess
import sys
from contextlib import contextmanager

import pytest

from blockfreq.cli import main, show
from support.processes import PADDING, started
from support.random_ir import random_module
from support.tools import CASES, blockfreq, needs, run

IR, PROFILE = CASES / "hint-flip.ll", CASES / "hint-flip.proftext"
FINDINGS = ("check", IR, "-p", PROFILE)


def redirected(redirection, *arguments):
    script = f'exec "$@" {redirection}'
    return run("sh", "-c", script, "sh", sys.executable, "-m", "blockfreq", *arguments, check=False)


@contextmanager
def broken_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        yield pipe


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (FINDINGS, 1),
        ((*FINDINGS, "--format=sarif", "-o", "/dev/stdout"), 1),
        (("show", IR), 0),
        (("show", IR, "missing.ll"), 2),
        (("show", "--no-such-option"), 2),
        (("--help",), 0),
    ],
)
def test_a_reader_that_has_left_changes_no_status(arguments, status):
    with broken_pipe() as pipe, started(*arguments, stdout=pipe, stderr=pipe) as process:
        assert process.wait() == status


def test_the_output_is_written_though_nobody_reads_the_messages(tmp_path):
    arguments = ("show", IR, "-p", PROFILE)
    with (
        broken_pipe() as pipe,
        started(*arguments, "-o", tmp_path / "kept", stderr=pipe) as process,
    ):
        assert process.wait() == 0
    assert (tmp_path / "kept").read_bytes() == blockfreq(*arguments).stdout


@pytest.mark.parametrize("redirection", [">&-", ">/dev/full"])
@pytest.mark.parametrize("arguments", [("show", IR), FINDINGS, ("--version",)])
def test_a_standard_output_that_takes_nothing_is_an_error(redirection, arguments):
    result = redirected(redirection, *arguments)
    assert result.returncode == 2
    assert result.stderr.splitlines()[-1].startswith(b"blockfreq: error: <stdout>: cannot be writ")


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full", "<&- 2>&-"])
def test_a_standard_error_that_takes_nothing_changes_nothing_else(redirection):
    result = redirected(redirection, *FINDINGS, "--format=json")
    assert result.returncode == 1
    assert json.loads(result.stdout)["findings"]


@pytest.mark.parametrize("command", ["check", "blame"])
def test_a_closed_standard_input_is_an_error(command):
    result = redirected("<&-", command, "-")
    assert result.returncode == 2
    assert b"<stdin>: cannot be read" in result.stderr


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_a_named_standard_output_is_appended_to(tmp_path, name):
    log = tmp_path / "log"
    log.write_bytes(b"earlier\n")
    assert redirected(f">>{log}", "show", IR, "-o", name).returncode == 0
    assert log.read_bytes() == b"earlier\n" + blockfreq("show", IR).stdout


def test_a_pipe_that_does_not_block_gets_everything():
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    arguments = ("show", "--format=json", *[IR] * 120)
    with started(*arguments, stdout=writing) as process, open(reading, "rb", buffering=0) as pipe:
        os.close(writing)
        received = b"".join(iter(lambda: pipe.read(16), b""))
        assert process.wait() == 0
    assert len(received) > 1 << 16
    assert len(json.loads(received)["functions"]) == 120


def test_an_unexpected_error_is_one_line_and_no_finding(monkeypatch, capsys):
    def fail(_):
        raise KeyError("first\nsecond")

    monkeypatch.setattr(show, "run", fail)
    assert main.main(["show", str(IR)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("blockfreq: error: unexpected KeyError")


def test_diff_names_a_case_that_a_switch_has_twice(tmp_path):
    path = tmp_path / "twice.ll"
    path.write_text("""
        define void @f(i32 %x) !prof !0 {
          switch i32 %x, label %a [i32 1, label %b  i32 1, label %c], !prof !1
        a: ret void
        b: ret void
        c: ret void
        }
        !0 = !{!"function_entry_count", i64 600}
        !1 = !{!"branch_weights", i32 100, i32 200, i32 300}
    """)
    result = blockfreq("diff", path, path, check=False)
    assert result.returncode == 2
    assert b"twice.ll:3: a switch of @f has the case 1 twice" in result.stderr


@needs("clang-22")
def test_names_from_the_ir_need_no_utf8_locale(tmp_path):
    (tmp_path / "é.c").write_text("#define HINT 1\n" + (CASES / "hint-flip.c").read_text())
    blockfreq("record", "é.c", "-o", "é.profdata", cwd=tmp_path)
    options = {"cwd": tmp_path, "env": {"LC_ALL": "C", "PYTHONUTF8": "0"}, "check": False}
    result = blockfreq("check", "é.c", "-p", "é.profdata", "--format=sarif", **options)
    assert result.returncode == 1
    assert b"%C3%A9.c" in result.stdout
    assert b"__builtin_expect" in blockfreq("show", "é.c", "--format=source", **options).stdout


@pytest.mark.parametrize("arguments", [("show", "-j2"), ("view",)])
def test_commands_work_where_no_thread_can_start(tmp_path, arguments):
    def starve():  # a thread's stack is as large as this limit
        resource.setrlimit(resource.RLIMIT_STACK, (1 << 33, resource.RLIM_INFINITY))
        resource.setrlimit(resource.RLIMIT_AS, (1 << 32, 1 << 32))

    probe = [sys.executable, "-c", "import threading; threading.Thread().start()"]
    try:
        assert b"can't start new thread" in run(*probe, check=False, preexec_fn=starve).stderr
    except subprocess.SubprocessError:
        pytest.skip("the stack's limit cannot be raised")
    for seed in range(2):
        (tmp_path / f"{seed}.ll").write_text(random_module(seed, functions=2) + PADDING)
    starved = blockfreq(*arguments, tmp_path, preexec_fn=starve)
    assert starved.stdout == blockfreq(*arguments, tmp_path).stdout


def test_diff_takes_a_profile_from_a_pipe():
    expected = blockfreq("diff", PROFILE, PROFILE).stdout
    for name in ("-", "/dev/stdin"):
        assert blockfreq("diff", name, PROFILE, input=PROFILE.read_bytes()).stdout == expected
