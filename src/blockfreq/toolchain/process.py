"""Running a tool or the user's program: never through a shell, and leaving nothing behind.

Both go through `support.children.running`, which also serves where output is read as it comes.
"""

from __future__ import annotations

import math
import os
import signal
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from subprocess import PIPE, CompletedProcess, Popen, TimeoutExpired
from tempfile import TemporaryFile
from typing import IO

from blockfreq.support.children import running
from blockfreq.support.errors import ToolError
from blockfreq.support.files import STANDARD_STREAM, StrPath, note_input
from blockfreq.support.signals import catching

_MAX_MESSAGE_LINES = 30
_POLL_SECONDS = 0.02
_SHUTDOWN_SECONDS = 2  # for a program to answer SIGINT, where nobody is there to send a second
_INTERRUPTED = (-signal.SIGINT, 128 + signal.SIGINT)


def run_tool(
    command: Sequence[str],
    *,
    doing: str = "",
    input: bytes = b"",
    directory: str | None = None,
    environment: Mapping[str, str] | None = None,
) -> CompletedProcess[bytes]:
    """Run `command` to its end and return its output, or raise `ToolError`.

    `doing` completes "clang failed ...", as in "to compile a.c". `environment` adds to ours.
    The tool never sees our standard input, which may be meant for a workload.
    """
    with running(
        command, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd=directory, env=_added(environment)
    ) as process:
        output, messages = process.communicate(input)
    if process.returncode:
        raise tool_failure(command[0], process.returncode, messages or output, doing)
    return CompletedProcess(command, 0, output, messages)


def run_workload(
    command: Sequence[StrPath],
    *,
    input: bytes | None = None,
    directory: StrPath | None = None,
    environment: Mapping[str, str] | None = None,
    stdout: int | IO[bytes] | None = None,
    stderr: int | IO[bytes] | None = None,
) -> int:
    """Run the user's own program or build, and return its status as `subprocess` gives it.

    It has our standard streams, unless `input`, `stdout` or `stderr` says otherwise. Ctrl-C is how
    a server is stopped, so the first is left to the program, and counts as ours only if the
    program does not then exit of its own accord.
    """
    for word in command:  # a file that the user names for the program may be its input
        note_input(os.path.join(directory or "", word))
    options = {"stdout": stdout, "stderr": stderr, "cwd": directory, "env": _added(environment)}
    with _standard_input(input) as stdin, ExitStack() as children:
        # From before the start, since the program may be serving before we are scheduled again.
        with catching([signal.SIGINT]) as interrupts:
            process = children.enter_context(running(command, stdin=stdin, **options))
            while process.returncode is None and not interrupts:
                with suppress(TimeoutExpired):
                    process.wait(_POLL_SECONDS)
            if interrupts:
                _await_shutdown(process, interrupts)
        if interrupts and (process.returncode is None or process.returncode in _INTERRUPTED):
            signal.raise_signal(signal.SIGINT)
    return process.returncode


@contextmanager
def _standard_input(content: bytes | None) -> Iterator[IO[bytes] | None]:
    if content is None:
        note_input(STANDARD_STREAM)
        yield None
        return
    with TemporaryFile() as file:  # unlike a pipe, it needs no feeding while we wait
        file.write(content)
        file.seek(0)
        yield file


def _await_shutdown(process: Popen[bytes], interrupts: list[int]) -> None:
    """At a terminal, the program has had the Ctrl-C too, and the user can send a second."""
    deadline = math.inf
    if not _is_in_foreground():
        process.send_signal(signal.SIGINT)
        deadline = time.monotonic() + _SHUTDOWN_SECONDS
    while process.poll() is None and len(interrupts) < 2 and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def _is_in_foreground() -> bool:
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _added(environment: Mapping[str, str] | None) -> dict[str, str] | None:
    return None if environment is None else {**os.environ, **environment}


def tool_failure(program: str, status: int, message: bytes, doing: str = "") -> ToolError:
    """Return the error for a tool that ended badly, with the start of what it printed."""
    lines = message.decode("utf-8", "replace").strip().splitlines()
    if len(lines) > _MAX_MESSAGE_LINES:
        lines[_MAX_MESSAGE_LINES:] = [f"(and {len(lines) - _MAX_MESSAGE_LINES:,} more lines)"]
    failed = f"{os.path.basename(program)} failed {doing}".rstrip()
    headline = f"{failed} (it {describe_exit(status)})"
    return ToolError("\n".join([f"{headline}:", *lines]) if lines else headline)


def describe_exit(status: int) -> str:
    """Return how a process ended, given `subprocess`'s return code."""
    if status >= 0:
        return f"exited with status {status}"
    return f"was killed by signal {-status}: {signal.strsignal(-status)}"
