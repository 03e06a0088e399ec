"""Shrinking a module with `llvm-reduce`, for as long as a test of ours holds.

llvm-reduce starts a program for each of its hundreds of tries, and starting Python each time would
take longer than the test. So that program is a line of shell, which asks this process by a pipe.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL

from blockfreq.support.children import running

# Those that remove code. The others take most of the time, and rewrite a case more than shrink it.
_STEPS = (
    "function-bodies,simplify-conditionals-true,simplify-conditionals-false,"
    "unreachable-basic-blocks,basic-blocks,simplify-cfg,instructions,simplify-cfg,"
    "functions,global-initializers,global-variables,named-metadata"
)
_MAX_ROUNDS = 2


def reduce_module(
    tool: str, ir: bytes, holds: Callable[[bytes], bool], seconds: float, folder: Path
) -> bytes:
    """Return the smallest text found within `seconds` for which `holds` is true, as for `ir`."""
    deadline = time.monotonic() + seconds
    (folder / "unreduced.ll").write_bytes(ir)
    asked, asking = os.pipe()
    answered, answering = os.pipe()
    script = f'echo "$0" >/dev/fd/{asking}; read status </dev/fd/{answered}; exit $status'
    command = [tool, "--test=/bin/sh", "--test-arg=-c", f"--test-arg={script}", "unreduced.ll"]
    command += [f"--delta-passes={_STEPS}", f"--max-pass-iterations={_MAX_ROUNDS}"]
    options = {"cwd": folder, "env": {**os.environ, "TMPDIR": str(folder)}, "stdin": DEVNULL}
    with (
        open(asked, "rb") as questions,
        open(asking, "wb") as theirs,
        open(answered, "rb"),
        open(answering, "wb", buffering=0) as answers,
        suppress(TimeoutError),
        running(command, pass_fds=(asking, answered), stdout=DEVNULL, stderr=DEVNULL, **options),
    ):
        theirs.close()  # so that the questions end when llvm-reduce does
        for line in questions:
            if time.monotonic() > deadline:
                raise TimeoutError
            candidate = (folder / os.fsdecode(line.rstrip(b"\n"))).read_bytes()
            is_kept = holds(candidate)
            ir = candidate if is_kept else ir
            answers.write(b"0\n" if is_kept else b"1\n")
    return ir
