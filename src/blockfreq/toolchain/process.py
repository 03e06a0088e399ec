"""Running a tool: never through a shell, and with its own words in the error if it fails."""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from blockfreq.support.errors import ToolError

_MAX_MESSAGE_LINES = 30


def run_tool(
    command: Sequence[str],
    *,
    doing: str = "",
    input: bytes = b"",
    directory: str | None = None,
    environment: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Run `command` to its end and return its output, or raise `ToolError`.

    `doing` completes "clang failed ...", as in "to compile a.c". `environment` adds to ours.
    The tool never sees our standard input, which may be meant for a workload.
    """
    with starting(command[0]):
        result = subprocess.run(
            command,
            input=input,
            capture_output=True,
            cwd=directory,
            env=None if environment is None else {**os.environ, **environment},
        )
    if result.returncode:
        raise tool_failure(command[0], result.returncode, result.stderr or result.stdout, doing)
    return result


@contextmanager
def starting(program: str) -> Iterator[None]:
    """Wrap the start of a process, so that a program that cannot run is named."""
    try:
        yield
    except OSError as error:
        culprit = "" if error.filename in (None, program) else f"{error.filename}: "
        raise ToolError(f"cannot run {program}: {culprit}{error.strerror}") from error
    except ValueError as error:  # a NUL in an argument, which a JSON file can bring
        raise ToolError(f"cannot run {program}: {error}") from error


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
