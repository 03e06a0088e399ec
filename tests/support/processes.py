"""Starting the command in the background, and watching what it starts."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

# Comments that make a file of IR large enough to be worth a worker.
PADDING = (";" * 999 + "\n") * 1100


@contextmanager
def started(*arguments, env=None, **options):
    """Yield the running command, which leads a session as a shell's job leads its group."""
    with subprocess.Popen(
        [sys.executable, "-m", "blockfreq", *map(str, arguments)],
        env={**os.environ, **(env or {})},
        start_new_session=True,
        **{"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, **options},
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
