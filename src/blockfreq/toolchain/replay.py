"""Running workloads again and again, with the same input and under a time limit."""

from __future__ import annotations

import hashlib
import os
import shutil
import sys
import time
from collections.abc import Mapping, Sequence
from subprocess import TimeoutExpired
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from blockfreq.support.children import running
from blockfreq.support.errors import ToolError
from blockfreq.toolchain.process import describe_exit

_MAX_MESSAGE_BYTES = 2000
_MAX_OUTPUT_BYTES = 2**31  # a workload that hangs may print all the while
_POLL_SECONDS = 0.1


class Replay(NamedTuple):
    """One command of a workload."""

    words: Sequence[str]
    directory: str
    input: bytes = b""
    status: int = 0  # that it is known to exit with
    environment: Mapping[str, str] = {}  # added to ours


class ReplayResult(NamedTuple):
    """What one round of the workloads did."""

    failure: str  # such as "exited with status 1", or empty
    output: bytes  # a digest of standard output
    messages: str  # the end of standard error, if it failed
    seconds: float

    def as_error(self, when: str, remedy: str = "") -> ToolError:
        """Return the error for a failure. `when` is a phrase such as "before any pass"."""
        remedy = remedy or ("; raise --timeout" if "within" in self.failure else "")
        sentence = f"{when}, the workload {self.failure}{remedy}"
        return ToolError(f"{sentence}\n{self.messages}".rstrip())


def replay_all(replays: Sequence[Replay], seconds: float, echo: bool = False) -> ReplayResult:
    """Run each command until one fails. With `echo`, copy their output to standard error."""
    start = time.monotonic()
    failure = ""
    with TemporaryFile() as output, TemporaryFile() as messages:
        for replay in replays:
            try:
                failure = _run(replay, output, messages, start + seconds)
            except TimeoutExpired:
                failure = f"did not end within {seconds:.3g} seconds"
            if failure:
                messages.seek(max(0, messages.seek(0, os.SEEK_END) - _MAX_MESSAGE_BYTES))
                return ReplayResult(
                    failure, b"", messages.read().decode("utf-8", "replace"), seconds
                )
        elapsed = time.monotonic() - start
        for stream in (output, messages) if echo else ():
            stream.seek(0)
            with open(sys.__stderr__.fileno(), "wb", closefd=False) as errors:  # type: ignore[union-attr]
                shutil.copyfileobj(stream, errors)
        output.seek(0)
        return ReplayResult("", hashlib.file_digest(output, "sha256").digest(), "", elapsed)


def _run(replay: Replay, output: IO[bytes], messages: IO[bytes], deadline: float) -> str:
    """Return how the command failed, or nothing."""
    with TemporaryFile() as stdin:
        stdin.write(replay.input)
        stdin.seek(0)
        streams = {"stdin": stdin, "stdout": output, "stderr": messages}
        environment = {**os.environ, **replay.environment}
        with running(replay.words, cwd=replay.directory, env=environment, **streams) as process:
            while process.returncode is None:
                try:
                    process.wait(_POLL_SECONDS)
                except TimeoutExpired:
                    printed = sum(os.fstat(file.fileno()).st_size for file in (output, messages))
                    if time.monotonic() > deadline or printed > _MAX_OUTPUT_BYTES:
                        raise
    return "" if process.returncode == replay.status else describe_exit(process.returncode)
